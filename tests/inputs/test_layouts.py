"""Several runs in one table, and values given to the Python API."""

import io

import numpy as np
import pandas as pd
import pytest

from steadyrank import notes
from steadyrank.errors import InputError, UsageError
from steadyrank.inputs import Reading, runs_from_value

TWO = {"r1": "a T c", "r2": "c a T"}


@pytest.mark.parametrize(
    "table",
    [
        "run,feature,rank\nr1,c,3\nr2,c,1\nr1,a,1\nr2,a,2\nr1,T,2\nr2,T,3",
        "run,feature\nr1,a\nr1,T\nr1,c\nr2,c\nr2,a\nr2,T",
        "gene,fold,score\na,r1,3\nT,r1,2\nc,r1,1\na,r2,2\nT,r2,1\nc,r2,3",
        ",r1,r2\nT,2,3\na,1,2\nc,3,1",
        "r1 r2\nT 1 2\na 0 1\nc 2 0",
        "gene,about,r1,r2\nT,x,2.0,3.0\na,y,1.0,2.0\nc,z,3.0,1.0",
        ",r1,r2\nT,2,3\na,1,2\nc,3,1\nd,NA,",
        ",T,a,c\nr1,2,1,3\nr2,3,2,1",
        "run,T,a,c\nr1,1,0,2\nr2,2,1,0",
        "r1,r2\na,c\nT,a\nc,T",
        '"","r1","r2"\n"1","a","c"\n"2","T","a"\n"3","c","T"',
        "rank,r1,r2\n3,c,T\n1,a,c\n2,T,a",
    ],
)
def test_layouts_need_no_options(orders, table):
    assert orders(table) == TWO


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ("r1,r2\na,b\nb\nc\nd\n", {"r1": "a b c d", "r2": "b"}),
        ("r1,r2\na,b\nb,NA\nc,NA\n", {"r1": "a b c", "r2": "b"}),
        ("r1,r2\na,b\nb,NA\n", {"r1": "a b", "r2": "b"}),
        ("r1,r2\nNA,a\na,NA\n", {"r1": "NA a", "r2": "a NA"}),
        ("r1,r2\n7157,672.0\n672,\n", {"r1": "7157 672", "r2": "672"}),
        ("0,1\na,b\nb,a\n", {"0": "a b", "1": "b a"}),
        ("lasso,forest\na,b\nb,a\n", {"lasso": "a b", "forest": "b a"}),
        (",1,2\n7157,1,2\n672,2,3\n60,3,1\n", {"1": "7157 672 60", "2": "60 7157 672"}),
        (",x,X,seed\nr1,1,2,3\nr2,3,2,1\n", {"r1": "x X seed", "r2": "seed X x"}),
        (
            "repeat,fold,gene,rank\n1,1,a,1\n1,2,b,1\n2,1,c,1\n2,2,d,1",
            {"1/1": "a", "2/1": "b", "1/2": "c", "2/2": "d"},
        ),
    ],
)
def test_padding_and_numbers_as_names(orders, table, expected):
    assert orders(table) == expected


@pytest.mark.parametrize(
    ("table", "says", "options", "settled"),
    [
        (",r1,r2\na,0.9,0.5\nT,0.5,0.1\nc,0.1,0.9", "--best", {"best": "high"}, TWO),
        (",a,T,c\nr1,9,5,1\nr2,5,1,9", "runs-in-rows", {"best": "high", "layout": "runs-in-rows"}, TWO),
        (
            ",r1,r2\na,1,0\nb,0,1",
            "columns or its rows",
            {"layout": "runs-in-rows"},
            {"a": "r2 r1", "b": "r1 r2"},
        ),
        (
            ",run1,run2\n7157,50,9\n672,7,80",
            "not ranks",
            {"best": "low"},
            {"run1": "672 7157", "run2": "7157 672"},
        ),
        ("a,c\nT,a\nc,T", "--header no", {"header": "no"}, {"1": "a T c", "2": "c a T"}),
        ("g1,g2\ng2,g1", "--header no", {"header": "no"}, {"1": "g1 g2", "2": "g2 g1"}),
        ("left,right\na,c\nb,d", "--layout lists", {"layout": "lists"}, {"left": "a b", "right": "c d"}),
    ],
)
def test_a_doubtful_layout_is_asked_about(refusal, orders, table, says, options, settled):
    assert says in refusal(table)
    assert orders(table, **options) == settled


@pytest.mark.parametrize(
    ("table", "options", "says"),
    [
        (",r1,r2\na,1,0\nb,0,1\nc,1,1", {}, "not ranks"),
        ("gene,mean,sd\na,1.5,2\nb,2.5,1", {"best": "high"}, "--by COLUMN"),
        (",r1,r2,r3\na,1,1,x\nb,2,2,y\nc,3,3,3", {}, '"x" in "r3" is not a number'),
        ("gene,r1,r1\na,1,1\nb,2,3\nc,3,2", {}, 'columns 2 and 3: run "r1" appears twice'),
        ("r1,r2\na,a\n,b\nc,c", {}, 'line 3: the feature name in "r1" is missing'),
        ("r1,r2\na,b\nb,a", {"run": "one"}, "holds several runs"),
        ("gene,r1,r2\n", {}, "a header, but no row"),
        ("1,2,3\n3,2,1", {}, "there is no header"),
        ("run,gene\nr,a\nr,b\nr,c\nR,d", {}, 'line 5: the run "R" is "r" elsewhere'),
    ],
)
def test_refusals(refusal, table, options, says):
    assert says in refusal(table, **options)


def test_tied_ranks_in_a_matrix_are_drawn(read):
    first, second = read(",r1,r2\na,1,1\nb,2.5,2\nc,2.5,3\nd,4,4")
    assert (first.tied.tolist(), second.tied.any()) == ([False, True, True, False], False)


def test_the_output_of_ranks_reads_back(read):
    (run,) = read("run,feature,rank,score,direction\nr,b,2,0.2,1\nr,a,1,0.1,-1\nr,c,,,\n")
    assert (run.name, run.features, run.depth, list(run.directions)) == ("r", ["a", "b", "c"], 2, [-1, 1])


def test_a_feature_spelled_otherwise_in_one_run_is_noted(read):
    with notes.collected() as said:
        read("run,gene\n1,ACTB\n2,ACTB\n3,ACTB\n4,actb\n")
    assert said == ['run.csv, line 5: "actb" is not the other runs\' "ACTB".']


def from_value(value, **options):
    return {
        run.name: " ".join(run.features[: run.depth]) for run in runs_from_value(value, Reading(**options))
    }


@pytest.mark.parametrize(
    "value",
    [
        ["b", "a"],
        (" b", "a "),
        iter(["b", "a"]),
        np.array(["b", "a"]),
        pd.Index(["b", "a"], name="gene"),
        pd.Series(["b", "a"], index=[7, 3]),
        pd.Series(["b", "a"], dtype="category"),
        pd.Series({"a": 0.2, "b": 0.1, "c": None}, name="pvalue", dtype="Float64"),
        pd.Series({"a": 0.2, "b": 0.1}, name="pvalue", dtype=object),
        pd.DataFrame({"t": [1, -2]}, index=["a", "b"]),
        pd.DataFrame({"gene": ["a", "b"], "importance": np.float32([1, 2])}, index=[5, 9]),
    ],
)
def test_one_run_as_a_value(value):
    assert from_value(value, run="r") == {"r": "b a"}


def test_several_runs_as_a_value(tmp_path):
    (tmp_path / "other.txt").write_text("c\na\nT\n")
    long = pd.read_csv(io.StringIO("run,gene,rank\nr1,a,1\nr1,T,2\nr1,c,3\nr2,c,1\nr2,a,2\nr2,T,3"))
    wide = long.pivot(index="gene", columns="run", values="rank")
    for value in (long, long.set_index(["run", "gene"])["rank"], wide, wide.T):
        assert from_value(value) == TWO
    assert from_value({"r1": ["a", "T", "c"], "r2": tmp_path / "other.txt"}) == TWO
    assert from_value({1: [7157, 672], 2: [], 3: [1, 2]}) == {"1": "7157 672", "2": "", "3": "1 2"}
    assert from_value({"a": 1, "b": 2.5}, run="r", best="high") == {"r": "b a"}


@pytest.mark.parametrize(
    ("value", "says"),
    [
        ({"a", "b"}, "no order"),
        (["a", None], "row 2: .* missing"),
        (["a", "b", "a"], "rows 1 and 3"),
        ([("a", 1), ("b", 2)], "flat list"),
        (["a\ud800"], "not text"),
        (pd.Series({"a": 1.0, "b": 2.0}), "`best`"),
        (pd.Series(range(30), [f"g{n}" for n in range(30)], name="t").rank(), "holds ranks"),
        (pd.Series([0.5, 0.25]), "no feature name"),
        (pd.DataFrame({"rank": [2, 1]}), "feature name"),
        (pd.read_csv(io.StringIO("gene,t\nNA,1\nb,2")), "the gene NA"),
        (pd.DataFrame(), "no columns"),
        (7, "not a table"),
    ],
)
def test_values_with_no_safe_reading(value, says):
    with pytest.raises(InputError, match=says):
        from_value(value, run="r")


def test_a_lone_run_needs_a_name():
    with pytest.raises(UsageError, match="no name"):
        from_value(["a"])


@pytest.mark.parametrize(
    "options",
    [
        {"best": "top"},
        {"layout": None},
        {"by": ""},
        {"max_bytes": 0},
        {"where": "x"},
        {"layout": "list", "by": "t"},
    ],
)
def test_options_check_themselves(options):
    with pytest.raises(UsageError, match=next(iter(options))):
        Reading(**options)
