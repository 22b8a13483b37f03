"""Matrices and sample sheets, modules, universes, and the samples and errors of runs."""

import pandas as pd
import pytest

from steadyrank import notes
from steadyrank.errors import InputError
from steadyrank.inputs import (
    DatasetReading,
    Upload,
    read_dataset,
    read_modules,
    read_names,
    read_run_errors,
    read_run_samples,
)

MATRIX = "gene,s1,s2,s3\nNA,1,2,3\nT,4,5,6.5\n"
SHEET = "sample,class\ns3,y\ns1,x\ns2,x\n"
GCT = "#1.2\n2\t3\nName\tDescription\ts1\ts2\ts3\nNA\tna\t1\t2\t3\nT\t7\t4\t5\t6.5\n"
GCT_WITH_NOTES = "#1.3\n2\t3\t1\t1\nid\tchr\ts1\ts2\ts3\nsex\tna\tf\tm\tf\nNA\t1\t1\t2\t3\nT\t2\t4\t5\t6.5\n"


def given(value, name="file.txt"):
    return Upload(name, value.encode()) if isinstance(value, str) else value


def dataset(matrix, sheet, *column):
    return read_dataset(given(matrix, "matrix.txt"), given(sheet, "sheet.txt"), DatasetReading(*column))


@pytest.mark.parametrize(
    ("matrix", "sheet"),
    [
        (MATRIX, SHEET),
        ("s1 s2 s3\nNA 1 2 3\nT 4 5 6,5", "s3 y\ns1 x\ns2 x"),
        (",NA,T\ns1,1,4\ns2,2,5\ns3,3,6.5", "s3,y\ns1,x\ns2,x"),
        (",sample,NA,T,label\n0,s1,1,4,0\n1,s2,2,5,0\n2,s3,3,6.5,1", SHEET),
        ("probe,about,s1,s2,s3\nNA,a b,1,2,3\nT,c,4,5,6.5", '"","age","condition"\ns2,1,x\ns3,2,y\ns1,3,x'),
        (MATRIX, "sample,s3,s1,s2\nclass,y,x,x"),
        (MATRIX, ",array,class\n1,s3,y\n2,s1,x\n3,s2,x"),
        (MATRIX, {"s3": "y", "s2": "x", "s1": "x"}),
        (pd.DataFrame({"s1": [1, 4], "s2": [2, 5], "s3": [3, 6.5]}, ["NA", "T"]), SHEET),
        (MATRIX, pd.Series({"s3": "y", "s2": "x", "s1": "x"}, dtype="category")),
        (GCT, SHEET),
        (GCT, "3 2 1\n# x y\n0 0 1\n"),
        (GCT_WITH_NOTES, "3 2 1\n#y x\nx x y\n"),
    ],
)
def test_every_form_gives_the_same_data_set(matrix, sheet):
    with notes.collected() as said:
        data = dataset(matrix, sheet)
    assert (data.features, data.samples, data.classes) == (["NA", "T"], ["s1", "s2", "s3"], ["x", "x", "y"])
    assert data.values.tolist() == [[1, 2, 3], [4, 5, 6.5]]
    assert not any("Left out" in note for note in said)


def test_samples_on_one_side_only_are_named():
    with notes.collected() as said:
        data = dataset(MATRIX, "sample,class,patient\ns2,x,p\ns3,NA,q\ns4,y,r\n")
    assert (data.samples, data.values.tolist(), dict(data.sheet)) == (
        ["s2", "s3"],
        [[2, 3], [5, 6.5]],
        {"patient": ("p", "q")},
    )
    assert said == [
        'Left out 1 sample in matrix.txt but not in sheet.txt: "s1".',
        'Left out 1 sample in sheet.txt but not in matrix.txt: "s4".',
        "The outcome, from sheet.txt, is the column class: x (1).",
        "Kept for other questions, but left out of those about this outcome: 1 sample with no class in "
        'sheet.txt: "s3".',
    ]


def test_numbers_as_names():
    data = dataset("thing,10,20\n40,1,2\n50,3,4\n", "array,age,class\n20,40,y\n10,50,x\n30,60,x")
    assert (data.features, data.samples, data.classes) == (["40", "50"], ["10", "20"], ["x", "y"])


def test_the_class_column_is_not_guessed(said):
    sheet = "sample,sex,tumour\ns1,f,x\ns2,m,x\ns3,f,y"
    assert dataset(MATRIX, sheet).outcome.filled is None
    assert 'any of "sex" and "tumour"' in said[0]
    assert dataset(MATRIX, sheet, "tumour").classes == ["x", "x", "y"]


@pytest.mark.parametrize(
    ("matrix", "sheet", "says"),
    [
        (MATRIX, SHEET.replace("s", "t"), "share no sample name"),
        (",a,b\n1,1,2\n2,3,4", ",class\n1,x\n2,y", "share no sample name"),
        (MATRIX, SHEET + "s1,y", 'lines 3 and 5: sample "s1" appears twice'),
        (MATRIX + "T,0,0,0", SHEET, 'lines 3 and 4: feature "T" appears twice'),
        (MATRIX.replace("s3", "s1"), SHEET, 'columns 2 and 4: sample "s1" appears twice'),
        (MATRIX.replace("6.5", "low"), SHEET, 'line 3: "low" in "s3" is not a number'),
        (MATRIX[:-5], SHEET, "line 3: .* has 3 fields"),
        (MATRIX, SHEET + "s4,x\ns5,X", 'line 6: the class "X" is "x" elsewhere'),
        (",s1,s2\ns1,1,2\ns2,3,4", SHEET, "both its rows and its columns"),
        (MATRIX, "3 2 1\n# x y\n0 0 1\n", "only with its GCT"),
        (GCT, "3 2 1\n# x y\n1 0 0\n", "order of appearance or by number"),
        (GCT, "2 2 1\n# x y\n0 1\n", "2 labels"),
        (GCT.replace("2\t3\nN", "9\t3\nN"), SHEET, "line 2: 9 rows"),
    ],
)
def test_refusals(matrix, sheet, says):
    with pytest.raises(InputError, match=says):
        dataset(matrix, sheet)


@pytest.mark.parametrize(
    "modules",
    [
        "gene,module\na,blue\nb,grey\nc,blue\nd,red",
        '"","x"\n"a","blue"\n"b","grey"\n"c","blue"\n"d","red"',
        '"","geneSymbol","moduleColor","GS.weight"\n1,a,blue,0.1\n2,c,blue,0.2\n3,d,red,0.3',
        "blue\ta\nblue\tc\nred\td",
        "a blue\nc blue\nd red",
        "term,gene\nblue,a\nblue,c\nred,d\nblue,a",
        "blue,red\na,d\nc,",
        Upload("sets.gmt", b"blue\tabout, this\ta\tc\r\nred\t\td\r\nempty\tna\r\n"),
        {"blue": ["a", "c"], "red": ("d",), "grey": ["b"]},
        {"a": "blue", "b": "grey", "c": "blue", "d": "red"},
        pd.DataFrame({"module": ["blue", None, "blue", "red"]}, ["a", "b", "c", "d"]),
    ],
)
def test_modules(modules):
    assert read_modules(given(modules)).sets == {"blue": ("a", "c"), "red": ("d",)}


@pytest.mark.parametrize(
    ("modules", "says"),
    [
        ("gene,module\na,grey\nb,0", "no module"),
        ("a\nb\nc", "not clear"),
        (",x\n1,blue\n2,blue\n3,red", "feature"),
        ("gene,kME\na,0.5\nb,0.7", "not clear"),
        (Upload("s.gmt", b"A\t\ta\nA\t\tb\n"), "lines 1 and 2"),
        (Upload("s.gmt", b"A,,a,b\n"), "no tabs"),
        (Upload("s.gmt", b"A\t\ta\nB\t\t1-Mar\n"), "line 2: a spreadsheet"),
    ],
)
def test_modules_with_no_safe_reading(modules, says):
    with pytest.raises(InputError, match=says):
        read_modules(given(modules))


@pytest.mark.parametrize(
    "names",
    ["NA\nT\nNA", MATRIX, GCT, "run,gene\nr,NA\nr,T\nq,T", ["NA", "T"], {"T", "NA"}, pd.Index(["NA", "T"])],
)
def test_a_universe(names):
    assert read_names(given(names)) == ["NA", "T"]


def test_the_samples_of_runs():
    both = {"1": ("a", "a"), "2": ("b",)}
    assert read_run_samples(given(",sample,run\n0,a,1\n1,b,2\n2,a,1")) == both
    assert read_run_samples({1: ["a", "a"], 2: "b"}) == both
    for bare in ("a\nb", "sample\na\nb", '"","x"\n"1","a"\n"2","b"', ["a", "b"]):
        assert read_run_samples(given(bare)) == {"": ("a", "b")}
    with pytest.raises(InputError, match="run and sample"):
        read_run_samples(given("job,sample\n1,a\n2,b"))


@pytest.mark.parametrize(
    "table",
    [
        "run,sample,class,role,seed,stored\nr,a,x,train,1,True\nr,b,y,test,1,False",
        "Resample,Data,sample\nr,Analysis,a\nr,Assessment,b",
        "split,run,sample\nTraining,r,a\nhold-out,r,b",
        "run,sample,is_train\nr,a,TRUE\nr,b,FALSE",
        "run,sample,test\nr,a,0\nr,b,1",
        "run,sample,type\nr,a,train\nr,b,validation",
        "run,train\nr,a",
        "split,sample,data\nr,a,golub",
    ],
)
def test_only_training_rows_are_a_runs_samples(table):
    assert read_run_samples(given(table)) == {"r": ("a",)}


@pytest.mark.parametrize(
    ("table", "says"),
    [
        ("run,sample,set\nr,a,A\nr,b,B", "line 2: .* may mark training or test"),
        ("run,sample,part\nr,a,train\nr,b,tune", 'line 3: "tune"'),
        ("run,sample,role\nr,a,test", "no sample for training"),
        ("sample,fold\na,1\nb,2\nc,3\nd,1", "were tested in"),
    ],
)
def test_samples_that_may_be_test_samples_are_refused(table, says):
    with pytest.raises(InputError, match=says):
        read_run_samples(given(table))


@pytest.mark.parametrize(
    "matrix",
    [
        "sample,g,Relapse\ns1,1,0\ns2,2,1\ns3,3,0",
        "gene,s1,s2,s3\nrelapse,0,1,0\ng,1,2,3",
        "gene,s1,s2,s3\nclass,no,yes,no\ng,1,2,3",
    ],
)
def test_classes_in_the_matrix_are_no_feature(matrix):
    found = dataset(matrix, "sample,relapse\ns1,0\ns2,1\ns3,0")
    assert (found.features, found.values.tolist()) == (["g"], [[1, 2, 3]])


def test_a_gene_may_have_the_name_of_the_classes():
    assert dataset("gene,s1,s2,s3\nTP53,1,2,3", "sample,TP53\ns1,wt\ns2,mut\ns3,wt").features == ["TP53"]


def test_a_class_called_test_marks_no_test_samples():
    assert read_run_samples(given("run,sample,class\nr,a,test\nr,b,control")) == {"r": ("a", "b")}


@pytest.mark.parametrize("mark", ["N/A", "#NV", "<NA>"])
def test_a_mark_for_no_value_is_no_class(mark):
    assert dataset(MATRIX, f"sample,class\ns1,x\ns2,none\ns3,{mark}").classes == ["x", "none", ""]


def test_the_errors_of_runs():
    assert read_run_errors(given("run;k;error\nr;1;0,5\nr;2;NA\nq;1;0")) == {"r": {1: 0.5}, "q": {1: 0.0}}
    assert read_run_errors({"r": {10: 0.5}, "q": pd.Series({5: 0.25})}) == {"r": {10: 0.5}, "q": {5: 0.25}}
    assert read_run_errors({10: 0.5}) == read_run_errors(given("k,error\n10,0.5")) == {"": {10: 0.5}}


@pytest.mark.parametrize(
    ("errors", "says"),
    [
        ("k,error\n1,12", 'line 2: "error" cannot be "12"'),
        ("k,error\n1.5,0", 'line 2: "k" cannot be "1.5"'),
        ("k,error\n1,0\n1,0.5", "lines 2 and 3"),
        ("k,accuracy\n1,0.9", "run, k and error"),
    ],
)
def test_bad_errors(errors, says):
    with pytest.raises(InputError, match=says):
        read_run_errors(given(errors))
