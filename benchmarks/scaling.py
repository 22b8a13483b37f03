"""Ten times the runs: 400 and 4,000 runs of 20,000 features, with nothing cached, and `add` on both."""

import itertools
import subprocess
import sys
from collections.abc import Callable

import numpy as np
from starlette.testclient import TestClient

import steadyrank
from benchmarks.common import (
    PROGRAM,
    benchmark,
    fill,
    forget,
    genes,
    orders,
    peak_gigabytes,
    seconds,
    write_limma_tables,
)
from steadyrank.manage.tokens import token_create
from steadyrank.web.app import create_app

FEATURES, SIZES = 20_000, (400, 4_000)


def web_page(project: steadyrank.Project) -> None:
    store = project.client.local_store("serve")
    with TestClient(create_app(store, 10**6)) as browser:
        browser.post(
            "/", data={"token": token_create(store, f"visit-{next(_visits)}")}, follow_redirects=False
        )
        assert "canberra_norm" in browser.get("/experiments/trial").text


_visits = itertools.count()
QUERIES: dict[str, Callable[[steadyrank.Project], object]] = {
    'stability(k="all")': lambda project: project.experiment("trial").stability(k="all"),
    "stability()": lambda project: project.experiment("trial").stability(),
    "consensus()": lambda project: project.experiment("trial").consensus(),
    'consensus(method="rra")': lambda project: project.experiment("trial").consensus(method="rra"),
    "outliers()": lambda project: project.experiment("trial").outliers(),
    "convergence()": lambda project: project.experiment("trial").convergence(),
    "agreement()": lambda project: project.experiment("trial").agreement(),
    "agreement() of signatures": lambda project: project.experiment("signatures").agreement(),
    "compare()": lambda project: project.compare(["trial", "other"]),
    "plot()": lambda project: project.experiment("trial").plot(),
    'plot("distances")': lambda project: project.experiment("trial").plot("distances"),
    "the experiment's web page": web_page,
    "report()": lambda project: project.experiment("trial").report(),
}

with benchmark() as (folder, report):
    stores = [folder / f"{runs}.db" for runs in SIZES]
    projects = [steadyrank.open(store) for store in stores]
    for project, runs in zip(projects, SIZES, strict=True):
        fill(project, "trial", range(runs), FEATURES)
        fill(project, "other", range(runs), FEATURES, seed=1)
        names, signatures = genes(FEATURES), project.experiment("signatures", create=True)
        tops = enumerate(orders(range(runs), FEATURES))
        signatures.add_runs({f"run-{run}": names[order[: 10 + run % 50]].tolist() for run, order in tops})
        signatures.configure(universe=FEATURES)

    for name, query in QUERIES.items():
        query(projects[0])
        few, many = (
            seconds(lambda query=query, project=project: query(project), 3, lambda store=store: forget(store))
            for project, store in zip(projects, stores, strict=True)
        )
        report.at_most(f"{name}, {few:.3f} s and {many:.3f} s", many / few, 13)

    forget(stores[1])
    _, memory = peak_gigabytes("--db", stores[1], "stability", "trial", "--k", "all", "--format", "csv")
    report.at_most("memory of `stability --k all` on 4,000 runs", memory, 2, " GB")

    tables = iter(write_limma_tables(folder, range(SIZES[1], SIZES[1] + 22), FEATURES))
    commands = [
        lambda: [sys.executable, "-c", "import pandas, sqlalchemy"],
        lambda: [PROGRAM, "--db", stores[0], "add", "trial", next(tables)],
        lambda: [PROGRAM, "--db", stores[1], "add", "trial", next(tables)],
    ]
    turns = itertools.islice(itertools.cycle(commands), 33)
    times = [
        seconds(lambda each=each: subprocess.run(each(), check=True, capture_output=True), 1)
        for each in turns
    ]
    imports, few, many = np.median(np.reshape(times, (-1, 3)), axis=0)
    report.at_most(
        f"`add` of one table, {few:.2f} s, against importing pandas and SQLAlchemy, {imports:.2f} s",
        few / imports,
        2,
    )
    report.at_most(f"`add` with 4,000 runs stored, {many:.2f} s, against 400", many / few, 1.05)
