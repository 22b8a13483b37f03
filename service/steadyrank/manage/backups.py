"""Copying a store, and taking it over. These name a file or a database, so no request can run them."""

from contextlib import closing
from os import PathLike
from typing import Annotated

import pandas as pd

from steadyrank import spelling
from steadyrank.errors import UsageError, quoted
from steadyrank.operations import options
from steadyrank.operations.catalogue import operation
from steadyrank.operations.columns import TEXT, Column
from steadyrank.store.connections import engines
from steadyrank.store.database import Store
from steadyrank.store.handover import copying

_COPY = [Column("store", TEXT, "Where the copy is."), Column("source", TEXT, "The store that was copied.")]


@operation(
    _COPY,
    role="write",
    command="db backup",
    example="db backup monday.db",
    prints=lambda row, _: f"Backed up {row['source'][0]} to {row['store'][0]}.",
)
def db_backup(
    store: Store, target: Annotated[str | PathLike[str], options.positional(options.path("The new file."))]
) -> pd.DataFrame:
    """Write the store, as it is at one moment, to a new SQLite file. Others may be adding runs.

    From Postgres too, the backup is a SQLite store: open it as any other, or put it back with `db copy`.
    """
    path = engines.parse_target(target).path
    if path is None:
        raise UsageError(f"A backup is a file. To fill another database, use {spelling.command('db copy')}.")
    copying.back_up(store, path)
    return pd.DataFrame([{"store": str(path), "source": store.target.label}])


@operation(
    _COPY,
    role="write",
    command="db copy",
    example="db copy postgresql://lab@db.example.org/steadyrank",
    prints=lambda row, _: f"Copied {row['source'][0]} to {row['store'][0]}.",
)
def db_copy(
    store: Store,
    target: Annotated[
        str | PathLike[str],
        options.positional(options.path("A new SQLite file, or the URL of an empty Postgres database.")),
    ],
) -> pd.DataFrame:
    """Copy the whole store, tokens too, to another database: all or nothing. The store stays as it is."""
    with closing(Store(target)) as copy:
        if copy.target.path is None and copy.target.url is None:
            raise UsageError("A copy in memory would be lost at once. Name a file or a Postgres URL.")
        copying.copy(store, copy)
        return pd.DataFrame([{"store": copy.target.label, "source": store.target.label}])


def _taken(row: pd.DataFrame, _: object) -> str:
    before = row["before"].dropna()
    return f"{row['store'][0]} now belongs to this host." + f" It belonged to {quoted(before)}." * len(before)


@operation(
    [Column("store", TEXT, "The store."), Column("before", TEXT, "The host that it belonged to, if any.")],
    role="write",
    command="db take-over",
    example="db take-over",
    prints=_taken,
)
def db_take_over(store: Store) -> pd.DataFrame:
    """Make this host the one that writes to a SQLite store on a network file system.

    First stop all that writes to it on the host that has it now.
    """
    return pd.DataFrame([{"store": store.target.label, "before": store.take_over()}])
