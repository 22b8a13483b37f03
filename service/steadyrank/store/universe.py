"""An experiment's features: its dictionary, those that its runs name, and the universe they come from."""

from collections.abc import Sequence
from itertools import compress

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import ColumnElement, Connection, func, insert, not_, select, update

from steadyrank import limits
from steadyrank.errors import ConflictError, LimitError, counted, quoted
from steadyrank.store.packing import CODE, pack_names, unpack_names
from steadyrank.store.tables import dictionary_blocks, experiments, run_lists, runs, universes

FEWEST_INFERRED = 50
"""Fewer features, named by every run, may be a stable top 10 and not the universe."""


def counting(experiment_id: int) -> ColumnElement[bool]:
    """The runs that results count: neither replaced nor excluded."""
    return (runs.c.experiment_id == experiment_id) & (runs.c.retired == 0) & not_(runs.c.excluded)


def dictionary(connection: Connection, experiment_id: int) -> list[str]:
    """Every feature that a run of the experiment ever named, by code."""
    blocks = dictionary_blocks.c
    query = select(blocks.features).where(blocks.experiment_id == experiment_id).order_by(blocks.first_code)
    return [name for block in connection.scalars(query) for name in unpack_names(block)]


def encode(connection: Connection, experiment_id: int, features: Sequence[str]) -> NDArray[np.int32]:
    """The features' codes, appending the new ones to the dictionary. The experiment must be locked."""
    codes = {name: code for code, name in enumerate(dictionary(connection, experiment_id))}
    known = len(codes)
    if new := [name for name in features if name not in codes]:
        size = known + len(new)
        if size > limits.FEATURES:
            raise LimitError(
                f"The experiment would have {size:,} features; the limit is {limits.FEATURES:,}."
            )
        codes.update(zip(new, range(known, size), strict=True))
        block = {"experiment_id": experiment_id, "first_code": known, "features": pack_names(new)}
        connection.execute(insert(dictionary_blocks), block)
        connection.execute(update(experiments).filter_by(id=experiment_id), {"dictionary_size": size})
    return np.fromiter(map(codes.__getitem__, features), np.int32, len(features))


def named(connection: Connection, experiment_id: int) -> NDArray[np.bool_]:
    """For each code, whether a run that counts names it, ranked or not."""
    size = connection.scalars(select(experiments.c.dictionary_size).filter_by(id=experiment_id)).one()
    kinds = select(runs.c.members).where(runs.c.experiment_id == experiment_id)
    if connection.execute(kinds.except_(kinds.where(counting(experiment_id)))).first() is None:
        return np.ones(size, np.bool_)
    mask = np.zeros(size, np.bool_)
    one_of_each = select(func.min(runs.c.id)).where(counting(experiment_id)).group_by(runs.c.members)
    for blob in connection.scalars(select(run_lists.c.codes).where(run_lists.c.run_id.in_(one_of_each))):
        mask[np.frombuffer(blob, CODE)] = True
    return mask


def inferred(connection: Connection, experiment_id: int) -> int | None:
    """The number of features, where all runs that count name the same ones and they are not few."""
    query = select(runs.c.members, runs.c.size).where(counting(experiment_id)).distinct().limit(2)
    kinds = connection.execute(query).all()
    return kinds[0].size if len(kinds) == 1 and kinds[0].size >= FEWEST_INFERRED else None


def declared_names(connection: Connection, experiment_id: int) -> list[str] | None:
    blob = connection.scalar(select(universes.c.features).filter_by(experiment_id=experiment_id))
    return None if blob is None else unpack_names(blob)


def check(connection: Connection, experiment_id: int) -> None:
    """Refuse a change that leaves the runs with features that the declared universe cannot hold."""
    row = connection.execute(select(experiments).filter_by(id=experiment_id)).one()
    declared = declared_names(connection, experiment_id)
    if row.universe is None or (declared is None and row.dictionary_size <= row.universe):
        return
    used = named(connection, experiment_id)
    fix = "Check the feature names, or declare the whole universe with `steadyrank configure --universe`."
    if declared is not None:
        if outside := set(compress(dictionary(connection, experiment_id), used)).difference(declared):
            raise ConflictError(
                f"The runs of {quoted([row.name])} would name {counted(len(outside), 'feature')} outside "
                f"its declared universe: {quoted(sorted(outside))}.\n{fix}"
            )
    elif used.sum() > row.universe:
        raise ConflictError(
            f"The runs of {quoted([row.name])} would name {used.sum():,} features, more than a declared "
            f"universe of {row.universe:,}.\n{fix}"
        )
