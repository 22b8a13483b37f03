"""A cached query from R on an open connection, on the Golub example.

Its allowance is three times the same query in Python, plus 50 ms.
"""

import os
import subprocess

import steadyrank
from benchmarks.common import benchmark, seconds
from steadyrank import example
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

with benchmark() as (folder, report), steadyrank.open(store := folder / "golub.db") as project:
    libraries = os.pathsep.join([str(install(str(folder / "library"))), os.environ.get("R_LIBS", "")])
    golub = example.load(project)
    in_python = [seconds(getattr(golub, name), REPEATS) for name in QUERIES]
    (script := folder / "latency.R").write_text(IN_R)
    command = [program("Rscript"), str(script), str(store), *QUERIES]
    in_r = map(float, subprocess.check_output(command, env=os.environ | {"R_LIBS": libraries}).split())
    for name, python, r in zip(QUERIES, in_python, in_r, strict=True):
        what = f"{name}, {r * 1000:.0f} ms in R and {python * 1000:.0f} ms in Python, against the allowance"
        report.at_most(what, r / (3 * python + 0.05), 1)
