"""An experiment's features: its dictionary, those that its runs name, and the universe they come from."""

import zlib
from collections.abc import Sequence
from itertools import compress

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import ColumnElement, Connection, Row, func, insert, not_, select, update

from steadyrank import limits
from steadyrank.errors import ConflictError, LimitError, counted, quoted
from steadyrank.spelling import Blank, command
from steadyrank.store.integrity import damage
from steadyrank.store.integrity.checksums import DamageError, heads_agree
from steadyrank.store.packing import CODE, pack_names, unpack_names
from steadyrank.store.past import history
from steadyrank.store.past.history import State
from steadyrank.store.past.versions import holding
from steadyrank.store.tables import (
    dictionary_blocks,
    experiments,
    run_lists,
    run_states,
    runs,
    universes,
)

FEWEST_INFERRED = 50
"""Fewer features, named by every run, may be a stable top 10 and not the universe."""

WITH_STATES = run_states.join(runs, runs.c.id == run_states.c.run_id)
STATE = ("annotation_id", "excluded", "reason", "meta")
RUN_ROWS = select(runs, *(run_states.c[part] for part in STATE)).select_from(WITH_STATES)


def counting(experiment_id: int, version: int | None = None) -> ColumnElement[bool]:
    """The `run_states` that results count: neither replaced nor excluded."""
    return holding(run_states, experiment_id, version) & not_(run_states.c.excluded)


def dictionary(connection: Connection, experiment: Row | State) -> list[str]:
    """Every feature that a run of the experiment had ever named, by code."""
    blocks, size = dictionary_blocks.c, experiment.dictionary_size
    query = select(blocks.features).where(blocks.experiment_id == experiment.id, blocks.first_code < size)
    names: list[str] = []
    try:
        for block in connection.scalars(query.order_by(blocks.first_code)).all():
            names += unpack_names(block)
    except (zlib.error, TypeError):
        names = []
    if len(names) != size:
        damage.require_present(connection, experiment)
        raise DamageError(
            f"The feature names of {quoted([experiment.name])} are damaged. Go back to a backup."
        )
    return names


def encode(connection: Connection, experiment: Row, features: Sequence[str]) -> NDArray[np.int32]:
    """The features' codes, appending the new ones to the locked experiment's dictionary."""
    codes = {name: code for code, name in enumerate(dictionary(connection, experiment))}
    known = len(codes)
    if new := [name for name in features if name not in codes]:
        size = known + len(new)
        if size > limits.FEATURES:
            raise LimitError(
                f"The experiment would have {size:,} features; the limit is {limits.FEATURES:,}."
            )
        codes.update(zip(new, range(known, size), strict=True))
        block = {"experiment_id": experiment.id, "first_code": known, "features": pack_names(new)}
        connection.execute(insert(dictionary_blocks), block)
        connection.execute(update(experiments).filter_by(id=experiment.id), {"dictionary_size": size})
    return np.fromiter(map(codes.__getitem__, features), np.int32, len(features))


def named(connection: Connection, state: State) -> NDArray[np.bool_]:
    """For each code, whether a run that counts names it, ranked or not."""
    counts = counting(state.id, state.version)
    sizes = select(func.count(), func.max(runs.c.size)).select_from(WITH_STATES).where(counts)
    ever = select(experiments.c.runs_ever).filter_by(id=state.id)
    count, largest = connection.execute(sizes).one()
    if largest == state.dictionary_size or count == connection.scalar(ever):
        return np.ones(state.dictionary_size, np.bool_)
    mask = np.zeros(state.dictionary_size, np.bool_)
    one_of_each = select(func.min(runs.c.id)).select_from(WITH_STATES).where(counts).group_by(runs.c.members)
    lists = select(run_lists.c.run_id, run_lists.c.codes, run_lists.c.codes_checksums)
    with connection.execute(lists.where(run_lists.c.run_id.in_(one_of_each))) as rows:
        for row in rows:
            if not heads_agree(row.codes, row.codes_checksums):
                raise damage.of_run(connection, state, row.run_id)
            mask[np.frombuffer(row.codes, CODE)] = True
    return mask


def inferred(connection: Connection, experiment_id: int, version: int | None = None) -> int | None:
    """The number of features, where all runs that count name the same ones and they are not few."""
    query = select(runs.c.members, runs.c.size).select_from(WITH_STATES)
    kinds = connection.execute(query.where(counting(experiment_id, version)).distinct().limit(2)).all()
    return kinds[0].size if len(kinds) == 1 and kinds[0].size >= FEWEST_INFERRED else None


def declared_names(connection: Connection, experiment: Row | State) -> list[str] | None:
    held = holding(universes, experiment.id, experiment.version)
    blob = connection.scalar(select(universes.c.features).where(held))
    try:
        return None if blob is None else unpack_names(blob)
    except (zlib.error, TypeError):
        raise DamageError(
            f"The declared universe of {quoted([experiment.name])} is damaged. Declare it again: "
            + command("configure", experiment.name, universe=Blank("FILE"))
        ) from None


def is_declared_as(connection: Connection, experiment: Row, features: list[str] | None) -> bool:
    try:
        return declared_names(connection, experiment) == features
    except DamageError:
        return False


def check(connection: Connection, experiment_id: int) -> None:
    """Refuse a change that leaves the runs with features that the declared universe cannot hold."""
    row = connection.execute(select(experiments).filter_by(id=experiment_id)).one()
    if row.universe is None:
        return
    fix = "Check the feature names, or declare the whole universe: " + command(
        "configure", row.name, universe=Blank("FILE")
    )
    if (declared := declared_names(connection, row)) is not None:
        names = dictionary(connection, row)
        if (outside := set(names).difference(declared)) and (
            outside := outside.intersection(
                compress(names, named(connection, history.state(connection, row)))
            )
        ):
            raise ConflictError(
                f"The runs of {quoted([row.name])} would name {counted(len(outside), 'feature')} outside "
                f"its declared universe: {quoted(sorted(outside))}.\n{fix}"
            )
    elif row.dictionary_size > row.universe and (
        (used := named(connection, history.state(connection, row)).sum()) > row.universe
    ):
        raise ConflictError(
            f"The runs of {quoted([row.name])} would name {used:,} features, more than a declared "
            f"universe of {row.universe:,}.\n{fix}"
        )
