"""Input just past each stated limit is refused in words, under a cap on time and memory."""

import gzip
import os
from functools import partial
from pathlib import Path

import pytest

import steadyrank
from steadyrank import limits
from steadyrank.operations.options import MOST_KS
from steadyrank.queries.power import MOST_SIMULATED
from steadyrank.web import bodies
from tests.support.processes import Command, cap

RUNS, FEATURES, SAMPLES = limits.RUNS + 1, limits.FEATURES + 1, limits.SAMPLES + 1
CORRELATED = 100_001
LONG_NAME, LONG_TEXT = "n" * (limits.NAME_LENGTH + 1), "t" * (limits.TEXT_LENGTH + 1)


def each(pattern, count, separator=""):
    return separator.join(pattern.replace("#", str(number)) for number in range(count))


def file(text, name="input.csv"):
    Path(name).write_text(text)
    return name


def folder_of_runs():
    Path("runs").mkdir()
    for number in range(RUNS):
        if number % 50_000 == 0:  # A file may have only so many links.
            first = file("A\nB\n", f"{number}.txt")
        os.link(first, f"runs/{number}.txt")
    return "runs"


def sparse_file():
    os.truncate(file("gene,t\n"), limits.FILE_BYTES + 1)
    return "input.csv"


def packed_file():
    member = gzip.compress(b"gene\n" * 2_000_000)
    Path("input.gz").write_bytes(member * (limits.FILE_BYTES // 10_000_000 + 1))
    return "input.gz"


def data_set(features, samples):
    matrix = "gene" + each(",s#", samples) + "\n" + each("g#" + ",1.5" * samples + "\n", features)
    sheet = "sample,class\n" + "".join(f"s{number},{'ab'[number % 2]}\n" for number in range(samples))
    return ["dataset", "add", "d", file(matrix), "--samples", file(sheet, "sheet.csv"), "--class", "class"]


def correlated():
    assert Command(*data_set(CORRELATED, 4)).wait()[0] == 0
    return ["modules", "correlate", "m", "--dataset", "d"]


def pairs_of_runs():
    steadyrank.open().experiment("e", create=True).add_runs({f"r{n}": ["A", "B"] for n in range(10_001)})
    return ["distances", "e"]


def stored(*words):
    steadyrank.open().experiment("e", create=True).add_runs({"a": ["A", "B"], "b": ["B", "A"]})
    return list(words)


CASES = {
    "runs as files": (limits.RUNS, lambda: ["add", "e", folder_of_runs()]),
    "runs in a long table": (
        limits.RUNS,
        lambda: ["add", "e", file("run,gene,t\n" + each("r#,A,1\n", RUNS))],
    ),
    "runs as columns": (
        limits.RUNS,
        lambda: [
            "add",
            "e",
            file(f"gene{each(',r#', RUNS)}\nA{',1' * RUNS}\nB{',2' * RUNS}\n"),
            "--best=low",
        ],
    ),
    "runs to resample": (
        limits.RUNS,
        lambda: stored("resample", "e", "--dataset", "d", "--ranker", "t", "--runs", RUNS),
    ),
    "features in a list": (limits.FEATURES, lambda: ["add", "e", file(each("g#\n", FEATURES))]),
    "features in a table": (
        limits.FEATURES,
        lambda: ["add", "e", file("gene,t\n" + each("g#,#\n", FEATURES))],
    ),
    "features of a universe": (
        limits.FEATURES,
        lambda: stored("configure", "e", "--universe", file(each("g#\n", FEATURES))),
    ),
    "features of a data set": (limits.FEATURES, lambda: data_set(FEATURES, 4)),
    "features of a module set": (
        limits.FEATURES,
        lambda: ["modules", "add", "m", file("module,feature\n" + each("m,g#\n", FEATURES))],
    ),
    "features to correlate": (CORRELATED - 1, correlated),
    "samples": (limits.SAMPLES, lambda: data_set(2, SAMPLES)),
    "a feature's name": (limits.NAME_LENGTH, lambda: ["add", "e", file(f"A\n{LONG_NAME}\n")]),
    "an experiment's name": (limits.NAME_LENGTH, lambda: ["add", LONG_NAME, file("A\nB\n")]),
    "a description": (limits.TEXT_LENGTH, lambda: stored("configure", "e", "--description", LONG_TEXT)),
    "a metadata value": (
        limits.TEXT_LENGTH,
        lambda: ["add", "e", file("A\nB\n"), "--meta", f"a={LONG_TEXT}"],
    ),
    "bytes": (limits.FILE_BYTES, lambda: ["add", "e", sparse_file()]),
    "bytes unpacked": (limits.FILE_BYTES, lambda: ["add", "e", packed_file()]),
    "rows": (limits.ROWS, pairs_of_runs),
    "samples to simulate": (
        MOST_SIMULATED,
        lambda: ["power", "--samples", "49999,50000", "--effect", each("#", 6, ",")],
    ),
    "values of k": (MOST_KS, lambda: stored("stability", "e", "--k", each("1#", MOST_KS + 1, ","))),
}


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_what_is_just_past_a_limit_is_refused(case):
    limit, words = CASES[case]
    code, said = Command(*words(), before=partial(cap, 30, 3000)).wait()
    assert code in (1, 2), said
    assert f"{limit:,}" in said


def test_too_many_runs_in_memory_are_refused_before_any_is_read(memory):
    with pytest.raises(steadyrank.LimitError, match="100,000"):
        memory.experiment("e", create=True).add_runs(dict.fromkeys(map(str, range(RUNS)), ("A", "A")))


@pytest.mark.parametrize(
    ("request_with", "limit"),
    [
        ({"files": [("file", (f"{n}.txt", b"A\n")) for n in range(bodies.MOST_FILES + 1)]}, "500"),
        ({"data": {"meta": ["a=1"] * (bodies.MOST_FIELDS + 1)}}, "2,000"),
        ({"json": {"run": "r" * bodies.OPTION_BYTES}}, "10,000,000"),
    ],
)
def test_what_is_just_past_a_limit_of_the_service_is_refused(served, request_with, limit):
    with served.http() as http:
        answer = http.post("/api/experiments/e/add", **request_with)
    assert answer.is_client_error
    assert limit in answer.json()["message"]
