"""A cached query from R on an open connection, against the same query in Python.

The aim is at most 3 times Python's time, plus 50 ms. Run: python benchmarks/r_latency.py
"""

import os
import statistics
import subprocess
import tempfile
import timeit
from pathlib import Path

import steadyrank
from steadyrank import example, notes
from steadyrank_r.embedded import program
from steadyrank_r.installing import install

REPEATS = 31
QUERIES = ("stability", "consensus", "runs", "distances")
IN_R = f"""
con <- steadyrank::sr_connect(commandArgs(TRUE)[1])
for (name in commandArgs(TRUE)[-1]) {{
  query <- getExportedValue("steadyrank", paste0("sr_", name))
  seconds <- replicate({REPEATS}, system.time(suppressMessages(query(con, "golub")), FALSE)[["elapsed"]])
  writeLines(format(median(seconds)))
}}
"""


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        store = Path(folder, "golub.db")
        library = install(str(Path(folder, "library")))
        with steadyrank.open(store) as project, notes.collected():
            golub = example.load(project)
            in_python = [
                statistics.median(timeit.repeat(getattr(golub, name), number=1, repeat=REPEATS))
                for name in QUERIES
            ]
        script = Path(folder, "latency.R")
        script.write_text(IN_R)
        libraries = os.pathsep.join([str(library), os.environ.get("R_LIBS", "")])
        printed = subprocess.check_output(
            [program("Rscript"), script, store, *QUERIES], env=os.environ | {"R_LIBS": libraries}
        )
    print(f"Median of {REPEATS} calls on the Golub example (20 runs × 3,051 genes)")
    print(f"{'query':<10} {'Python ms':>9} {'R ms':>7} {'R / Python':>10} {'R / allowed':>11}")
    for name, python, r in zip(QUERIES, in_python, map(float, printed.split()), strict=True):
        allowed = 3 * python + 0.05
        print(f"{name:<10} {python * 1e3:>9.1f} {r * 1e3:>7.1f} {r / python:>10.2f} {r / allowed:>11.2f}")


if __name__ == "__main__":
    main()
