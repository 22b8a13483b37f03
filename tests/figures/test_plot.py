"""`plot` and `report` as users call them."""

import base64
import io
import re
import subprocess
import sys
from html import unescape
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import steadyrank
from steadyrank.figures import plots
from steadyrank.figures.documents import KINDS
from steadyrank.figures.report import report_page
from steadyrank.figures.results import Results
from steadyrank.store.moment import Moment
from tests.support import VALUES, numbered

ODD_NAME = "<script>alert(1)<"


def filled(project, name, lists, universe=None):
    experiment = project.experiment(name, create=True)
    if lists:
        experiment.add_runs(numbered(lists))
    if universe:
        experiment.configure(universe=universe)
    return experiment


def signatures(project, name="lasso"):
    return filled(project, name, VALUES["signatures"]["lists"], 30)


def text_of(report):
    body = report.content.decode().partition("<body>")[2]
    return " ".join(unescape(re.sub("<[^>]*>", " ", body)).split())


def embedded(report, media_type):
    found = re.findall(f'"data:{re.escape(media_type)};base64,([^"]*)"', report.content.decode())
    return [base64.b64decode(each).decode() for each in found]


@pytest.fixture(scope="module")
def resampled():
    rng = np.random.default_rng(0)
    samples = [f"s{each}" for each in range(24)]
    matrix = pd.DataFrame(rng.normal(size=(60, 24)), [f"g{each}" for each in range(60)], samples)
    matrix.iloc[:10, :12] += 3
    with steadyrank.open(":memory:") as project:
        project.add_dataset("data", matrix, dict(zip(samples, "a" * 12 + "b" * 12, strict=True)))
        experiment = project.experiment("welch", create=True)
        experiment.resample("data", "t", 6, jobs=1)
        experiment.shuffle(3, jobs=1)
        project.add_modules("pathway", {"first": [f"g{each}" for each in range(10)]})
        yield project


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_is_drawn(resampled, kind):
    shown = {"consensus": "g0", "distances": "run-006", "extreme": "p_class"}.get(kind, "welch")
    assert shown in resampled.experiment("welch").plot(kind, format="svg").content.decode()


def test_the_curve_shows_the_tables_own_values(resampled):
    experiment = resampled.experiment("welch")
    results = Results.of(Moment(resampled.client.store), ["welch"], modules="pathway")
    plain, corrected, shuffled, _ = plots.stability(results, longest=20).axes[0].lines
    assert list(plain.get_ydata()) == experiment.stability()["canberra_norm"][:20].tolist()
    assert (
        list(corrected.get_ydata()) == experiment.stability(modules="pathway")["canberra_norm"][:20].tolist()
    )
    assert list(shuffled.get_ydata()) == experiment.baseline()["null_median"][:20].tolist()


def test_every_kind_of_project_gives_the_file_that_it_saves(project):
    experiment = signatures(project)
    made = experiment.plot("consensus", "ranks.SVG", top=2)
    assert (made.media_type, made.content) == ("image/svg+xml", Path("ranks.SVG").read_bytes())
    assert re.findall(r">(g\d\d)<", made.content.decode()) == experiment.consensus()["feature"][:2].tolist()


def test_the_commands_write_files(cli, golub_file):
    assert cli("--db", golub_file, "plot", "golub", "--kind", "union", "-o", "a.pdf").out == ""
    assert Path("a.pdf").read_bytes().startswith(b"%PDF")
    assert (
        cli("--db", golub_file, "plot", "golub", "--kind", "distances", "-o", "a.svg").err.count("k = 50")
        == 1
    )
    cli("--db", golub_file, "report", "golub", "-o", "a.html")
    assert "0.45 (95% interval 0.42 to 0.48)" in Path("a.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("words", "code", "message"),
    [
        ("plot golub -o a.jpg", 2, ".png or .svg or .pdf"),
        ("report golub -o a.pdf", 2, ".html"),
        ("plot golub -o nowhere/a.png", 1, "folder is not there"),
        ("plot golub --kind pie -o a.png", 2, "one of stability"),
        ("plot golub --top 3 -o a.png", 2, "only to consensus, extreme"),
        ("plot golub other --kind consensus -o a.png", 2, "one experiment at a time"),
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
    with pytest.raises(steadyrank.InputError, match="configure top --universe"):
        experiment.plot("convergence")
    with pytest.raises(steadyrank.InputError, match="annotate --errors"):
        experiment.plot("accuracy")


def test_the_heat_map_of_many_runs_is_thinned_and_keeps_the_outlier(memory):
    rng = np.random.default_rng(1)
    lists = [[f"g{each}" for each in rng.permutation(14)[:12]] for _ in range(260)]
    lists[2] = [f"x{each}" for each in range(12)]
    experiment = filled(memory, "many", lists, 1000)
    table, is_normalised = Results.of(Moment(memory.client.store), ["many"])[0].mapped_distances()
    assert len(table) == 200 * 199 // 2
    assert "run-3" in set(table["run_a"])
    both = table.merge(experiment.distances(), on=["run_a", "run_b"])
    expected = experiment.stability(k=12)["canberra_expected"][0]
    assert is_normalised
    np.testing.assert_allclose(both["distance_x"] * expected, both["distance_y"])


def test_the_report_goes_from_findings_to_methods_with_all_that_is_stored(resampled):
    report = resampled.report("welch", k=10, modules="pathway")
    headings = re.findall("<h2>(.*)</h2>", report.content.decode())
    assert (headings[0], headings[-1]) == ("Findings", "Methods")
    assert {"Stability", "Consensus", "Agreement", "Accuracy", "Runs", "Extreme features of data"} < set(
        headings
    )
    drawn = embedded(report, "image/svg+xml")
    assert len(drawn) == len(KINDS)
    assert "shuffled labels" in drawn[0]
    assert "swaps within modules" in drawn[0]
    methods = text_of(report).rpartition("Methods")[2]
    for fact in (
        steadyrank.__version__,
        "ranker = t",
        "fraction = 0.8",
        "k = 10",
        "“pathway”",
        "shuffled",
        "btm550",
    ):
        assert fact in methods
    saved = pd.read_csv(io.StringIO(embedded(report, "text/csv")[0]))
    pd.testing.assert_frame_equal(saved, resampled.experiment("welch").stability())


def test_the_report_needs_no_other_file_and_keeps_names_as_text(memory):
    filled(memory, ODD_NAME, [[ODD_NAME, "=1+1"], [ODD_NAME, "b"]], 10).configure(description=ODD_NAME)
    signatures(memory)
    report = memory.report([ODD_NAME, "lasso"])
    page = report.content.decode()
    assert "<script" not in page
    assert f"lasso or {ODD_NAME}?" in text_of(report)
    assert all(each.startswith("data:") for each in re.findall(r'(?:src|href)="([^"]*)"', page))
    assert any(",'=1+1," in each for each in embedded(report, "text/csv"))


def test_a_warning_that_bears_on_the_verdict_comes_before_it(memory, said):
    signatures(memory)
    filled(memory, "other", VALUES["signatures"]["lists"], 300)
    text = text_of(memory.report(["lasso", "other"]))
    assert text.index("the universes differ") < text.index("Findings")
    assert any("the universes differ" in each for each in said)


def test_a_report_shows_one_moment_although_runs_arrive_while_it_is_made(memory):
    experiment, moment = signatures(memory), Moment(memory.client.store)
    begun = Results.of(moment, ["lasso"])
    experiment.add_run("latecomer", ["g01"])
    assert "latecomer" not in report_page(moment, begun)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("universe", [None, 5])
@pytest.mark.parametrize(
    "lists",
    [[], ["abc"], ["", ""], ["", "", "ab"], ["a", "b"], ["abcde"] * 3, ["ab", "", "abc", "c"]],
    ids=str,
)
def test_the_least_that_an_experiment_can_hold_still_gives_a_report(memory, lists, universe):
    text = text_of(filled(memory, "little", lists, universe).report())
    assert "How stable is it?" in text
    assert not re.search(r"\bnan\b|<NA>|\bNone\b|\binf\b", text)


def test_importing_steadyrank_loads_nothing_that_draws():
    code = "import sys, steadyrank.cli.main as m; m.assembled(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "steadyrank.figures.documents" in loaded.split()
    assert not {"matplotlib", "jinja2"} & set(loaded.split())
