"""Upgrading and compacting a store, and checking and rebuilding what is derived from its runs."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from textwrap import shorten
from typing import Annotated

import pandas as pd

from steadyrank import notes
from steadyrank.errors import InputError, SteadyrankError, counted, quoted
from steadyrank.operations import options
from steadyrank.operations.catalogue import operation
from steadyrank.operations.columns import COUNT, FLAG, TEXT, Column
from steadyrank.queries.cache.canberra_sums import Sums
from steadyrank.queries.cache.catching_up import KINDS, Cache
from steadyrank.spelling import command
from steadyrank.store import cached_arrays, schema
from steadyrank.store.data import datasets
from steadyrank.store.database import Store
from steadyrank.store.experiment import experiments, run_blobs
from steadyrank.store.handover import vetting
from steadyrank.store.integrity import soundness
from steadyrank.store.integrity.checksums import DamageError
from steadyrank.store.moment import Moment
from steadyrank.store.past import forgetting
from steadyrank.store.snapshot import Snapshot

_PART = [
    Column("experiment", TEXT, "The experiment; missing for a data set, or the store as a whole."),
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
    """Check what is stored against its checksums, and compute all derived state again, to 1e-9."""
    findings: list[tuple[str | None, str, str | None]] = []
    for name in _names(store, "Checking derived state"):
        try:
            with _unless_deleted(store, name):
                findings += [(name, *each) for each in _checked(Snapshot(store, name))]
        except DamageError as error:
            findings.append((name, "its record", str(error)))
    if found := soundness.damaged(store):
        findings.append((None, "all that is stored", f"Damaged: {soundness.described(found)}"))
    else:
        findings += _checked_datasets(store)
    return pd.DataFrame(
        {
            "experiment": name,
            "part": part,
            "ok": not problem,
            "problem": problem and problem.replace("\n", " "),
        }
        for name, part, problem in findings
    )


@operation(_PART, command="db rebuild", example="db rebuild", role="write", route="/api/db_rebuild")
def db_rebuild(store: Store) -> pd.DataFrame:
    """Drop all derived state, and make the stored sums again from the runs."""

    def rebuilt(snapshot: Snapshot) -> list[str]:
        caches = {repr(each): each for each in (Sums(None, None), *_caches(snapshot))}
        with store.write() as connection:
            cached_arrays.drop(connection, snapshot.id)
        for cache in caches.values():
            cache.of(snapshot)
        return list(map(_described, caches.values()))

    every = notes.progress(Moment(store).of_each(rebuilt), "Rebuilding experiments")
    return pd.DataFrame({"experiment": each.name, "part": part} for each, parts in every for part in parts)


@operation(
    [
        Column("before", COUNT, "The store's size in bytes."),
        Column("after", COUNT, "Its size now."),
        Column("forgotten", COUNT, "The versions that can no longer be asked for."),
    ],
    command="db compact",
    example="db compact",
    role="write",
)
def db_compact(
    store: Store,
    forget: Annotated[
        bool, options.flag("Also forget, for good, every past version that has no mark.")
    ] = False,
) -> pd.DataFrame:
    """Give back the space of what was deleted. Readers and writers wait meanwhile."""
    before, forgotten = store.size(), 0
    if forget:
        with store.write() as connection:
            forgotten = forgetting.forget_history(connection)
    store.compact()
    return pd.DataFrame([{"before": before, "after": store.size(), "forgotten": forgotten}])


def _names(store: Store, what: str) -> Iterator[str]:
    with store.read() as connection:
        names = experiments.names(connection)
    return notes.progress(names, what, len(names))


@contextmanager
def _unless_deleted(store: Store, name: str) -> Iterator[None]:
    try:
        yield
    except SteadyrankError:
        if name in Moment(store).names():
            raise


def _caches(snapshot: Snapshot) -> list[Cache]:
    keys = cached_arrays.keys(snapshot.store, snapshot.id)
    return [KINDS[key.kind](**key.settings) for key in keys if key.kind in KINDS]


def _described(cache: Cache) -> str:
    settings = ", ".join(
        f"{name}={shorten(str(value), 30, placeholder='…')}"
        for name, value in vars(cache).items()
        if value is not None
    )
    return type(cache).__name__ + (f" ({settings})" if settings else "")


def _checked_datasets(store: Store) -> Iterator[tuple[None, str, str | None]]:
    with store.read() as connection:
        names = datasets.names(connection)
    for name in notes.progress(names, "Checking data sets", len(names)):
        with store.read() as connection:
            right = vetting.is_dataset_right(connection, datasets.current(connection, name).id, name)
        problem = "Its values do not give its samples' digests. Go back to a backup."
        yield None, f"the data set {quoted([name])}", None if right else problem


def _checked(snapshot: Snapshot) -> Iterator[tuple[str, str | None]]:
    stored, damaged = snapshot.runs, []
    for run in notes.progress(stored, "Checking runs", len(stored)):
        with snapshot.store.read() as connection:
            is_whole = run_blobs.is_whole(connection, run)
            if not (is_whole and vetting.is_run_right(connection, run.id, snapshot.dictionary_size)):
                damaged.append(run.name)
    yield (
        counted(len(stored), "run"),
        f"Damaged: {soundness.described([f'run {quoted([name])}' for name in damaged])}" if damaged else None,
    )

    for cache in [] if damaged else _caches(snapshot):
        saved = cached_arrays.load(snapshot.store, cache.key(snapshot))
        if saved is None:
            continue
        right = False
        with suppress(InputError):  # One cache may rest on another, whose arrays no longer make sense.
            right = saved.arrays is not None and cache.is_right(snapshot, cache.from_saved(snapshot, saved))
        yield (
            _described(cache),
            None if right else f"It differs from the runs. Run {command('db rebuild')}.",
        )
