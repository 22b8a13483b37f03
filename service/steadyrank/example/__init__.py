"""The packaged example: the leukaemia data of Golub et al. (1999), and limma on 20 subsamples of it.

The 3,051 genes × 38 samples are those of Bioconductor's multtest 2.54 (LGPL); the sample names are ours.
"""

import gzip
from contextlib import suppress
from pathlib import Path

import pandas as pd

from steadyrank.api.experiment import Experiment
from steadyrank.api.project import Project
from steadyrank.errors import ConflictError, NotFoundError
from steadyrank.example import made_up
from steadyrank.manage.experiments import summary
from steadyrank.operations.catalogue import operation
from steadyrank.operations.clients import Client

NAME = "golub"
EXPRESSION = Path(__file__).with_name("expression.csv.gz")
SAMPLES = Path(__file__).with_name("samples.csv")
LABELS = Path(__file__).with_name("labels.csv.gz")
"""Each probe's gene: the symbol of 1999 that multtest's description gives, or else that description."""
RUNS = Path(__file__).with_name("limma.csv.gz")
"""A long table of run, probe, t and P.Value. Each run saw 80% of the samples."""
TRAINING_SAMPLES = Path(__file__).with_name("training-samples.csv")

_RUN_NAMES = {f"run-{number:02}" for number in range(1, 21)}


def load(project: Project) -> Experiment:
    """Put the example in a project, as the data set and the experiment "golub". Repeating it is harmless."""
    golub = Experiment(project.client, NAME)
    try:
        # Each step that can be refused comes before the first that stores anything.
        with suppress(NotFoundError):
            if not set(golub.runs()["run"]) <= _RUN_NAMES:
                raise ConflictError
        with suppress(NotFoundError):
            project.add_dataset(project.dataset(NAME).name, EXPRESSION, SAMPLES, labels=LABELS)
        golub.add(RUNS, samples=TRAINING_SAMPLES)
    except ConflictError:
        raise ConflictError(
            f'This store has a "{NAME}" that is not the example. Nothing was stored.\n'
            "Load it into another store."
        ) from None
    project.add_dataset(NAME, EXPRESSION, SAMPLES, labels=LABELS)
    if golub.summary()["dataset"].isna().all():
        golub.configure(dataset=NAME)
    return golub


@operation(summary.columns, role="write")
def load_example(client: Client) -> pd.DataFrame:
    """Load the Golub leukaemia example, as the data set and the experiment "golub"."""
    return load(Project(client)).summary()


def write_files(folder: Path) -> None:
    """Write the example as a lab would have it, with a table for each run, and the made-up studies."""
    files = {each.name: each.read_bytes() for each in (SAMPLES, TRAINING_SAMPLES)}
    files |= {each.stem: gzip.decompress(each.read_bytes()) for each in (EXPRESSION, LABELS)}
    for run, table in pd.read_csv(RUNS, dtype=str, keep_default_na=False).groupby("run"):
        files[f"runs/{run}.csv"] = table.drop(columns="run").to_csv(index=False).encode()
    files |= {f"made-up/{name}": content for name, content in made_up.files().items()}
    for name, content in files.items():
        if (folder / name).exists() and (folder / name).read_bytes() != content:
            raise ConflictError(f"{folder / name} is there already, with other content. Name another folder.")
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
