"""An experiment's labels. A set of them never changes, and a version names the sets that it has."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from itertools import chain

from sqlalchemy import Connection, Row, delete, func, insert, select

from steadyrank.errors import NotFoundError, quoted
from steadyrank.model.labels import check_labels
from steadyrank.store.data import datasets
from steadyrank.store.integrity.checksums import DamageError, is_whole
from steadyrank.store.packing import pack_names, unpack_names
from steadyrank.store.snapshot import Snapshot
from steadyrank.store.tables import experiments, label_sets


def of(snapshot: Snapshot) -> dict[str, str]:
    """Each feature's label: the configured one, else the data set's, else that of the runs' tables."""

    def read() -> dict[str, str]:
        version = None
        with suppress(NotFoundError):
            version = snapshot.dataset_version() if snapshot.dataset else None
        if version is None and snapshot.run_labels is None and snapshot.given_labels is None:
            return {}
        with snapshot.store.read() as connection:
            return (
                load(connection, snapshot.id, snapshot.run_labels)
                | (datasets.labels_of(connection, version) if version else {})
                | load(connection, snapshot.id, snapshot.given_labels)
            )

    return snapshot.once("labels", read)


def load(connection: Connection, experiment_id: int, number: int | None) -> dict[str, str]:
    """A set, with those that it adds to."""
    if number is None:
        return {}
    own = select(label_sets).filter_by(experiment_id=experiment_id)
    wanted = _take_chain(_bases(connection, experiment_id), number)
    rows: dict[int, Row] = {}
    for start in range(0, len(wanted), 1000):
        some = own.where(label_sets.c.number.in_(wanted[start : start + 1000])).execution_options(blobs=True)
        rows |= {row.number: row for row in connection.execute(some)}
    complete = wanted and rows[wanted[-1]].base is None
    if not complete or not all(is_whole(label_sets, row) for row in rows.values()):
        name = connection.scalar(select(experiments.c.name).filter_by(id=experiment_id))
        if name is None:
            raise NotFoundError("The experiment was deleted while it was being read.")
        raise DamageError(f"The labels of {quoted([name])} are damaged in the store. Give them again.")
    names = list(chain.from_iterable(unpack_names(rows[each].labels) for each in reversed(wanted)))
    return dict(zip(names[::2], names[1::2], strict=True))


def put(connection: Connection, experiment_id: int, labels: Mapping[str, str]) -> int | None:
    """The number of a set with just these labels, under the experiment's lock. No labels have none."""
    if not labels:
        return None
    blob = _packed(labels)
    same = select(label_sets.c.number).filter_by(experiment_id=experiment_id, base=None, labels=blob)
    return connection.scalar(same.limit(1)) or _insert(connection, experiment_id, None, blob)


def extend(
    connection: Connection, experiment_id: int, base: int | None, labels: Mapping[str, str]
) -> int | None:
    """The number of a set that has these labels over those of `base`. Only what is new is stored."""
    if not labels:
        return base
    try:
        known = load(connection, experiment_id, base)
    except DamageError:
        known, base = {}, None
    new = {feature: label for feature, label in labels.items() if known.get(feature) != label}
    return _insert(connection, experiment_id, base, _packed(new)) if new else base


def forget(connection: Connection, experiment_id: int, kept: Collection[int | None]) -> None:
    """Delete the sets that are neither kept nor added to by one that is."""
    bases = _bases(connection, experiment_id)
    for number in kept:
        _take_chain(bases, number)
    for number in bases:
        connection.execute(delete(label_sets).filter_by(experiment_id=experiment_id, number=number))


def _bases(connection: Connection, experiment_id: int) -> dict[int, int | None]:
    links = select(label_sets.c.number, label_sets.c.base).filter_by(experiment_id=experiment_id)
    return {row.number: row.base for row in connection.execute(links)}


def _take_chain(bases: dict[int, int | None], number: int | None) -> list[int]:
    """Take a set out of `bases`, and in turn each that it adds to."""
    taken = []
    while number in bases:
        taken.append(number)
        number = bases.pop(number)
    return taken


def _packed(labels: Mapping[str, str]) -> bytes:
    check_labels(labels)
    return pack_names(list(chain.from_iterable(sorted(labels.items()))))


def _insert(connection: Connection, experiment_id: int, base: int | None, blob: bytes) -> int:
    last = connection.scalar(select(func.max(label_sets.c.number)).filter_by(experiment_id=experiment_id))
    number = (last or 0) + 1
    connection.execute(
        insert(label_sets), {"experiment_id": experiment_id, "number": number, "base": base, "labels": blob}
    )
    return number
