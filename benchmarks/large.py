"""The large end: whole commands on 10,000 runs × 20,000 features, and on 100 runs × 850,000 probes.

Each command starts with nothing cached, and is killed if it holds more than 4 GB. The stores take about
1.2 GB of temporary space.
"""

import steadyrank
from benchmarks.common import benchmark, fill, forget, peak_gigabytes, write_limma_tables

CAP = 4
COMMANDS = [
    "stability",
    "stability --k all",
    "consensus",
    "outliers",
    "convergence",
    "agreement",
    "report -o {folder}/report.html",
]

with benchmark() as (folder, report):
    for runs, features in ((10_000, 20_000), (100, 850_000)):
        store, size = folder / f"{runs}.db", f"{runs:,} × {features:,}"
        with steadyrank.open(store) as project:
            fill(project, "trial", range(runs), features)
        (table,) = write_limma_tables(folder, range(runs, runs + 1), features)

        def measure(what: str, words: list[str], store: object = store, size: str = size) -> None:
            took, memory = peak_gigabytes("--db", store, words[0], "trial", *words[1:], cap=CAP)
            report.at_most(f"{size}, {what}, {took:.1f} s", memory, CAP, " GB")

        for command in COMMANDS[::-1]:
            forget(store)
            measure(command.partition(" -o")[0], command.format(folder=folder).split())
        measure("add", ["add", str(table)])
        measure("stability after that run", ["stability"])
