"""Looking at stores from outside, and files to fill them with."""

from datetime import UTC, datetime
from pathlib import Path

import numpy as np
from sqlalchemy import select

from steadyrank.store import tables


def shuffled(seed, features=40):
    return [f"gene{number}" for number in np.random.default_rng(seed).permutation(features)]


def write_run(path, names):
    Path(path).write_text("".join(f"{name}\n" for name in names))
    return path


def files_here():
    return sorted(each.name for each in Path().iterdir())


def lists_in(project, experiment):
    """Each counting run's features, best first."""
    ranks = project.experiment(experiment).ranks()
    return {run: rows["feature"].tolist() for run, rows in ranks.groupby("run")}


def every_row(store):
    """Each table's rows, in a form that does not depend on the database."""
    with store.read() as connection:
        return {
            name: [
                tuple(map(_plain, row))
                for row in connection.execute(select(table).order_by(*table.primary_key))
            ]
            for name, table in tables.metadata.tables.items()
        }


def _plain(value):
    return value.replace(tzinfo=value.tzinfo or UTC) if isinstance(value, datetime) else value
