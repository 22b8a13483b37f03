import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest

from steadyrank import notes
from steadyrank.figures.drawing import curves, features, run_pairs, values, verdicts
from steadyrank.figures.drawing.style import on_a_phone, saved
from steadyrank.model.outcome import Classes, Number, Survival

STABILITY = pd.DataFrame(
    {
        "k": [1, 10, 100],
        "runs": 4,
        "union": [2, 15, 130],
        "canberra": [0.4, 3.5, 22.0],
        "canberra_norm": [0.6, 0.5, 0.3],
        "ci_low": [0.4, np.nan, 0.25],
        "ci_high": [0.8, np.nan, 0.35],
    }
)
BASELINE = pd.DataFrame({"k": [1, 100], "null_median": [0.9, 0.7], "null_low": 0.65, "null_high": 0.95})
ACCURACY = STABILITY.assign(error=[0.2, 0.1, 0.04], ci_low=0.0, ci_high=0.3, chance=0.45)
CONVERGENCE = STABILITY.assign(runs=[2, 3, 4])
AGREEMENT = pd.DataFrame(
    {"measure": ["dice", "phi", "canberra_core"], "value": [0.6, np.nan, 0.1], "ci_low": 0.05, "ci_high": 0.7}
)


def consensus(name):
    return pd.DataFrame(
        {
            "feature": [name, "B"],
            "frequency": [1, 0.996],
            "position": [1.5, 4.0],
            "best": [1, 2],
            "worst": [3, 5],
            "share_up": [1, np.nan],
        }
    )


def strips(name):
    return panels(name, Classes("class", [name, name, name, name, "~z", "~z"]), (2, 1))


def panels(name, outcome, ends=None):
    panel = values.Panel(name, np.array([4.0, 1.0, np.nan, 2.0, 3.0, 9.0]), "", ends)
    return values.by_outcome([panel], outcome, "Title", "", "Value")


def replication(name):
    table = pd.DataFrame(
        {"feature": [name, "b", "c", "d"], "rank": [1, 2, 3, 4], "other_rank": [2, 90, 7, None]}
    )
    flags = {"replicated": [True, False, False, None], "same_direction": [True, True, False, None]}
    return verdicts.replication_ranks(
        table.assign(**flags).astype(dict.fromkeys(flags, "boolean")), name, "second", ""
    )


def distances(names):
    """Runs at even places are close to each other, and so are those at odd places."""
    rows = [(a, b, 0.2 if (i - j) % 2 == 0 else 0.9) for (i, a), (j, b) in combinations(enumerate(names), 2)]
    return pd.DataFrame(rows, columns=["run_a", "run_b", "distance"])


DRAW = {
    "stability": lambda name: curves.stability_curve({name: STABILITY}),
    "union": lambda name: curves.union_curve({name: STABILITY}, {name: 1000}),
    "convergence": lambda name: curves.convergence_curve({name: CONVERGENCE}, 10),
    "accuracy": lambda name: curves.accuracy_path({name: ACCURACY}, "Error", True),
    "agreement": lambda name: run_pairs.agreement_intervals({name: AGREEMENT}, None),
    "distances": lambda name: run_pairs.distance_map(distances([name, "b", "c"]), 10, "Distance", 3),
    "consensus": lambda name: features.rank_ranges(consensus(name), 5),
    "extreme": strips,
    "number": lambda name: panels(name, Number("age", np.arange(6))),
    "survival": lambda name: panels(name, Survival("days", np.arange(1, 7), np.array([1, 1, 0, 0, 1, 0]))),
    "ranks": lambda name: features.rank_strips({name: np.array([1, 4, np.nan])}, "gene"),
}


def words(figure):
    svg = ElementTree.fromstring(saved(figure, "svg"))
    return [each.text for each in svg.iter("{http://www.w3.org/2000/svg}text")]


def heights(figure):
    return [list(line.get_ydata()) for line in figure.axes[0].lines]


@pytest.mark.parametrize("kind", DRAW)
def test_names_stay_text_whatever_the_users_settings(kind):
    name = r"_$\x^$ <b>&"
    with matplotlib.rc_context({"text.usetex": True}):
        assert name in words(DRAW[kind](name))
        assert matplotlib.rcParams["text.usetex"]


@pytest.mark.parametrize("kind", DRAW)
@pytest.mark.slow
def test_the_longest_name_leaves_room_for_the_plot(kind):
    figure = DRAW[kind]("W" * 499 + "7")
    assert any("…" in word for word in words(figure))
    assert any(word.endswith("W7") for word in words(figure))
    assert figure.axes[0].get_position().width > 0.25


def test_long_names_that_differ_in_the_middle_are_told_apart():
    names = [f"results/limma-voom-quantile/fold-{number}/batch-corrected-top-table" for number in range(3)]
    legend = curves.stability_curve(dict.fromkeys(names, STABILITY)).legends[0]
    assert [each.get_text().replace("\n", "") for each in legend.get_texts()[:3]] == names
    rows = features.rank_ranges(consensus("a").assign(feature=names[:2]), 10).axes[0]
    assert [each.get_text().replace("\n", "") for each in rows.get_yticklabels()] == names[:2]
    table = pd.DataFrame(combinations(names, 2), columns=["run_a", "run_b"]).assign(distance=[0.1, 0.2, 0.3])
    labels = run_pairs.distance_map(table, 10, "Distance", 3).axes[0].get_yticklabels()
    assert sorted(each.get_text() for each in labels) == [f"…fold-{number}/batc…" for number in range(3)]


@pytest.mark.parametrize("kind", ["stability", "union", "convergence", "accuracy", "agreement", "consensus"])
def test_an_axis_says_which_way_is_more_stable(kind):
    axes = DRAW[kind]("a").axes[0]
    assert "is more stable" in axes.get_xlabel() + axes.get_ylabel()


def test_stability_has_its_band_the_modules_the_baseline_and_the_no_information_line():
    corrected = STABILITY.assign(canberra_norm=[0.3, 0.2, 0.1])
    figure = curves.stability_curve({"a": STABILITY}, {"a": corrected}, {"a": BASELINE})
    assert heights(figure) == [[0.6, 0.5, 0.3], [0.3, 0.2, 0.1], [0.9, 0.7], [1, 1]]
    band, null = (
        {tuple(point) for point in each.get_paths()[0].vertices} for each in figure.axes[0].collections
    )
    assert band == {(1, 0.4), (1, 0.8), (100, 0.25), (100, 0.35)}
    assert {y for _, y in null} == {0.65, 0.95}


def test_without_a_universe_the_plain_distance_is_drawn_and_named():
    figure = curves.stability_curve({"a": STABILITY, "b": STABILITY.assign(canberra_norm=np.nan)})
    assert heights(figure) == [[0.4, 3.5, 22.0]] * 2
    assert figure.axes[0].get_ylabel().startswith("Mean Canberra distance")
    assert not figure.axes[0].collections


def test_experiments_differ_in_shape_as_well_as_colour():
    lines = curves.stability_curve({str(each): STABILITY for each in range(8)}).axes[0].lines[:8]
    assert len({line.get_marker() for line in lines}) == 8


def test_the_union_lies_between_identical_and_random_lists():
    union, random, identical = heights(DRAW["union"]("a"))
    assert (union, identical) == ([2, 15, 130], [1, 100])
    assert random[2] == pytest.approx(1000 * (1 - 0.9**4))


def test_accuracy_has_a_point_for_each_k():
    figure = DRAW["accuracy"]("a")
    assert figure.axes[0].lines[0].get_xydata().tolist() == [[0.6, 0.2], [0.5, 0.1], [0.3, 0.04]]
    assert {each.get_text() for each in figure.axes[0].texts} == {"1", "10", "100"}


def test_a_feature_that_some_run_leaves_unranked_has_an_open_range():
    figure = DRAW["consensus"]("A")
    ranges, (opened,) = (each.get_segments() for each in figure.axes[0].collections)
    assert [each[:, 0].tolist() for each in ranges] == [[1, 3], [2, 5]]
    assert opened[0].tolist() == [5, 1]
    assert {"unranked in some runs", "100%", ">99%"} <= set(words(figure))


def test_strips_fill_exactly_the_samples_at_the_ends():
    filled = [
        y
        for strip in strips("a").axes[0].collections
        for (_, y), fill in zip(strip.get_offsets(), strip.get_facecolors(), strict=True)
        if fill[3]
    ]
    assert filled == [1, 2, 9]


def test_the_heat_map_puts_like_runs_together_under_their_own_names():
    axes = run_pairs.distance_map(distances("012345"), 10, "Distance", 6).axes[0]
    odd = np.array([int(label.get_text()) % 2 for label in axes.get_yticklabels()])
    assert np.count_nonzero(np.diff(odd)) == 1
    expected = np.where(odd[:, None] == odd, 0.2, 0.9) - 0.2 * np.eye(6)
    np.testing.assert_allclose(axes.images[0].get_array().filled(0), expected)


def test_a_large_heat_map_names_only_its_outliers_and_says_that_it_is_thinned():
    axes = run_pairs.distance_map(distances([f"r{each}" for each in range(60)]), 10, "D", 4000, ["r7"]).axes[
        0
    ]
    assert [label.get_text() for label in axes.get_yticklabels()] == ["r7"]
    assert "60 of the 4,000 runs" in axes.get_xlabel()


def test_an_experiment_keeps_its_colour_in_a_plot_that_lacks_another():
    both = curves.stability_curve({"a": STABILITY, "b": STABILITY}).axes[0].lines[1]
    alone = curves.accuracy_path({"b": ACCURACY}, "Error", True, order=["a", "b"]).axes[0].lines
    assert alone[0].get_color() == both.get_color()
    assert list(alone[-1].get_ydata()) == [0.45, 0.45]


def test_the_cut_lies_after_the_last_selected_feature():
    shuffled = np.array([[4.0, 5, 6, 7], [3, 6, 7, 9], [5, 7, 8, 8]])
    band = np.arange(1, 5), np.quantile(shuffled, [0, 0.5, 1], axis=0)
    axes = verdicts.selection_cut(np.array([1.0, 2, 6, 8]), band, 3, 2, 0.1, "rank", "").axes[0]
    real, median, selected, cut = axes.lines
    assert [list(each.get_ydata()) for each in (median, real, selected)] == [
        [4, 6, 7, 8],
        [1, 2, 6, 8],
        [1, 2],
    ]
    assert cut.get_xdata()[0] == 2.5
    assert len(verdicts.selection_cut(shuffled[0], band, 3, 0, 0.1, "rank", "").axes[0].lines) == 2


def test_replication_tells_three_kinds_of_feature_apart():
    figure = replication("a")
    assert [each.get_xydata().tolist() for each in figure.axes[0].lines[:3]] == [
        [[1, 2]],
        [[2, 90]],
        [[3, 7]],
    ]
    assert {"replicated (1)", "not replicated (1)", "opposite direction (1)", "a"} <= set(words(figure))


@pytest.mark.parametrize("kind", DRAW)
@pytest.mark.slow
def test_on_a_phone_no_text_is_small_or_cut_off(kind):
    with on_a_phone():
        figure = DRAW[kind]("a name of usual length")
    sizes = re.findall(r"font(?:-size)?: (?:\d+ )?([\d.]+)px", saved(figure, "svg").decode())
    assert min(map(float, sizes)) * 340 / (72 * figure.get_figwidth()) >= 9
    drawn = figure.get_tightbbox()
    assert -0.02 < drawn.x0 < drawn.x1 < figure.get_figwidth() + 0.02


@pytest.mark.slow
def test_formats_and_threads_give_the_same_bytes_each_time():
    formats = ["png", "pdf", "svg"]
    with ThreadPoolExecutor(6) as pool:
        files = list(pool.map(lambda each: saved(DRAW["stability"]("a"), each), formats * 2))
    assert files[:3] == files[3:]
    assert [each[:4] for each in files[:3]] == [b"\x89PNG", b"%PDF", b"<?xm"]
    assert b"/Type3" not in files[1]


def test_letters_that_the_font_lacks_get_a_note():
    with notes.collected() as said:
        assert "白血病" in words(DRAW["stability"]("白血病"))
        assert not said
        saved(DRAW["stability"]("白血病"), "pdf")
    assert "SVG keeps them" in said[0]


@pytest.mark.slow
def test_pyplot_is_never_imported():
    code = "import sys; from steadyrank.figures import plots; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "matplotlib.figure" in loaded.split()
    assert "matplotlib.pyplot" not in loaded.split()
