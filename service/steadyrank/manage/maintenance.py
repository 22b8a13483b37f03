"""Upgrading a store, and checking and rebuilding what is derived from its runs."""

from collections.abc import Iterator

import pandas as pd

from steadyrank import notes
from steadyrank.errors import counted, quoted
from steadyrank.operations.catalogue import operation
from steadyrank.operations.columns import FLAG, TEXT, Column
from steadyrank.queries.cache.canberra_sums import Sums
from steadyrank.queries.cache.catching_up import KINDS, Cache
from steadyrank.store import cached_arrays, experiments, runs, schema
from steadyrank.store.database import Store
from steadyrank.store.snapshot import Snapshot

_PART = [
    Column("experiment", TEXT, "The experiment."),
    Column("part", TEXT, "Its runs, or one piece of derived state."),
]


@operation(
    [
        Column("before", TEXT, "The format that the store had; missing if it was created."),
        Column("after", TEXT, "The format that it has."),
        Column("backup", TEXT, "The copy of a SQLite file that was made first."),
    ],
    command="db upgrade",
    example="db upgrade",
    role="write",
)
def db_upgrade(store: Store) -> pd.DataFrame:
    """Bring the store to this release's format, or create it. A SQLite file is backed up first."""
    before, backup = store.upgrade()
    return pd.DataFrame([{"before": before, "after": schema.CURRENT, "backup": backup and backup.name}])


def _problems(findings: pd.DataFrame) -> str | None:
    wrong = int((~findings["ok"]).sum())
    return f"The check found {counted(wrong, 'problem')}." if wrong else None


@operation(
    [
        *_PART,
        Column("ok", FLAG, "Whether it is right."),
        Column("problem", TEXT, "What is wrong, and what to do."),
    ],
    route="/api/db_check",
    command="db check",
    example="db check",
    fails=_problems,
)
def db_check(store: Store) -> pd.DataFrame:
    """Check every run against its digest, and compute all derived state again and compare, to 1e-9."""
    findings = [
        {"experiment": snapshot.name, "part": part, "ok": problem is None, "problem": problem}
        for snapshot in _snapshots(store, "Checking experiments")
        for part, problem in _checked(snapshot)
    ]
    return pd.DataFrame(findings)


@operation(_PART, command="db rebuild", example="db rebuild", role="write", route="/api/db_rebuild")
def db_rebuild(store: Store) -> pd.DataFrame:
    """Drop all derived state, and make the stored sums again from the runs."""
    rebuilt = []
    for snapshot in _snapshots(store, "Rebuilding experiments"):
        lasting = {_described(each): each for each in (Sums(None, None), *_caches(snapshot)) if each.lasting}
        with store.write() as connection:
            cached_arrays.drop(connection, snapshot.id)
        for part, cache in lasting.items():
            cache.of(snapshot)
            rebuilt.append({"experiment": snapshot.name, "part": part})
    return pd.DataFrame(rebuilt)


def _snapshots(store: Store, what: str) -> Iterator[Snapshot]:
    with store.read() as connection:
        names = experiments.names(connection)
    return (Snapshot(store, name) for name in notes.progress(names, what, len(names)))


def _caches(snapshot: Snapshot) -> list[Cache]:
    keys = cached_arrays.keys(snapshot.store, snapshot.id)
    return [KINDS[key.kind](**key.settings) for key in keys if key.kind in KINDS]


def _described(cache: Cache) -> str:
    settings = ", ".join(f"{name}={value}" for name, value in vars(cache).items() if value is not None)
    return type(cache).__name__ + (f" ({settings})" if settings else "")


def _checked(snapshot: Snapshot) -> Iterator[tuple[str, str | None]]:
    with snapshot.store.read() as connection:
        stored = runs.listing(connection, snapshot.id)
    damaged = []
    for run in notes.progress(stored, "Checking runs", len(stored)):
        with snapshot.store.read() as connection:
            if not runs.is_whole(connection, run):
                damaged.append(run.name)
    yield (
        counted(len(stored), "run"),
        f"Damaged: {quoted(damaged)}. Go back to a backup." if damaged else None,
    )

    for cache in [] if damaged else _caches(snapshot):
        saved = cached_arrays.load(snapshot.store, cache.key(snapshot))
        if saved is None or (saved.watermark < snapshot.watermark and not cache.lasting):
            continue  # Nothing will be read from it as it is.
        right = saved.arrays is not None and cache.is_right(snapshot, cache.from_saved(snapshot, saved))
        yield (
            _described(cache),
            None if right else "It differs from the runs. Run: steadyrank db rebuild",
        )
