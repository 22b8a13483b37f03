"""Matrices and sample sheets in the layouts that archives and programs publish them in."""

import io
import re
import shlex
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from steadyrank import limits
from steadyrank.errors import InputError, LimitError
from steadyrank.inputs import DatasetReading, Upload, read_dataset
from steadyrank.model.outcome import Survival
from tests.inputs.test_studies import read, tabbed

SAMPLES = [f"s{number}" for number in range(1, 9)]
GENES = [f"G{number}" for number in range(30)]
ARMS = list("abababab")
SHEET = pd.DataFrame({"arm": ARMS}, pd.Index(SAMPLES, name="sample"))
_random = np.random.default_rng(5)
LOGGED = pd.DataFrame(_random.normal(8, 1, (30, 8)).round(3), pd.Index(GENES, name="gene"), SAMPLES)
COUNTS = pd.DataFrame(_random.negative_binomial(1, 0.1, (30, 8)), LOGGED.index, SAMPLES)
PATIENTS = [f"TCGA-AB-{number:04}" for number in range(8)]
AGES = [61, 45, 70, 38, 52, 66, 49, 57]
_FIELDS = {"class": "class_column"}


def assert_holds(found, expected):
    assert (found.features, found.samples) == (list(expected.index), list(expected.columns))
    np.testing.assert_array_equal(found.values, expected.to_numpy(float))


def hinted(matrix, sheet, says, **reading):
    """Each reading that the refusal offers, by its options."""
    with pytest.raises(InputError, match=says) as refused:
        read(matrix, sheet, **reading)
    offered = re.findall(r"--(\w+) ('[^']+'|\"[^\"]+\"|[\w,]*\w)", str(refused.value).partition("\n")[2])
    return {
        f"{name} {value}": read(matrix, sheet, **reading | {_FIELDS.get(name, name): shlex.split(value)[0]})[
            0
        ]
        for name, value in offered
    }


def workbook(**sheets):
    with pd.ExcelWriter(content := io.BytesIO()) as writer:
        for name, table in sheets.items():
            table.to_excel(writer, sheet_name=name)
    return Upload("study.xlsx", content.getvalue())


@pytest.mark.parametrize(
    "order",
    [
        ["Idx", "sample", "Class", "Batch", "Age", *GENES],
        ["sample", "Idx", "Batch", "Age", *GENES, "Class"],
        ["sample", *GENES, "Class", "Age", "Batch", "Idx"],
    ],
)
@pytest.mark.parametrize("values", [LOGGED, COUNTS])
def test_what_describes_the_samples_is_no_feature(order, values):
    table = values.T.assign(sample=SAMPLES, Idx=range(1, 9), Class=ARMS, Batch=[1, 1, 2, 2] * 2, Age=AGES)
    found, said = read(table[order].to_csv(index=False))
    assert_holds(found, values)
    assert set(found.sheet) == {"Idx", "Batch", "Age"}
    assert '"Age"' in said


@pytest.mark.parametrize("in_rows", [True, False])
def test_a_descriptor_of_any_name_is_told_by_its_place_and_its_values(in_rows):
    about = pd.DataFrame({"Class": ARMS, "pack_years": AGES, "Creatinine": np.divide(AGES, 50)}, SAMPLES)
    table = pd.concat([about, LOGGED.T], axis=1)
    assert_holds(read((table if in_rows else table.T).to_csv())[0], LOGGED)


@pytest.mark.parametrize(
    "gap", ["[Not Available]", "[Not Applicable]", "[Unknown]", "[Discrepancy]", "not reported", "'--"]
)
def test_an_archives_word_for_no_value_is_no_class(gap):
    found, said = read(
        LOGGED, SHEET.assign(arm=[gap, *ARMS[1:]], age=[*AGES[1:], gap]).to_csv(), class_column="arm"
    )
    assert (list(found.outcome.filled.texts()), found.sheet.kind("age")) == (ARMS[1:], "number")
    assert "is read as no value" in said


@pytest.mark.parametrize("gap", ["", "[Not Applicable]"])
def test_the_living_are_not_dropped_for_want_of_a_day_of_death(gap):
    dead = np.array(ARMS) == "a"
    clinic = SHEET.assign(
        status=np.where(dead, "Dead", "Alive"),
        age=AGES,
        days_to_death=np.where(dead, np.arange(100, 108), gap),
        days_to_last_followup=[gap, 901, 50, 903, gap, 905, gap, 907],
    )
    (found,) = hinted(
        LOGGED, clinic.to_csv(), "4 of the 4 censored", time="days_to_death", event="status"
    ).values()
    assert isinstance(found.outcome, Survival)
    times, events = found.outcome.columns().values()
    assert (times.tolist(), list(map(bool, events))) == (
        [100, 901, 102, 903, 104, 905, 106, 907],
        dead.tolist(),
    )


def series_matrix(*lines, table=LOGGED):
    head = tabbed(["!Series_title", "A study"], ["!Sample_geo_accession", *table.columns], *lines)
    body = table.rename_axis("ID_REF").to_csv(sep="\t")
    return f"{head}!series_matrix_table_begin\n{body}!series_matrix_table_end\n"


def test_a_second_channel_and_a_repeated_key_overwrite_nothing():
    found = read(
        series_matrix(
            ["!Sample_characteristics_ch1", *(f"arm: {arm}" for arm in ARMS)],
            ["!Sample_characteristics_ch1", *["drug: x"] * 8],
            ["!Sample_characteristics_ch1", *["drug: y"] * 8],
            ["!Sample_characteristics_ch2", *(f"arm: {arm}" for arm in ARMS[::-1])],
        ),
        class_column="arm",
    )[0]
    assert found.classes == ARMS
    assert [found.sheet[name][0] for name in ("arm_ch2", "drug", "drug.1")] == ["b", "x", "y"]


def test_a_series_matrix_describes_the_samples_of_a_file_of_counts():
    empty = pd.DataFrame(columns=[f"GSM{number}" for number in range(8)])
    lines = ["!Sample_title", *SAMPLES], ["!Sample_characteristics_ch1", *(f"arm: {arm}" for arm in ARMS)]
    found = read(COUNTS.to_csv(), described := series_matrix(*lines, table=empty), class_column="arm")[0]
    assert_holds(found, COUNTS)
    assert found.classes == ARMS
    with pytest.raises(InputError, match=r"holds no values.\nGive the series' file of counts"):
        read(described)


def test_blanks_among_counts_that_have_no_zero_are_zeros():
    offered = hinted(COUNTS.replace(0, np.nan).to_csv(float_format="%d"), SHEET, "whole numbers")
    assert_holds(offered["values counts"], COUNTS)
    assert offered["values intensities"].kind == "intensities"


def test_one_missing_count_costs_its_feature_alone():
    holed = COUNTS.astype(object)
    holed.loc["G3", "s2"] = "NA"
    assert_holds(hinted(holed.to_csv(), SHEET, "1 cell is empty")["values counts"], COUNTS.drop("G3"))


def test_cbioportals_clinical_file_joins_barcodes_by_their_patient():
    head = ["#Patient Identifier", "Arm"], ["#Identifier", "The arm"], ["#STRING", "STRING"], ["#1", "1"]
    clinic = tabbed(*head, ["PATIENT_ID", "ARM"], *zip(PATIENTS[::-1], ARMS[::-1], strict=True))
    for separator in "-.":
        matrix = LOGGED.set_axis([f"{each}-01A-11R".replace("-", separator) for each in PATIENTS], axis=1)
        found = read(matrix.to_csv(), clinic, class_column="ARM")[0]
        assert_holds(found, matrix)
        assert (found.classes, list(found.sheet["patient"])) == (ARMS, PATIENTS)


def test_normal_tissue_does_not_pass_for_its_patients_tumour(project):
    matrix = pd.concat([LOGGED, LOGGED.iloc[::-1, :2].set_axis(GENES)], axis=1)
    matrix.columns = [f"{each}-01A" for each in PATIENTS] + [f"{each}-11A" for each in PATIENTS[:2]]
    clinic = pd.DataFrame({"bcr_patient_barcode": PATIENTS, "arm": ARMS})
    project.add_dataset("tcga", matrix, clinic, class_column="arm")
    with pytest.raises(InputError, match="normal tissue") as refused:
        project.study("tcga", runs=2, permutations=9, jobs=1)
    where = re.findall(r"\w+!=\w+", str(refused.value))
    project.study("tcga", runs=2, permutations=9, where=where, jobs=1)
    assert len(project.experiment("tcga").samples()) == 8


def test_names_that_differ_only_in_case_are_joined_unless_two_would_do():
    assert read(LOGGED, SHEET.rename(str.upper).iloc[::-1])[0].classes == ARMS
    twins = LOGGED.set_axis([*SAMPLES[:6], "xy", "XY"], axis=1)
    found = read(twins, SHEET.set_axis([*map(str.upper, SAMPLES[:6]), "XY", "xy"]))[0]
    assert found.classes == [*ARMS[:6], "b", "a"]


def quantities(*patterns):
    """A block of columns for each pattern, of which the last holds the intensities."""
    blocks = [COUNTS + at for at in range(len(patterns) - 1)] + [(2**LOGGED * 1000).round()]
    named = [block.rename(columns=pattern.format) for block, pattern in zip(blocks, patterns, strict=True)]
    return pd.concat(named, axis=1), blocks[-1]


def test_maxquants_protein_groups():
    table, expected = quantities("Peptides {}", "Intensity {}", "iBAQ {}", "LFQ intensity {}")
    marks = {"Reverse": ["+"] + [""] * 29, "Potential contaminant": ["", "+"] + [""] * 28}
    table = table.assign(Intensity=7, Score=3.5, **marks, id=range(30)).rename_axis("Protein IDs")
    table = table.rename({"G29": "CON__P02769"})
    table.insert(0, "Gene names", [f"N{each}" for each in GENES])
    found, said = read(table.to_csv(sep="\t"), SHEET)
    assert_holds(found, expected[2:-1])
    assert (found.kind, found.labels["G2"]) == ("intensities", "NG2")
    assert "left out 3 rows that the search marked" in said
    assert "Left out" not in said


def test_fragpipes_combined_proteins():
    table, expected = quantities("{} Spectral Count", "{} Intensity", "{} MaxLFQ Intensity")
    table.insert(0, "Protein Length", range(300, 330))
    assert_holds(read(table.rename_axis("Protein").to_csv(sep="\t"), SHEET)[0], expected)


def test_quantities_of_which_none_is_meant_for_comparing_are_asked_about():
    table, expected = quantities("Unique peptides {}", "Abundance {}")
    (offered,) = hinted(table.to_csv(), SHEET, "each sample has a column of", values="intensities").values()
    assert_holds(offered, expected)


def olink():
    long = LOGGED.reset_index().melt("gene", var_name="SampleID", value_name="NPX")
    return long.assign(
        Index=long.SampleID.map(SAMPLES.index),
        OlinkID=long.gene,
        Assay="N" + long.gene,
        Panel="Inflammation",
        LOD=long.gene.map(GENES.index) / 10,
        Treatment=long.SampleID.map(SHEET.arm),
    )[["SampleID", "Index", "OlinkID", "Assay", "Panel", "LOD", "NPX", "Treatment"]]


@pytest.mark.parametrize("separator", ",;")
def test_olinks_long_table_with_its_own_outcome_or_a_sheet(separator):
    assert_holds(read(olink().to_csv(index=False, sep=separator), class_column="Treatment")[0], LOGGED)
    control = olink()[:30].assign(SampleID="CONTROL")
    found = read(pd.concat([olink(), control, control]).to_csv(index=False, sep=separator), SHEET)[0]
    assert_holds(found, LOGGED)
    assert found.labels["G1"] == "NG1"


def test_a_long_table_with_two_values_in_a_cell_asks():
    table = pd.concat([olink(), olink()[:1].assign(NPX=LOGGED.iloc[0, 0] + 2)]).to_csv(index=False)
    found = hinted(table, SHEET, '"s1" has several values of "G0"')["duplicates mean"]
    assert found.values[0, 0] == pytest.approx(LOGGED.iloc[0, 0] + 1)


LINEAGES = [f"k__Bacteria; p__Firmicutes; c__C{number}; o__; f__; g__; s__; x; y; z" for number in range(30)]


def test_an_otu_tables_lineage_is_a_label():
    table = COUNTS.astype(float).assign(taxonomy=LINEAGES).rename_axis("#OTU ID")
    sheet = tabbed(["#SampleID", "arm"], ["#q2:types", "categorical"], *zip(SAMPLES, ARMS, strict=True))
    found = read("# Constructed from biom file\n" + table.to_csv(sep="\t"), sheet)[0]
    assert_holds(found, COUNTS)
    assert (found.labels["G0"], found.classes) == (LINEAGES[0], ARMS)


def test_semicolons_in_lineages_part_no_columns():
    table = COUNTS.set_axis(LINEAGES)
    assert_holds(read(table.to_csv(), SHEET)[0], table)
    assert_holds(read(table.T.to_csv(), SHEET)[0], table)


def test_samples_in_rows_among_several_columns_of_text():
    table = LOGGED.T.reset_index(names="id")
    table.insert(0, "site", list("xxyyxxyy"))
    table.insert(0, "operator", "someone")
    assert_holds(read(table.to_csv(index=False), SHEET)[0], LOGGED)


def test_mothurs_count_of_otus_and_a_second_header_are_no_features():
    about = pd.DataFrame({"label": 0.03, "Group": SAMPLES, "numOtus": 30}, SAMPLES)
    assert_holds(read(pd.concat([about, COUNTS.T], axis=1).to_csv(index=False), SHEET)[0], COUNTS)
    units = pd.DataFrame("normalized_count", ["gene_id"], SAMPLES)
    assert_holds(read(pd.concat([units, LOGGED]).to_csv(), SHEET)[0], LOGGED)


def test_a_table_with_no_names_is_numbered():
    found, said = read(LOGGED.to_csv(index=False), SHEET)
    assert_holds(found, LOGGED.set_axis([str(row) for row in range(1, 31)]))
    assert "numbered from 1" in said
    found = read(LOGGED.T.assign(label=ARMS).to_csv(index=False))[0]
    assert_holds(found, LOGGED.set_axis(list("12345678"), axis=1))


def test_every_way_out_of_repeated_symbols_works():
    table = COUNTS.set_axis(pd.Index(["G1", *GENES[1:]], name="Hugo_Symbol"))
    table.insert(0, "Entrez_Gene_Id", range(1000, 1090, 3))
    offered = hinted(table.to_csv(), SHEET, 'feature "G1" appears twice')
    assert offered["id Entrez_Gene_Id"].features[:2] == ["1000", "1003"]
    assert offered["duplicates sum"].values[0].tolist() == COUNTS[:2].sum().tolist()
    assert offered["duplicates mean"].values[0].tolist() == COUNTS[:2].mean().tolist()
    kept = offered["duplicates keep"]
    assert (kept.features[:3], kept.labels["G1.2"]) == (["G1.1", "G1.2", "G2"], "G1")


def test_a_sheet_with_a_row_for_each_lane():
    lanes = pd.concat([SHEET.assign(lane=lane, fastq=SHEET.index + lane, age=AGES) for lane in ("L1", "L2")])
    found, said = read(LOGGED, lanes.to_csv(), class_column="arm")
    assert (found.classes, list(found.sheet)) == (ARMS, ["age"])
    assert "its 16 rows are of 8 samples" in said
    lanes.iloc[0, 0] = "b"
    with pytest.raises(InputError, match='They differ in "arm"'):
        read(LOGGED, lanes.to_csv(), class_column="arm")


def test_a_workbook_holds_the_matrix_and_the_sheet():
    both = workbook(about=SHEET, values=LOGGED)
    for sheet in (None, both, workbook(legend=pd.DataFrame({"meaning": ["the arm"]}, ["arm"]), about=SHEET)):
        found = read(both, sheet)[0]
        assert_holds(found, LOGGED)
        assert found.classes == ARMS
    rivals = workbook(counts=COUNTS, logged=LOGGED)
    with pytest.raises(InputError, match=r"any of the sheets.*\n.*--sheet counts"):
        read(rivals, SHEET)
    assert_holds(read_dataset(rivals, SHEET, DatasetReading(sheet="logged")), LOGGED)


def test_too_many_columns_are_refused_before_any_is_read():
    row = ",".join(["1"] * (limits.FEATURES + 1))
    with pytest.raises(LimitError, match="more than 2,000,000 columns"):
        read(f"{row}\n{row}\n", SHEET)


@pytest.fixture
def adata():
    anndata = pytest.importorskip("anndata")
    obs, var = (
        SHEET.set_axis(pd.Index(SAMPLES, dtype=object)),
        pd.DataFrame(index=pd.Index(GENES, dtype=object)),
    )
    whole = anndata.AnnData(COUNTS.T.to_numpy(float), obs.astype("category"), var)
    whole.obs["arm"] = whole.obs.arm.cat.set_categories(pd.Index(["a", "b"], dtype=object))
    some = whole[:, :25].copy()
    some.X, some.raw = LOGGED.T.to_numpy()[:, :25], whole
    return some


def test_raw_values_have_their_own_features(adata, tmp_path):
    adata.write_h5ad(tmp_path / "study.h5ad")
    for source in (adata, tmp_path / "study.h5ad"):
        found, said = read(source)
        assert_holds(found, LOGGED[:25])
        assert '--layer takes ".raw"' in said
        assert_holds(read(source, layer=".raw")[0], COUNTS)


def test_an_h5ad_that_a_plugin_compressed(adata, tmp_path):
    adata.write_h5ad(tmp_path / "study.h5ad", compression=pytest.importorskip("hdf5plugin").FILTERS["zstd"])
    # A new process has not yet imported the plugin, as this one has.
    code = "import sys, steadyrank.inputs as inputs; print(inputs.read_dataset(sys.argv[1]).values[0, 0])"
    assert (
        float(subprocess.check_output([sys.executable, "-c", code, tmp_path / "study.h5ad"]))
        == LOGGED.iloc[0, 0]
    )


def test_an_h5ad_in_the_first_layout(tmp_path):
    with pytest.importorskip("h5py").File(tmp_path / "old.h5ad", "w") as file:
        file["X"] = LOGGED.T.to_numpy()
        file["obs"] = np.array(list(zip(SAMPLES, [0, 1] * 4, strict=True)), [("index", "S2"), ("arm", "i1")])
        file["var"] = np.array([(gene,) for gene in GENES], [("index", "S3")])
        file["uns/arm_categories"] = np.array(["a", "b"], "S1")
    found = read(tmp_path / "old.h5ad")[0]
    assert_holds(found, LOGGED)
    assert found.classes == ARMS


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_zarr_and_lazy_values_say_what_to_do(adata, tmp_path):
    adata.write_zarr(tmp_path / "study.zarr")
    with pytest.raises(InputError, match=r"Zarr folder.*\nGive anndata.read_zarr"):
        read(tmp_path / "study.zarr")
    assert_holds(read(pytest.importorskip("anndata").read_zarr(tmp_path / "study.zarr"))[0], LOGGED[:25])
    sparse = pytest.importorskip("scipy.sparse").csr_matrix
    adata.X = pytest.importorskip("dask.array").from_array(adata.X).map_blocks(sparse, meta=sparse((0, 0)))
    with pytest.raises(InputError, match=r"is lazy.*\nGive adata.to_memory\(\)"):
        read(adata)
    assert_holds(read(adata.to_memory())[0], LOGGED[:25])
