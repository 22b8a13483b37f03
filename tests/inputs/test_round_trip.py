"""Any ranking, saved in any form with its rows shuffled, reads back the same."""

import csv
import gzip
import io
import random
import warnings
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import rdata

from steadyrank.errors import SteadyrankError
from steadyrank.inputs import (
    Reading,
    Upload,
    read_dataset,
    read_modules,
    read_names,
    read_run_errors,
    read_run_samples,
    runs_from_files,
    runs_from_value,
)

AWKWARD = [
    "NA",
    "nan",
    "T",
    "F",
    "007",
    "7157",
    "1E5",
    "TRUE",
    "SET",
    "a,b",
    "a;b",
    "a b",
    'a"b',
    "P#1",
    "é",
    "5'UTR",
]
NAMES = [*AWKWARD, *(f"G{number}" for number in range(40))]


def table_of(scores):
    def layout(runs, rng):
        ((_, order),) = runs.items()
        return pd.DataFrame({"gene": order, **scores(len(order), rng)})

    return layout


def limma(size, rng):
    t = np.linspace(9, 1, size) * rng.choice([-1, 1], size)
    return {"logFC": np.sign(t) * rng.random(size), "t": t, "P.Value": np.linspace(0, 1, size).round(1)}


def long(runs, _):
    rows = [(run, name, place) for run, order in runs.items() for place, name in enumerate(order, 1)]
    return pd.DataFrame(rows, columns=["run", "feature", "rank"])


def in_columns(runs, rng):
    ranks = long(runs, rng).pivot(index="feature", columns="run", values="rank") - rng.integers(2)
    return ranks.reset_index().rename_axis(columns=None)


def in_rows(runs, rng):
    return in_columns(runs, rng).set_index("feature").T.rename_axis(index="run", columns=None).reset_index()


def lists(runs, _):
    return pd.DataFrame(runs).assign(rank=lambda frame: frame.index + 1)


ONE_RUN = {
    "limma": table_of(limma),
    "importance": table_of(lambda size, _: {"importance": np.linspace(2, -3, size) / 7}),
}
LAYOUTS = ONE_RUN | {"long": long, "in columns": in_columns, "in rows": in_rows, "lists": lists}


def as_text(frame, rng):
    separator = rng.choice([",", "\t", ";", " "])
    options = {
        "sep": separator,
        "decimal": "," if separator == ";" else ".",
        "lineterminator": rng.choice(["\n", "\r\n"]),
        "quoting": csv.QUOTE_MINIMAL
        if separator == ";"
        else int(rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_NONNUMERIC])),
    }
    if separator != " " and rng.random() < 0.3:
        text = frame.to_csv(**options)
    elif "rank" not in frame.columns[-1:] and rng.random() < 0.5:
        text = frame.set_index(frame.columns[0]).to_csv(index_label=False, **options)
    else:
        text = frame.to_csv(index=False, **options)
    text = rng.choice(["", "# made today\n", "Results\n\n"]) + text + rng.choice(["", "\n\n"])
    content = text.encode(rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    return gzip.compress(content) if rng.random() < 0.2 else content


def as_workbook(frame, rng):
    file = io.BytesIO()
    frame.to_excel(
        file, index=rng.random() < 0.5, startrow=int(rng.integers(3)), startcol=int(rng.integers(2))
    )
    return file.getvalue()


def as_rds(frame, _):
    file = io.BytesIO()
    plain = frame.reset_index(drop=True).astype(dict.fromkeys(frame.select_dtypes(exclude="number"), object))
    plain.columns = plain.columns.astype(object)
    data = rdata.conversion.convert_python_to_r_data(plain)
    rdata.unparser.unparse_fileobj(file, data)
    return file.getvalue()


CONTAINERS = {
    "text": (as_text, 60),
    "xlsx": (as_workbook, 6),
    "parquet": (lambda frame, _: frame.to_parquet(), 6),
    "rds": (as_rds, 6),
    "frame": (lambda frame, _: frame, 6),
}


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.slow
def test_a_ranking_reads_back_the_same(layout, container):
    save, trials = CONTAINERS[container]
    for seed in range(trials):
        rng = np.random.default_rng([seed, len(layout)])
        names = ["MYC", "KRAS", "EGFR", *rng.choice(NAMES, rng.integers(2, 50), replace=False).tolist()]
        runs = {f"run{n}": rng.permutation(names).tolist() for n in range(1 if layout in ONE_RUN else 3)}
        saved = save(LAYOUTS[layout](runs, rng).sample(frac=1, random_state=rng), rng)
        if container == "frame":
            read = runs_from_value(saved, Reading(run="run0" if layout in ONE_RUN else None))
        else:
            read = runs_from_files([Upload("run0", saved)], Reading())
        assert {run.name: run.features[: run.depth] for run in read} == runs, f"seed {seed}"


def damaged(content, rng):
    for _ in range(rng.randint(1, 4)):
        at = rng.randrange(len(content) + 1)
        bit = rng.choice(
            [b"", b",", b"\n", b'"', b"\t", b";", b" ", b"#", b"NA", b"1", b"\xff", b"\0", b"run,"]
        )
        content = rng.choice(
            [content[:at], content[at:], *[content[:at] + bit + content[at + rng.randrange(9) :]] * 5]
        )
    return content


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.slow
def test_damaged_files_are_read_or_refused_in_words(seed):
    rng = random.Random(seed)
    data = Path(__file__).parents[1] / "data"
    files = sorted(each for each in data.glob("[fp]*/*.*") if each.suffix != ".json")
    samples = [(each.name, each.read_bytes()[: 400 if each.suffix != ".xlsx" else None]) for each in files]
    samples += [
        ("m.gct", b"#1.2\n1\t2\nName\tD\trun1\trun2\na\tb\t1\t2\n"),
        ("c.cls", b"2 2 1\n# a b\n0 1\n"),
    ]
    samples += [("e.csv", b"run,k,error\nr,1,0.5\n"), ("s.csv", b"sample,class\nrun1,a\nrun2,b\n")] * 2
    options = [{}, {}, {"best": "low"}, {"id": "1"}, {"by": "2"}, {"split": "1"}, {"duplicates": "best"}]
    options += [{"layout": each} for each in ("list", "lists", "runs-in-rows", "runs-in-columns")]
    options += [{"header": "no"}, {"header": "yes"}, {"where": "1=a"}]
    readers = [
        *[lambda file: list(runs_from_files([file], Reading(**rng.choice(options))))] * 3,
        lambda file: read_dataset(file, {"run1": "a", "run2": "b", "NA": "a"}),
        lambda file: read_dataset(Upload(*samples[-6]), file),
        *(read_modules, read_names, read_run_samples, read_run_errors),
    ]
    read = 0
    for _ in range(120):
        name, content = rng.choice(samples)
        file = Upload(name, damaged(content, rng))
        for reader in readers:
            with suppress(SteadyrankError), warnings.catch_warnings(action="error"):
                reader(file)
                read += 1
    assert 0 < read < 120 * len(readers)
