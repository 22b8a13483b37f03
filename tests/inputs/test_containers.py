"""Text as people save it, workbooks, packed files, folders and the size limit."""

import bz2
import datetime
import gzip
import io
import lzma
import tracemalloc
import zipfile

import openpyxl
import pandas as pd
import pytest
from xopen import xopen

from steadyrank import limits, notes
from steadyrank.errors import InputError, LimitError, UsageError
from steadyrank.inputs import Reading, Upload, runs_from_files

CLEAN = "gene,pvalue\na,0.2\nb,0.1\nc,0.3\n"


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", ",\n") + ",,\n",
        CLEAN.replace("b,", '\n  \n# a remark, with "a quote\nb,'),
        "```csv\n" + CLEAN + "```\n",
        "sep=,\n" + CLEAN,
        "Results, by Lab 3\n\n" + CLEAN,
        "Exported,2026-01-05\nRows,3\n" + CLEAN,
        "# note\n" * 200 + CLEAN,
        "# " + CLEAN,
        "#" + CLEAN,
        CLEAN + "Total,0.6\n",
        "gene;pvalue\na;0,2\nb;1,0E-01\nc;0,3",
        "gene pvalue\na 0,2\nb 0,1\nc 0,3",
        "   gene   pvalue\n   a      0.2\n   b      0.1 \n   c      0.3",
        '"pvalue"\n"a" 0.2\n"b" 0.1\n"c" 0.3',
        'gene, pvalue, about\n"a", 0.2, "x, y"\n"b", 0.1, "z"\n"c", 0.3, ""',
        'gene,pvalue,about\na,0.2,"two\nlines"\nb,0.1,x;y\nc,0.3,5" end',
        "baseMean\tpvalue\t\na\t9\t0.2\t\nb\t9\t0.1\t\nc\t9\t0.3\t\n",
        "baseMean,stat,pvalue,\na,9,0.1,0.2\nb,9,0.2,0.1\nc,9,0,0.3\n",
        "b\na\nc",
        "top_genes\nb\n\na\nc",
        "Chosen by the lasso\n\nb\na\nc",
        '"","x"\n"1","b"\n"2","a"\n"3","c"',
        '"x"\n"b"\n"a"\n"c"',
        ",0\n0,b\n1,a\n2,c",
        "1 b\n2 a\n3 c",
        "```\ngene\nb\na\nc\n```\n",
        'gene   pvalue  about\n  a    0.2  "x  y"\n\n  b    0.1  "" \n  c    0.3  z',
    ],
)
def test_text_as_people_save_it(orders, text):
    assert orders(text) == {"run": "b a c"}


@pytest.mark.parametrize(
    "names",
    [
        ["SET", "RANK", "T"],
        ["PAR1", "X", "A"],
        ["gene_1", "gene_2"],
        ["GENE_A", "GENE_B"],
        ["cell cycle", "DNA repair", "p53"],
        ["urea", "serine", "glycine", "1,2-diol", "2,3-diol"],
        ["P1", "P2;P3", "P4"],
        ["7157", "672"],
    ],
)
def test_a_plain_list_keeps_every_line_whole(read, names):
    assert read("\n".join(names))[0].features == names


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["é", "Müller’s ß", "µ€", "×÷¬¦"])
@pytest.mark.parametrize("rows", [0, 2000])
def test_the_encodings_of_excel(read, encoding, name, rows):
    text = "gene\tscore\r\n" + "".join(f"g{at}\t0\r\n" for at in range(rows)) + f"{name}\t1\r\n"
    assert read(text.encode(encoding))[0].features[0] == name


@pytest.mark.parametrize(
    ("text", "features"),
    [
        (CLEAN + ",\nSource: our lab,\n", ["b", "a", "c"]),
        ("t\tpvalue\nOur report\t\t\na\t1\t0.2\nb\t2\t0.1\nc\t0\t1\n", ["b", "a", "c"]),
        ("Overall\nOur report\t\na\t1\nb\t2\n", ["b", "a"]),
        ("Overall\nc\t\na\t1\nb\t2\n", ["b", "a", "c"]),
        ("pathway,pvalue\np53,0.2\ncell cycle,0.1\nDNA repair,\n", ["cell cycle", "p53", "DNA repair"]),
        ('name   t\n  "a  b"   1\n  "c"   2 \n', ["c", "a  b"]),
    ],
)
def test_remarks_are_no_features_and_names_with_no_score_are(read, text, features):
    assert read(text)[0].features == features


@pytest.mark.parametrize(
    ("text", "runs"),
    [
        ("run1,run2,Remarks\na,b,ok\nb,c,ok", {"run1": "a b", "run2": "b c"}),
        ("lasso,svm,why\na,b,by hand\nb,c,", {"lasso": "a b", "svm": "b c"}),
        ("lasso,svm,forest\na,b,x\nb,c,y", {"lasso": "a b", "svm": "b c", "forest": "x y"}),
    ],
)
def test_free_text_beside_lists_is_no_run(orders, text, runs):
    assert orders(text) == runs


def test_too_many_runs(refusal, monkeypatch):
    monkeypatch.setattr(limits, "RUNS", 3)
    rows = [f"{rep},{fold},{name}" for rep in (1, 2) for fold in (1, 2) for name in "ab"]
    assert "line 8: there are more than 3 runs" in refusal("\n".join(["rep,fold,feature", *rows]))
    assert "more than 3 runs" in refusal("r1,r2,r3,r4\na,b,c,d")


def test_too_many_runs_are_refused_before_any_is_read(refusal, monkeypatch):
    monkeypatch.setattr(limits, "RUNS", 3)
    with pytest.raises(LimitError, match="more than 3 runs"):
        next(runs_from_files([Upload(f"{at}.csv", b"") for at in range(4)], Reading()))
    assert "more than 3 runs" in refusal("gene,run1,run2,run3,run4\na,x,1,1,1\nb,2,2,2,2")
    assert "more than 3 runs" in refusal("gene,lasso,svm,ridge,forest\na,1,1,1,1\nb,2,2,2,2")
    with pytest.raises(LimitError, match=r"up to 1\.csv"):
        list(runs_from_files([Upload(f"{at}.csv", b"r1,r2\na,b") for at in range(2)], Reading()))


def test_progress_speaks_of_files_only_where_there_are_some(monkeypatch, caplog):
    monkeypatch.setattr(notes, "QUIET_SECONDS", 0)
    names([Upload(f"{at}.csv", CLEAN.encode()) for at in range(2)])
    assert caplog.messages == ["Reading runs: 1 of 2"]


def test_a_file_is_unpacked_by_its_content_and_not_its_name(tmp_path):
    (tmp_path / "plain.csv.gz").write_text(CLEAN)
    (tmp_path / "packed.csv").write_bytes(gzip.compress(CLEAN.encode()))
    with xopen(tmp_path / "small.csv.zst", "w", threads=0) as file:
        file.write(CLEAN)
    assert names([tmp_path]) == ["packed", "plain", "small"]


def test_accents_are_composed(read):
    assert read("e\u0301\n遺伝子\n")[0].features == ["é", "遺伝子"]


@pytest.mark.parametrize(
    ("content", "says"),
    [
        ("", "is empty"),
        ('gene,pvalue,about\na,0.1,"open\nb,0.2,x\n', "line 2: a quote is never closed"),
        ('gene,pvalue,about\na,0.1,x\nb,0.2,"cut', "line 3: a quote is never closed"),
        ("gene,pvalue\na,0.1\nb,c,0.2\nd,0.3\n", 'line 3: the row of "b" has 3 fields'),
        ('gene,pvalue,about\na,0.1,"x\ny"\n\nb,high,z\nc,0.2,z', 'line 5: "high"'),
        ("gene,pvalue\na,0.1\n# b\n\n \nc,0.2\nd,high\n# end\n", 'line 7: "high"'),
        ("TP53,MYC,KRAS\n", "a header, but no row"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "cut short"),
        (b"PK\3\4 and no more", "damaged workbook"),
        (b"PAR1\x15\x04", "damaged Parquet"),
        (b"X\n\0\0\0\3\0", "is damaged"),
        (b"\xd0\xcf\x11\xe0", ".xls"),
        (b"RDX3\nX\n", "saveRDS"),
        (b"<!DOCTYPE html><p>Not found", "a document"),
        (b'{"genes": []}', "JSON"),
        (bytes(range(256)), "is not text"),
    ],
)
def test_damaged_and_foreign_files(refusal, content, says):
    assert says in refusal(content)


def workbook(**sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


def test_workbooks(orders, refusal):
    one, two = [["gene", "t"], [7157, 1], ["NA", -2]], [[], [None, "gene", "t"], [None, "x", 1], [None, "y"]]
    about = [["Made for the paper"], ["See the methods"]]
    assert orders(workbook(about=about, one=one, blank=[])) == {"run": "NA 7157"}
    assert '"one" and "two"' in refusal(workbook(one=one, two=two))
    assert orders(workbook(one=one, two=two), sheet="two") == {"run": "x"}
    assert orders(workbook(one=one, about=about, two=two), sheet="*") == {"one": "NA 7157", "two": "x"}
    assert 'no sheet "three"' in refusal(workbook(one=one), sheet="three")
    assert "row 4: a spreadsheet" in refusal(workbook(one=[*one, [datetime.datetime(2024, 3, 1), 3]]))


def zipped(content):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", content)
    return file.getvalue()


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lzma.compress])
def test_packed_files(read, refusal, pack):
    (run,) = read(pack(CLEAN.encode()), "run.1.CSV.gz")
    assert (run.name, run.features) == ("run.1", ["b", "a", "c"])
    assert "unpacks to more than the limit of 999 bytes" in refusal(pack(b"a\n" * 500), max_bytes=999)


def test_what_unpacks_past_the_limit_is_refused_without_being_held(read):
    bomb = gzip.compress(b"a" * 1_000_000) * 400
    tracemalloc.start()
    with pytest.raises(LimitError, match="--max-bytes"):
        read(bomb, max_bytes=300_000_000)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 50_000_000


def test_a_large_packed_file_within_the_limit_is_read_whole(orders):
    padding = gzip.compress(b"#" + b"x" * 100_000 + b"\n") * 400
    assert orders(padding + gzip.compress(CLEAN.encode())) == {"run": "b a c"}


def test_the_limit_holds_for_every_container(refusal, tmp_path):
    repeated = pd.DataFrame({"gene": ["g" * 400] * 1000}).to_parquet()
    for content in (zipped(b" " * 200_000), repeated):
        assert "unpacks to more" in refusal(content, max_bytes=100_000)
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(limits.FILE_BYTES + 1)
    with pytest.raises(LimitError, match="4,000,000,000 bytes"):
        list(runs_from_files([tmp_path / "huge.csv"], Reading()))


def test_no_option_raises_the_limit_of_an_upload():
    upload = Upload("run.gz", gzip.compress(b"a\n" * 500), max_bytes=999)
    with pytest.raises(LimitError, match="serve --max-bytes 999"):
        list(runs_from_files([upload], Reading(max_bytes=10_000)))


def test_too_many_features(refusal, monkeypatch):
    monkeypatch.setattr(limits, "FEATURES", 2)
    assert "run.csv, line 4: there are more than 2 features" in refusal(CLEAN)
    assert "line 1: there are more than 2 columns" in refusal("run,a,b,c\nr,1,2,3")


def names(sources, **options):
    return [run.name for run in runs_from_files(sources, Reading(**options))]


def test_standard_input(monkeypatch):
    def piped(**options):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(CLEAN.encode()))))
        return names(["-"], **options)

    assert piped(run="r") == ["r"]
    with pytest.raises(UsageError, match="run=NAME"):
        piped()
    with pytest.raises(LimitError):
        piped(run="r", max_bytes=10)


def test_folders_and_run_names(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "job" / "logs").mkdir(parents=True)
    for name in ("r10.csv", "r2.csv", "alpha0.5", ".DS_Store", "~$r2.xlsx", "r2.csv~"):
        (tmp_path / "job" / name).write_text(CLEAN)
    assert names(["job"]) == ["alpha0.5", "r2", "r10"]
    assert names(["job/r2.csv"], name_from="folder") == ["job"]
    assert names(["job/r2.csv"], name_from="path") == ["job/r2"]
    assert names([Upload("a/ranks.csv", b"r1,r2\nx,y\n")], name_from="folder") == ["a/r1", "a/r2"]
    with pytest.raises(UsageError, match="3 files"):
        names(["job"], run="r")
    for source, says in (
        ("job/logs", "no files"),
        ("gone.csv", "gone.csv cannot be read"),
        ("", "file name"),
    ):
        with pytest.raises(InputError, match=says):
            names([source])


def test_files_are_read_one_at_a_time():
    runs = runs_from_files([Upload("good.csv", CLEAN.encode()), Upload("bad.csv", b"")], Reading())
    assert next(runs).name == "good"
    with pytest.raises(InputError, match=r"bad\.csv"):
        next(runs)


def test_tables_read_together_are_read_as_each_is_alone(tmp_path):
    tables = [CLEAN, "gene,pvalue\nc,0.1\na,0.2\nb,0.3\n", CLEAN.replace("c,", "`d`,"), "b\n`d`\na\n"]
    for number, table in enumerate([*tables, "b\na\nb\n", ""]):
        (tmp_path / f"{number}.csv").write_text(table)
    runs = runs_from_files([tmp_path], Reading())
    assert ["".join(next(runs).features) for _ in tables] == ["bac", "cab", "bad", "bda"]
    with pytest.raises(InputError, match=r'4\.csv, lines 1 and 3: feature "b" appears twice'):
        next(runs)
