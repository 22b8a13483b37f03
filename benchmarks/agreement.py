"""How agreement, the plots, the report and the pages grow from 400 to 4,000 runs. Wanted: at most 13×.

Each time is CPU time on one thread, for a first query of a SQLite store: nothing derived is kept yet.
"""

import os
import shutil
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import cast

import numpy as np
from starlette.datastructures import QueryParams

import steadyrank
from steadyrank import Experiment, notes
from steadyrank.api.backend import Local
from steadyrank.measures.agreement import MEASURES
from steadyrank.web.pages import views
from steadyrank.web.pages.links import Links

FEATURES, DEPTH = 20_000, 500
SIZES = (20, 400, 4000)  # The first only warms up.
LINEAR = [name for name in MEASURES if name != "jaccard"]
QUERIES: list[tuple[str, str, Callable[[Experiment], object]]] = [
    ("agreement of signatures", "signatures", lambda each: each.agreement()),
    ("  without jaccard", "signatures", lambda each: each.agreement(measure=LINEAR)),
    ("agreement at k = 50", "ranked", lambda each: each.agreement()),
    ("agreement at k = 500", "ranked", lambda each: each.agreement(k=DEPTH)),
    ("  without jaccard", "ranked", lambda each: each.agreement(k=DEPTH, measure=LINEAR)),
    ("  jaccard alone (pairwise)", "ranked", lambda each: each.agreement(k=DEPTH, measure="jaccard")),
    ("plot: stability", "ranked", lambda each: each.plot(format="svg")),
    ("plot: distances (thinned)", "ranked", lambda each: each.plot("distances", format="svg")),
    ("report", "ranked", lambda each: each.report()),
    ("the experiment's web page", "ranked", lambda each: page(each)),
]


def page(experiment: Experiment) -> object:
    store = cast("Local", experiment.backend).store
    return views.experiment(views.Visit(store, experiment.name, QueryParams(), Links("./")))


def fill(path: Path, runs: int) -> None:
    """Top lists of 500 and signatures of 10 to 60, from the 3,000 features that ever get so high."""
    rng = np.random.default_rng(0)
    names = np.array([f"g{number}" for number in range(3000)])
    strength = np.log(np.arange(1, len(names) + 1))
    orders = [names[np.argsort(strength + rng.normal(0, 0.7, len(names)))[:DEPTH]] for _ in range(runs)]
    with steadyrank.open(path) as project:
        for name, lengths in (("ranked", [DEPTH] * runs), ("signatures", rng.integers(10, 61, runs))):
            experiment = project.experiment(name, create=True)
            experiment.add_runs({f"run-{run}": orders[run][: lengths[run]].tolist() for run in range(runs)})
            experiment.configure(universe=FEATURES)


def seconds(path: Path, name: str, query: Callable[[Experiment], object]) -> float:
    with steadyrank.open(shutil.copy(path, path.with_name("copy.db"))) as project:
        experiment = project.experiment(name)
        start = time.process_time()
        query(experiment)
        return time.process_time() - start


def main() -> None:
    os.environ["STEADYRANK_THREADS"] = "1"
    with tempfile.TemporaryDirectory() as folder, notes.collected():
        paths = [Path(folder, f"{runs}.db") for runs in SIZES]
        for path, runs in zip(paths, SIZES, strict=True):
            fill(path, runs)
        print(f"{'':28}{'400 runs':>10}{'4,000':>10}{'ratio':>8}")
        for label, name, query in QUERIES:
            _, few, many = (seconds(path, name, query) for path in paths)
            print(f"{label:28}{few:9.3f}s{many:9.3f}s{many / few:7.1f}×")


if __name__ == "__main__":
    main()
