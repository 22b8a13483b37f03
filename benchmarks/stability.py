"""The stability curve against mlpy, and one more run against a rebuild, at the size of Jurman et al. (2008).

mlpy computes one k a call. The paper's curve has 80 evenly spread values; four of them are timed here,
and their mean is multiplied by 80. mlpy runs in the Python that MLPY_PYTHON names, by default the
system's (Debian: apt-get install python3-mlpy).
"""

import itertools
import json
import os
import subprocess
from functools import partial
from pathlib import Path

import numpy as np

import steadyrank
from benchmarks.common import PROGRAM, SHAPES, benchmark, fill, forget, orders, seconds

RUNS, FEATURES, PAPERS_KS = 400, 20_000, 80
TIMED_KS = [2_500, 7_500, 12_500, 17_500]
MLPY = """
import json, sys, time, mlpy, numpy
ranks, found = numpy.load(sys.argv[1]), []
for k in json.loads(sys.argv[2]):
    start = time.perf_counter()
    found.append((mlpy.canberra_stability(ranks, k), time.perf_counter() - start))
print(json.dumps(found))
"""


def run_mlpy(folder: Path, shape: str) -> tuple[list[float], float]:
    """Its values at the timed ks, and its mean time for one."""
    np.save(folder / "ranks.npy", [np.argsort(order) for order in orders(range(RUNS), FEATURES, shape=shape)])
    python = os.environ.get("MLPY_PYTHON", "/usr/bin/python3")
    values, times = zip(
        *json.loads(subprocess.check_output([python, "-c", MLPY, folder / "ranks.npy", str(TIMED_KS)])),
        strict=True,
    )
    return list(values), float(np.mean(times))


with benchmark() as (folder, report), steadyrank.open(store := folder / "store.db") as project:
    for shape in reversed(SHAPES):
        trial = fill(project, shape, range(RUNS), FEATURES, shape=shape)
        ours = trial.stability(k="all").set_index("k")["canberra_norm"][TIMED_KS]
        theirs, one_k = run_mlpy(folder, shape)
        np.testing.assert_allclose(ours, theirs, rtol=1e-9)
        mlpy = one_k * PAPERS_KS
        print(
            f"{shape} lists. mlpy: {one_k:.2f} s a k, so {mlpy:.0f} s for {PAPERS_KS}. "
            f"Ours differs by at most {abs(ours - theirs).max():.0e}."
        )
        call = seconds(partial(trial.stability, k="all"), before=lambda: forget(store))
        report.at_least(f'stability(k="all"), nothing cached, {call:.2f} s, against mlpy', mlpy / call, 400)

    command = [PROGRAM, "--db", store, "stability", trial.name, "--k", "all", "--format", "csv"]
    whole = seconds(
        lambda: subprocess.run(command, check=True, capture_output=True), before=lambda: forget(store)
    )
    report.at_least(f"the same as a whole command, {whole:.2f} s", mlpy / whole, 100)

    rebuild = seconds(trial.stability, before=lambda: forget(store))
    further = (range(run, run + 1) for run in itertools.count(RUNS))
    update = seconds(
        trial.stability, rounds=9, before=lambda: fill(project, trial.name, next(further), FEATURES)
    )
    report.at_least(
        f"stability() after one more run, {update * 1000:.0f} ms, against a rebuild, {rebuild:.2f} s",
        rebuild / update,
        10,
    )
    print(f"A repeated query takes {seconds(trial.stability) * 1000:.1f} ms.")
    assert project.db_check()["ok"].all()
