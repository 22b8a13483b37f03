"""`plot` as users call it."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import steadyrank
from steadyrank.figures import plots
from steadyrank.figures.documents import KINDS
from tests.figures.studies import cohort, filled, results_of, signatures, studied


def drawn(project, names, kind, **options):
    return project.plot(names, kind, format="svg", **options).content.decode()


@pytest.mark.parametrize("kind", sorted(KINDS.keys() - {"roc", "calibration", "survival", "forest"}))
@pytest.mark.slow
def test_every_kind_of_the_runs_is_drawn(lab, kind):
    shown = {
        "pca": "Of the 120 features that vary most",
        "volcano": "higher in case (",
        "heatmap": "ABL1 (g1)",
        "selection": "999 shuffles",
        "values": "higher in case",
        "consensus": "ABL1 (g1)",
        "distances": "run-006",
        "extreme": "high in case",
        "replication": "replicated (12)",
    }
    assert shown.get(kind, "first") in drawn(lab, ["first", "second"][: 1 + (kind == "replication")], kind)


@pytest.mark.parametrize(
    ("kind", "verdict"),
    [
        ("selection", "No feature is selected"),
        ("volcano", "None selected"),
        ("heatmap", "None of these is selected"),
        ("consensus", "None of these is selected"),
        ("extreme", "None of the 120 features is significant"),
    ],
)
def test_a_plot_of_noise_says_that_nothing_is_found(lab, kind, verdict):
    assert verdict in drawn(lab, "noise", kind)


def test_the_curves_show_the_tables_own_values(lab):
    experiment, results = lab.experiment("first"), results_of(lab, "first", modules="pathway")
    plain, corrected, shuffled, _ = plots.stability(results, longest=20).axes[0].lines
    assert list(plain.get_ydata()) == experiment.stability()["canberra_norm"][:20].tolist()
    assert (
        list(corrected.get_ydata()) == experiment.stability(modules="pathway")["canberra_norm"][:20].tolist()
    )
    assert list(shuffled.get_ydata()) == experiment.baseline()["null_median"][:20].tolist()
    real = plots.selection(results_of(lab, "first", by="rank")[0]).axes[0].lines[0]
    np.testing.assert_allclose(real.get_ydata()[:30], experiment.select(k=30, by="rank")["mean_rank"])


def test_counts_are_drawn_as_log_cpm_and_what_needs_classes_says_so(memory):
    matrix, sheet = cohort()
    counts = np.exp(4 + matrix / 2).round().astype(int)
    studied(
        memory,
        "rna",
        (counts, sheet.assign(age=range(24))),
        "limma",
        2,
        0,
        {"outcome": "age", "values": "counts"},
    )
    figure = plots.values(results_of(memory, "rna")[0], 1)
    assert figure.get_supylabel() == "log₂ counts per million"
    assert 10 < figure.axes[0].collections[0].get_offsets()[:, 1].mean() < 16
    with pytest.raises(steadyrank.InputError, match="needs classes"):
        memory.plot("rna", "extreme")


@pytest.mark.parametrize("kind", ["consensus", "extreme"])
@pytest.mark.slow
def test_a_plot_as_of_a_mark_is_the_one_that_was_drawn_then(memory, kind):
    studied(memory, "study", runs=2, shuffles=0).mark("submitted")
    then = drawn(memory, "study", kind, top=2)
    memory.add_dataset("study", *cohort(shift=1), class_column="class", replace=True)
    assert (
        drawn(memory, "study", kind, top=2, as_of="submitted") == then != drawn(memory, "study", kind, top=2)
    )


@pytest.mark.slow
def test_every_kind_of_project_gives_the_file_that_it_saves(project):
    experiment = signatures(project)
    made = experiment.plot("consensus", "ranks.SVG", top=2)
    assert (made.media_type, made.content) == ("image/svg+xml", Path("ranks.SVG").read_bytes())
    assert re.findall(r">(g\d\d)<", made.content.decode()) == experiment.consensus()["feature"][:2].tolist()


def test_the_command_writes_a_file(cli, golub_file):
    ran = cli("--db", golub_file, "plot", "golub", "--kind", "distances", "-o", "a.pdf")
    assert Path("a.pdf").read_bytes().startswith(b"%PDF")
    assert (ran.out, ran.err.count("k = 50")) == ("", 1)


@pytest.mark.parametrize(
    ("words", "code", "message"),
    [
        ("plot golub -o a.jpg", 2, ".png or .svg or .pdf"),
        ("report golub -o a.pdf", 2, ".html"),
        ("plot golub -o nowhere/a.png", 1, "folder is not there"),
        ("plot golub --kind pie -o a.png", 2, "one of pca"),
        ("plot golub --top 3 -o a.png", 2, "only to volcano, heatmap, values, consensus, extreme"),
        ("plot golub other --kind consensus -o a.png", 2, "one experiment at a time"),
        ("plot golub --kind replication -o a.png", 2, "two experiments"),
        ("plot golub --kind selection -o a.png", 1, "has no shuffles"),
        ("plot golub golub -o a.png", 2, "each experiment once"),
        ("plot glub -o a.png", 1, 'Closest: "golub"'),
        ("plot glub --kind extreme -o a.png", 1, 'no data set "glub"'),
        ("plot golub --kind distances --k 5000 -o a.png", 1, "too few runs that rank 5,000 features"),
        ("plot " + " ".join("abcdefghijklmnopqrstu") + " -o a.png", 1, "at most 20"),
    ],
)
def test_a_refusal_says_why_and_writes_nothing(cli, golub_file, words, code, message):
    assert message in cli("--db", golub_file, *words.split(), code=code).err
    assert not list(Path().iterdir())


def test_a_plot_that_lacks_its_input_names_the_command_that_gives_it(memory):
    experiment = filled(memory, "top", ["abc", "abd", "acd"])
    with pytest.raises(steadyrank.InputError, match=r"configure\(universe=N"):
        experiment.plot("convergence")
    with pytest.raises(steadyrank.InputError, match=r"annotate\(errors=FILE"):
        experiment.plot("accuracy")


def test_the_heat_map_of_many_runs_is_thinned_and_keeps_the_outlier(memory):
    rng = np.random.default_rng(1)
    lists = [[f"g{each}" for each in rng.permutation(14)[:12]] for _ in range(260)]
    lists[2] = [f"x{each}" for each in range(12)]
    experiment = filled(memory, "many", lists, 1000)
    table, is_normalised = results_of(memory, "many")[0].mapped_distances()
    assert len(table) == 200 * 199 // 2
    assert "run-3" in set(table["run_a"])
    both = table.merge(experiment.distances(), on=["run_a", "run_b"])
    expected = experiment.stability(k=12)["canberra_expected"][0]
    assert is_normalised
    np.testing.assert_allclose(both["distance_x"] * expected, both["distance_y"])


@pytest.mark.slow
def test_importing_steadyrank_loads_nothing_that_draws():
    code = "import sys, steadyrank.cli.main as m; m.assembled(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "steadyrank.figures.documents" in loaded.split()
    assert not {"matplotlib", "jinja2"} & set(loaded.split())
