"""Bringing back an earlier version's runs and settings, as a new version."""

from collections import Counter
from typing import Any

from sqlalchemy import Connection, Row, Table, select

from steadyrank.errors import NotFoundError, counted, quoted
from steadyrank.model.dataset import DatasetVersion
from steadyrank.notes import warn
from steadyrank.spelling import command
from steadyrank.store import named
from steadyrank.store.experiment import experiments
from steadyrank.store.past import superseding, versions
from steadyrank.store.past.history import State
from steadyrank.store.tables import (
    SETTINGS,
    all_samples_tests,
    dataset_samples,
    datasets,
    run_states,
    shuffles,
    signatures,
    universes,
)

_SPAN = ("experiment_id", "retired", "since")
_NOUNS = {
    run_states: "run",
    shuffles: "shuffle",
    universes: "list of features",
    all_samples_tests: "test",
    signatures: "signature",
}


def revert(connection: Connection, experiment: Row, then: State) -> list[str]:
    """Returns what it did to the locked experiment. One that is as it was then gets no new version."""
    done = [
        f"{counted(count, noun)} {what}"
        for table, noun in _NOUNS.items()
        for what, count in _bring_back(connection, table, experiment, then.version).items()
    ]
    dataset = named.look_up(connection, datasets, was.name) if (was := _data_then(connection, then)) else None
    wanted = {name: getattr(then, name) for name in SETTINGS} | {"dataset_id": dataset and dataset.id}
    settings: dict[str, Any] = {
        name: value for name, value in wanted.items() if value != getattr(experiment, name)
    }
    if words := dict.fromkeys(experiments.word_for(each) for each in settings if each != "dataset_id"):
        done.append(f"{', '.join(words)} set back")
    if "dataset_id" in settings:
        done.append(f"linked to the data set {quoted([dataset.name])}" if dataset else "data set unlinked")
    if done:
        detail = f"to version {then.version}: {'; '.join(done)}"
        experiments.record_change(connection, experiment, "revert", detail, **settings)
    return done


def _bring_back(connection: Connection, table: Table, experiment: Row, version: int) -> Counter[str]:
    keys = [column.name for column in table.primary_key if column.name not in _SPAN]
    content = select(*(column for column in table.c if column.name not in _SPAN))

    def by_key(*conditions: Any) -> dict[tuple[Any, ...], dict[str, Any]]:
        rows = connection.execute(content.where(*conditions))
        return {tuple(getattr(row, key) for key in keys): row._asdict() for row in rows}

    ended = by_key(versions.holding(table, experiment.id, version), table.c.retired != 0)
    begun = by_key(versions.holding(table, experiment.id), table.c.since > version)
    done: Counter[str] = Counter()
    for key in {**ended, **begun}:
        if ended.get(key) == begun.get(key):
            continue
        if key in begun:
            versions.retire(connection, table, experiment, **dict(zip(keys, key, strict=True)))
        if key in ended:
            versions.put(connection, table, experiment, ended[key])
        done["taken out" if key not in ended else "set back" if key in begun else "brought back"] += 1
    return done


def other_data(connection: Connection, then: State, *, wanted: bool) -> DatasetVersion | None:
    """The data set of that version, if it has changed since and is wanted back."""
    if then.dataset is None:
        return None
    if (was := _data_then(connection, then)) is None:
        warn(f"The data set {quoted([then.dataset])} of that version has been deleted, and cannot come back.")
        return None
    present = superseding.present_dataset(connection, was.name)
    if was == present or _content(connection, was) == _content(connection, present):
        return None
    if not wanted:
        warn(
            f"The data set {quoted([was.name])} has changed since, and stays as it is now. To set it back "
            f"too, for all its experiments: {command('revert', then.name, to=then.version, with_data=True)}"
        )
    return was if wanted else None


def _data_then(connection: Connection, then: State) -> DatasetVersion | None:
    """None also where it has been deleted, even if another cohort has its name now."""
    try:
        return superseding.dataset_at(connection, then, then.dataset) if then.dataset else None
    except NotFoundError:
        return None


def _content(connection: Connection, version: DatasetVersion) -> list[int | None]:
    """The checksums of a data set's rows."""
    samples = select(dataset_samples.c.sheet_checksum).filter_by(dataset_id=version.id)
    first = samples.order_by(dataset_samples.c.position).limit(version.samples)
    own = connection.scalar(select(datasets.c.checksum).filter_by(id=version.id))
    return [own, *connection.scalars(first)]
