"""Bringing back an earlier version's runs and settings, as a new version."""

from collections import Counter
from typing import Any

from sqlalchemy import Connection, Row, Table, select

from steadyrank.errors import counted
from steadyrank.store import experiments, named, versions
from steadyrank.store.history import State
from steadyrank.store.tables import SETTINGS, datasets, run_states, shuffles, universes

_SPAN = ("experiment_id", "retired", "since")
_NOUNS = {run_states: "run", shuffles: "shuffle", universes: "list of features"}


def revert(connection: Connection, experiment: Row, then: State) -> list[str]:
    """Returns what it did to the locked experiment. One that is as it was then gets no new version."""
    done = [
        f"{counted(count, noun)} {what}"
        for table, noun in _NOUNS.items()
        for what, count in _bring_back(connection, table, experiment, then.version).items()
    ]
    dataset = named.look_up(connection, datasets, then.dataset) if then.dataset else None
    wanted = {name: getattr(then, name) for name in SETTINGS} | {"dataset_id": dataset and dataset.id}
    settings = {name: value for name, value in wanted.items() if value != getattr(experiment, name)}
    if words := dict.fromkeys(map(experiments.word_for, settings)):
        done.append(f"{', '.join(words)} set back")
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
