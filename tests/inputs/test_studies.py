"""Outcomes, typed sheets, counts, labels, and other programs' matrices."""

import gzip

import numpy as np
import pandas as pd
import pytest

from steadyrank import limits, notes
from steadyrank.errors import InputError, LimitError, UsageError
from steadyrank.inputs import DatasetReading, Upload, read_dataset, read_labels
from steadyrank.model.outcome import Classes, Number, Survival
from steadyrank.spelling import spoken_to

SAMPLES = [f"s{number}" for number in range(1, 7)]
VALUES = pd.DataFrame(np.arange(18).reshape(3, 6) + 0.5, ["p1", "p2", "p3"], SAMPLES)
ARMS = list("aaabbb")
CLINIC = """sample,arm,age,months,status,seen,batch,id
s1,a,53,12.5,1,8/5/1997,1,007
s2,a,19,3,0,6/27/2000,2,008
s3,a,NA,40,0,6/1/1998,1,009
s4,b,31,7,1,7/17/1997,2,010
s5,b,64,,1,7/22/1997,3,011
s6,b,27,22,0,7/30/1997,3,012
"""


def given(value, name):
    return Upload(name, value.encode()) if isinstance(value, str) else value


def read(matrix=VALUES, sheet=None, labels=None, like=None, **reading):
    """The data set, and all that was said of it."""
    with notes.collected() as said, spoken_to("shell"):
        files = given(matrix, "matrix.txt"), given(sheet, "sheet.txt")
        found = read_dataset(*files, DatasetReading(**reading), labels=given(labels, "labels.txt"), like=like)
    return found, "\n".join(said)


def sheet(**columns):
    return pd.DataFrame(columns, index=SAMPLES)


def test_a_number_is_known_for_the_samples_that_have_it():
    found, said = read(sheet=CLINIC, outcome="age")
    assert found.outcome.filled == Number("age", np.array([53.0, 19, 31, 64, 27]))
    assert found.with_outcome().values.tolist() == VALUES.drop(columns="s3").to_numpy().tolist()
    assert 'with no outcome in sheet.txt: "s3"' in said
    assert "A feature is up if it is higher with higher age" in said


@pytest.mark.parametrize(
    ("events", "event"),
    [
        ([1, 0, 0, 1, 1, 0], "seen"),
        ([1.0, 0, 0, 1, 1, 0], "seen"),
        ([True, False, False, True, True, False], "seen"),
        (["Dead", "Alive", "Alive", "Dead", "Dead", "Alive"], "seen"),
        (["1:DECEASED", "0:LIVING", "0:LIVING", "1:DECEASED", "1:DECEASED", "0:LIVING"], "seen"),
        ([2, 1, 1, 2, 2, 1], "seen=2"),
        ([1, 2, 2, 3, 1, 2], "seen=1,3"),
    ],
)
def test_survival(events, event):
    times = [5.0, 9, 2, 0, 7.5, 11]
    found, _ = read(sheet=sheet(days=times, seen=events), time="days", event=event)
    assert found.outcome == Survival("days", np.array(times), np.array([1, 0, 0, 1, 1, 0]), "seen")


def test_the_reference_is_named_or_a_factors_first_level_or_the_first_by_name():
    factor = pd.Categorical(ARMS, ["unused", "b", "a"])
    assert read(sheet=sheet(arm=ARMS))[0].outcome.levels == ("a", "b")
    assert read(sheet=sheet(arm=factor))[0].outcome.levels == ("b", "a")
    assert read(sheet=pd.Series(factor, SAMPLES))[0].outcome == Classes("class", ARMS, ["b", "a"])
    assert read(sheet=sheet(arm=factor), reference="a")[0].outcome.levels == ("a", "b")
    found, said = read(sheet=CLINIC, class_column="arm", reference="b")
    assert found.outcome == Classes("arm", ARMS, ["b", "a"])
    assert "arm: a (3) against b (3). A feature is up if it is higher in a." in said
    assert "give --reference a." in said


@pytest.mark.parametrize(
    ("table", "reading", "says"),
    [
        (CLINIC, {}, 'any of "arm", "status", .* may hold the outcome'),
        (sheet(condition=ARMS, treatment=list("xyxyxy")), {}, "may hold the outcome"),
        (sheet(sex=list("fmfmfm"), type=ARMS), {}, "may hold the outcome"),
        (CLINIC.replace("seen", "diagnosis").replace("arm", "a").replace("status", "b"), {}, "may hold"),
        (CLINIC, {"class_column": "age"}, "holds numbers .* 5 classes of 5 samples.\n.*--outcome age"),
        (CLINIC, {"class_column": "seen"}, "holds dates"),
        (sheet(dose=[1, 1, 2, 2, 3, 3]), {}, "--outcome dose.*--class dose"),
        (sheet(name=list("uvwxyz")), {}, "differs for every sample"),
        (CLINIC, {"class_column": "sample"}, "names the samples"),
        (CLINIC, {"class_column": "arm", "reference": "A"}, 'one of "a" and "b"'),
        (CLINIC, {"outcome": "arm"}, "line 2: an outcome is a number.*\n.*--class arm"),
        (CLINIC.replace("64", ">89"), {"outcome": "age"}, 'line 6: ">89" in "age" is not a number'),
        (
            CLINIC.replace("12.5", "-1"),
            {"time": "months", "event": "status"},
            'line 2: a time cannot be "-1"',
        ),
        (CLINIC, {"time": "months", "event": "batch"}, "--event batch=VALUE"),
        (CLINIC, {"time": "months", "event": "status=dead"}, 'never "dead"'),
        (CLINIC.replace("status", "censored"), {"time": "months", "event": "censored"}, "either of"),
        (None, {}, "--samples"),
    ],
)
def test_an_outcome_that_is_not_clear_is_asked_about(table, reading, says):
    with pytest.raises(InputError, match=says):
        read(sheet=table, needs_outcome=True, **reading)


@pytest.mark.parametrize(
    "reading", [{"class_column": "a", "outcome": "b"}, {"time": "a"}, {"outcome": "a", "reference": "b"}]
)
def test_options_that_do_not_go_together(reading):
    with pytest.raises(UsageError):
        DatasetReading(**reading)


def test_numbers_are_classes_where_that_is_said():
    assert read(sheet=CLINIC, class_column="batch")[0].outcome.levels == ("1", "2", "3")
    assert read(sheet=sheet(condition=ARMS, sex=list("fmfmfm")))[0].outcome.name == "condition"


def test_the_sheet_keeps_its_types_and_missing_values():
    found = read(sheet=CLINIC, class_column="arm", factors=["batch"])[0]
    kinds = {name: found.sheet.kind(name) for name in found.sheet}
    assert kinds == dict.fromkeys(["age", "months", "status"], "number") | {
        "seen": "text",
        "batch": "category",
        "id": "text",
    }
    np.testing.assert_array_equal(found.sample_table()["age"], [53, 19, np.nan, 31, 64, 27])
    typed = sheet(
        arm=ARMS,
        stage=pd.Categorical([3, 1, None, 1, 3, 2], [3, 2, 1]),
        site=list("112233"),
        smoker=pd.array([True, None, False] * 2),
    )
    table = read(sheet=typed, class_column="arm")[0].sample_table()
    assert table["stage"].cat.codes.tolist() == [0, 2, -1, 2, 0, 1]
    assert table["site"].tolist() == list("112233")
    assert table["smoker"].tolist() == [True, pd.NA, False] * 2


def test_decimal_commas_in_a_sheet_are_numbers():
    text = CLINIC.replace(",", ";").replace("12.5", "12,5")
    found = read(sheet=text, class_column="arm")[0]
    np.testing.assert_array_equal(found.sheet.numbers("months"), [12.5, 3, 40, 7, np.nan, 22])


def counts(depths=(1, 1, 1, 2, 2, 2)):
    generator = np.random.default_rng(0)
    means = generator.lognormal(3, 1.5, (200, 1)) * depths
    return pd.DataFrame(generator.poisson(means), [f"g{row}" for row in range(200)], SAMPLES)


def test_counts_are_told_from_values_that_are_ready():
    arms, whole = sheet(arm=ARMS), counts()
    found, said = read(whole, arms)
    assert found.counts
    assert "taken as read counts" in said
    assert not read(whole, arms, values="measured")[0].counts
    for ready in (np.log2(whole + 1), whole / whole.sum() * 1e6, whole - 5, whole.clip(upper=2)):
        assert not read(ready, arms)[0].counts
    with pytest.raises(InputError, match=r"(?s)does not look normalised.*--values counts"):
        read(whole * 1.01, arms)
    assert read(whole * 1.01, arms, values="counts")[0].counts


@pytest.mark.parametrize(
    ("matrix", "says"), [(VALUES - 1, '"p1" is -0.5 in "s1"'), (VALUES.assign(s2=0), '"s2" has no reads')]
)
def test_what_cannot_be_counts(matrix, says):
    with pytest.raises(InputError, match=says):
        read(matrix, sheet(arm=ARMS), values="counts")


def tabbed(header, *rows):
    return "\n".join("\t".join(map(str, row)) for row in (header, *rows)) + "\n"


ROWS = [("p1", 5, 6, 7, 8, 9, 10), ("p2", 1, 0, 3, 0, 2, 4)]
PLACED = [(name, "chr1", 100, 600, "+", 501, *cells) for name, *cells in ROWS]
PLACE = ["Geneid", "Chr", "Start", "End", "Strand", "Length"]
GEO = (
    '!Series_title\t"A study"\n\n'
    + tabbed(["!Sample_geo_accession", *SAMPLES])
    + tabbed(["!Sample_characteristics_ch1", *(f'"arm: {arm}"' for arm in ARMS)])
    + tabbed(["!Sample_characteristics_ch1", *(f'"age: {age}"' for age in range(20, 25)), '""'])
    + "!series_matrix_table_begin\n"
    + tabbed(["ID_REF", *SAMPLES], *ROWS)
    + "!series_matrix_table_end\n"
)


@pytest.mark.parametrize(
    ("matrix", "are_counts"),
    [
        (tabbed(["gene", *SAMPLES], *ROWS, ("__no_feature", *[900] * 6)), True),
        (tabbed(["gene", *SAMPLES], ("N_unmapped", *[900] * 6), *ROWS), True),
        (
            "# Program:featureCounts\n" + tabbed([*PLACE, *(f"aln/{each}.bam" for each in SAMPLES)], *PLACED),
            True,
        ),
        (tabbed([*PLACE, *(f"{each}_Aligned.sortedByCoord.out.bam" for each in SAMPLES)], *PLACED), True),
        (tabbed([*PLACE, *(f"/data/{each}/accepted_hits.bam" for each in SAMPLES)], *PLACED), True),
        (GEO, False),
        (Upload("GSE1_series_matrix.txt.gz", gzip.compress(GEO.encode())), False),
        (
            tabbed(
                [*(f"LFQ intensity {each}" for each in SAMPLES), "Gene names", "Protein IDs"],
                ["#!{Type}E", *"EEEEETT"],
                *((*cells, "", name) for name, *cells in ROWS),
            ),
            False,
        ),
    ],
)
def test_other_programs_matrices(matrix, are_counts):
    found, said = read(matrix, sheet(arm=ARMS))
    assert (found.features, found.samples, found.counts) == (["p1", "p2"], SAMPLES, are_counts)
    assert found.values.tolist() == [list(row[1:]) for row in ROWS]
    assert "Left out" not in said


def test_a_series_matrix_is_its_own_sheet():
    found = read(GEO, class_column="arm")[0]
    assert found.classes == ARMS
    np.testing.assert_array_equal(found.sheet.numbers("age"), [20, 21, 22, 23, 24, np.nan])


def test_two_quantities_for_each_sample_are_asked_about():
    header = ["id", *(f"{kind} {each}" for kind in ("Intensity", "iBAQ") for each in SAMPLES)]
    with pytest.raises(InputError, match='"Intensity" and "iBAQ"'):
        read(tabbed(header, *(row + row[1:] for row in ROWS)), sheet(arm=ARMS))


def test_a_matrix_may_hold_its_own_outcome():
    in_rows = VALUES.T.assign(Label=ARMS).rename_axis("Sample").to_csv()
    in_columns = tabbed(["Sample", *SAMPLES], ["Label", *ARMS], *VALUES.itertuples())
    for found, _ in (read(in_rows), read(in_rows, in_rows), read(in_columns)):
        assert (found.features, found.classes, dict(found.sheet)) == (["p1", "p2", "p3"], ARMS, {})
        assert found.values.tolist() == VALUES.to_numpy().tolist()
    aged = read(VALUES.T.assign(age=range(6), sex=list("fmfmfm")), outcome="age")[0]
    assert (aged.features, list(aged.sheet)) == (["p1", "p2", "p3"], ["sex"])


def test_an_outcome_that_is_in_the_matrix_too_is_no_feature():
    ages = [5, 1, 4, 2, 8, 9]
    assert read(VALUES.T.assign(Age=ages), sheet(age=ages), outcome="age")[0].features == ["p1", "p2", "p3"]


@pytest.mark.parametrize(
    "labels",
    [
        "probe,symbol\np1,ABL1\np2,ABL1\np3,NA\n",
        "p1\tABL1\np2\tABL1\np3\t---\n",
        "label,feature\nABL1,p1\nABL1,p2\n",
        '"","x"\n"p1","ABL1"\n"p2","ABL1"\n',
        '"","PROBEID","GENENAME","SYMBOL"\n1,p1,a kinase,ABL1\n2,p2,a kinase,ABL1\n3,p3,,2-Sep\n',
        {"p1": "ABL1", "p2": "ABL1", "p3": None, "other": "SRC"},
    ],
)
def test_labels_never_merge_two_probes(labels):
    found = read(sheet=sheet(arm=ARMS), labels=labels)[0]
    assert (found.features, found.labels) == (["p1", "p2", "p3"], {"p1": "ABL1", "p2": "ABL1"})


def test_labels_beside_the_values_and_of_several_genes():
    beside = VALUES.assign(gene_name=["ABL1", None, "SRC"])
    assert read(beside, sheet(arm=ARMS))[0].labels == {"p1": "ABL1", "p3": "SRC"}
    assert read_labels(given("probe,symbol\np1,DDR1\np1,MIR4640\n", "l.csv")) == {"p1": "DDR1 /// MIR4640"}
    assert read_labels({"p1": " /// ".join(["GENE1"] * 100)})["p1"].endswith("GENE1 /// …")
    with pytest.raises(InputError, match="None of the labels"):
        read(sheet=sheet(arm=ARMS), labels={"q1": "ABL1"})


def test_new_samples_are_read_like_the_stored_ones():
    stored = read(counts(), CLINIC, time="months", event="status")[0].without_values()
    found = read(VALUES, CLINIC, like=stored)[0]
    assert found.outcome == stored.outcome
    assert found.counts


def test_a_wide_frame_is_read_as_a_tall_one():
    tall = pd.DataFrame(np.random.default_rng(0).normal(size=(2500, 6)), columns=SAMPLES).add_prefix(
        "g", axis=0
    )
    wide = tall.T.assign(target=[0, 0, 0, 1, 1, 1])
    assert read(wide, sheet(arm=ARMS))[0].digest() == read(tall, sheet(arm=ARMS))[0].digest()


@pytest.mark.parametrize("matrix", [VALUES, VALUES.T, VALUES.to_csv(), VALUES.T.to_csv()], ids=range(4))
@pytest.mark.parametrize(("limit", "most"), [("SAMPLES", 5), ("FEATURES", 2)])
def test_one_past_a_limit(matrix, limit, most, monkeypatch):
    arms = sheet(arm=ARMS)
    monkeypatch.setattr(limits, limit, most)
    with pytest.raises(LimitError):
        read(matrix, arms)


@pytest.fixture
def adata():
    anndata, sparse = pytest.importorskip("anndata"), pytest.importorskip("scipy.sparse")
    obs = sheet(arm=pd.Categorical(ARMS, ["b", "a"]), age=range(6), sample=pd.Categorical(list("ppqqrr")))
    var = pd.DataFrame({"gene_symbols": pd.Categorical(["ABL1", "ABL1", None])}, VALUES.index)
    for table in (obs, var):
        table.index = table.index.astype(object)
    values = VALUES.T.to_numpy()
    return anndata.AnnData(sparse.csr_matrix(values), obs, var, layers={"doubled": 2 * values})


def test_anndata_and_h5ad(adata, tmp_path):
    adata.write_h5ad(tmp_path / "study.h5ad")
    backed = pytest.importorskip("anndata").read_h5ad(tmp_path / "study.h5ad", backed="r")
    for source in (adata, tmp_path / "study.h5ad", backed):
        found = read(source, class_column="arm")[0]
        assert found.outcome == Classes("arm", ARMS, ["b", "a"])
        assert (found.samples, found.labels) == (SAMPLES, {"p1": "ABL1", "p2": "ABL1"})
        assert found.values.tolist() == VALUES.to_numpy().tolist()
        assert found.sheet.kind("age") == "number"
        assert read(source, outcome="age", layer="doubled")[0].values[0, 0] == 1
        with pytest.raises(InputError, match=r'no layer "counts".\nChoose one of "doubled"'):
            read(source, layer="counts")
    backed.file.close()
    assert read(adata, sheet(other=list("xyxyxy")))[0].outcome.name == "other"
    with pytest.raises(InputError, match="damaged"):
        read(Upload("cut.h5ad", (tmp_path / "study.h5ad").read_bytes()[:3000]))


def test_an_h5ad_that_points_at_another_file_is_refused(adata, tmp_path):
    adata.write_h5ad(tmp_path / "study.h5ad")
    (tmp_path / "other").write_bytes(bytes(144))
    with pytest.importorskip("h5py").File(tmp_path / "study.h5ad", "a") as file:
        file["layers"].create_dataset("outside", (6, 3), "f8", external=str(tmp_path / "other"))
    with pytest.raises(InputError, match="outside itself"):
        read(tmp_path / "study.h5ad", class_column="arm", layer="outside")


def test_a_sparse_matrix_is_refused_before_it_is_expanded(tmp_path):
    anndata, sparse = pytest.importorskip("anndata"), pytest.importorskip("scipy.sparse")
    with pytest.raises(LimitError, match="9,600,000,000 bytes"):
        read(anndata.AnnData(sparse.csr_matrix((60_000, 20_000))))
    frame = VALUES.astype(pd.SparseDtype(float, 0))
    assert read(frame, sheet(arm=ARMS))[0].values.tolist() == VALUES.to_numpy().tolist()
    with pytest.raises(LimitError, match="144 bytes"):
        read(frame, sheet(arm=ARMS), max_bytes=100)
    with pytest.raises(InputError, match="no names"):
        read(sparse.csr_matrix((3, 6)), sheet(arm=ARMS))


def test_a_result_joins_into_var_and_can_be_saved(adata, tmp_path):
    from steadyrank.api.joining import join
    from steadyrank.errors import ConflictError

    result = pd.DataFrame(
        {"feature": ["p3", "p1"], "rank": [1, 2], "selected": True, "higher_in": ["a", None]}
    )
    assert join(adata, result) is adata
    assert adata.var["sr_rank"].tolist() == [2, pd.NA, 1]
    assert list(adata[:, adata.var["sr_selected"]].var_names) == ["p1", "p3"]
    assert join(adata, pd.DataFrame({"sample": ["s2"], "error": [0.5]})).obs["sr_error"]["s2"] == 0.5
    adata.write_h5ad(tmp_path / "joined.h5ad")
    with pytest.raises(ConflictError, match="sr_rank"):
        join(adata, result)
    with pytest.raises(InputError, match="share no feature"):
        join(adata, result.assign(feature=["ABL1", "SRC"]))
