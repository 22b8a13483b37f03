"""Reading data sets. They are held as one blob a sample: both databases stop at 1 GB a value.

A blob holds the sample's values and then, where the counts brought their own, its library size or sizes.

Stored content never changes. Samples may be added after it, and a replacement gets a new id.
"""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from sqlalchemy import Connection, Row, Select, func, select

from steadyrank.errors import NotFoundError, SteadyrankError, quoted
from steadyrank.model.dataset import VALUES, DatasetVersion, LabelledMatrix, Samples, Values
from steadyrank.model.incomplete import with_gaps
from steadyrank.model.outcome import Classes, Number, Outcome, Survival
from steadyrank.model.sheet import ColumnType, Sheet
from steadyrank.spelling import Blank, command
from steadyrank.store import named
from steadyrank.store.integrity.checksums import DamageError, is_whole
from steadyrank.store.packing import NUMBER, unpack_names
from steadyrank.store.past.superseding import present_dataset
from steadyrank.store.snapshot import Snapshot
from steadyrank.store.tables import dataset_samples, datasets

_SAMPLE = dataset_samples.c


def current(connection: Connection, name: str) -> DatasetVersion:
    return present_dataset(connection, name)


def names(connection: Connection) -> list[str]:
    return named.names(connection, datasets)


def name_of(connection: Connection, dataset_id: int) -> str:
    name = connection.scalar(select(datasets.c.name).filter_by(id=dataset_id))
    if name is None:
        raise NotFoundError("The data set was deleted while it was being read.")
    return name


def heading(connection: Connection, version: DatasetVersion) -> Row:
    """The data set's own row, checked."""
    query = select(datasets).filter_by(id=version.id).execution_options(blobs=True)
    row = connection.execute(query).first()
    if row is None or not is_whole(datasets, row):
        raise damaged(connection, version)
    return row


def feature_count(connection: Connection, version: DatasetVersion) -> int:
    return connection.scalar(select(datasets.c.feature_count).filter_by(id=version.id)) or 0


def features_of(connection: Connection, version: DatasetVersion) -> list[str]:
    return unpack_names(heading(connection, version).features)


def labels_of(connection: Connection, version: DatasetVersion) -> dict[str, str]:
    if not connection.scalar(select(datasets.c.labels.is_not(None)).filter_by(id=version.id)):
        return {}
    return _labels(heading(connection, version))


def cohort(connection: Connection, version: DatasetVersion) -> Samples:
    """The samples, their outcome and their sheet, without the values."""
    return _samples(connection, version, heading(connection, version))


def load(connection: Connection, version: DatasetVersion) -> LabelledMatrix:
    row = heading(connection, version)
    features, samples = unpack_names(row.features), _samples(connection, version, row)
    values, sizes = np.empty((version.samples, len(features))), []
    for at, stored in enumerate(connection.execute(measurements(version))):
        if not is_whole(dataset_samples, stored):
            raise damaged(connection, version)
        numbers = np.frombuffer(stored.measurements, NUMBER)
        if row.own_sizes:
            sizes.append(numbers[len(features) :].copy())
        values[at] = numbers[: len(features)] if row.own_sizes else numbers
    return LabelledMatrix(
        features,
        samples.names,
        values.T,
        samples.outcome,
        samples.sheet,
        samples.kind,
        _labels(row),
        np.array(sizes).T if sizes else None,
        samples.covariates,
    )


def measurements(version: DatasetVersion) -> Select:
    return _in_order(version, _SAMPLE.checksum, _SAMPLE.measurements).execution_options(
        blobs=True, yield_per=8
    )


def matrix_of(snapshot: Snapshot, version: DatasetVersion | None = None) -> LabelledMatrix:
    """A data set, by default the linked one, read once for all who share the snapshot."""
    wanted = version or snapshot.dataset_version()

    def read() -> LabelledMatrix:
        with snapshot.store.read() as connection:
            return load(connection, wanted)

    return snapshot.once(wanted, read)


def summary(connection: Connection, version: DatasetVersion) -> dict[str, Any]:
    about = select(*datasets.c["feature_count", "counts", "kind", "outcome"]).filter_by(id=version.id)
    row = connection.execute(about).first()
    texts = connection.scalars(_in_order(version, _SAMPLE.label)).all()
    if row is None or not texts:
        raise damaged(connection, version)
    outcome = _outcome(row.outcome, texts)
    sizes = Counter(texts)
    levels = outcome.filled.levels if isinstance(outcome.filled, Classes) else ()
    return {
        "dataset": version.name,
        "features": row.feature_count,
        "samples": version.samples,
        "classes": ", ".join(f"{level} ({sizes[level]})" for level in levels) or None,
        "updated": connection.scalar(_in_order(version, func.max(_SAMPLE.added)).order_by(None)),
        "outcome": outcome.describe(),
        "values": _kind(row),
    }


def damaged(connection: Connection, version: DatasetVersion) -> SteadyrankError:
    """The error for a data set whose stored bytes are wrong or gone."""
    if connection.scalar(select(datasets.c.id).filter_by(id=version.id)) is None:
        return NotFoundError(f"The data set {quoted([version.name])} was deleted while it was being read.")
    again = command("dataset add", version.name, Blank("MATRIX"), samples=Blank("SHEET"), replace=True)
    return DamageError(
        f"The data set {quoted([version.name])} is damaged in the store.\n"
        f"Add it again, or go back to a backup: {again}"
    )


def packed_outcome(own: Outcome) -> dict[str, Any]:
    """What its `texts` do not say of an outcome."""
    if (outcome := own.filled) is None:
        return {"kind": None}
    about: dict[str, Any] = {"kind": outcome.kind, "name": outcome.name}
    if isinstance(outcome, Classes):
        about["levels"] = list(outcome.levels)
    if isinstance(outcome, Survival):
        about["event"] = outcome.event_name
    return about


def _kind(row: Row) -> Values:
    if row.kind not in (None, *VALUES):
        raise DamageError(f"A data set holds values of the unknown kind {quoted([row.kind])}.")
    return row.kind or ("counts" if row.counts else "measured")


def _outcome(about: dict[str, Any], texts: Sequence[str]) -> Outcome:
    filled = list(filter(None, texts))
    return with_gaps(_filled_outcome(about, filled) if filled else None, list(map(bool, texts)))


def _filled_outcome(about: dict[str, Any], texts: Sequence[str]) -> Outcome:
    """Classes that were appended later follow the first ones, so the reference stays."""
    if about["kind"] == "classes":
        return Classes(about["name"], texts, [*about["levels"], *sorted(set(texts))])
    numbers = np.array([float(text.removesuffix("+")) for text in texts])
    if about["kind"] == "number":
        return Number(about["name"], numbers)
    return Survival(about["name"], numbers, np.array([text[-1] != "+" for text in texts]), about["event"])


def _samples(connection: Connection, version: DatasetVersion, row: Row) -> Samples:
    columns = (_SAMPLE.name, _SAMPLE.label, _SAMPLE.sheet, _SAMPLE.digest, _SAMPLE.sheet_checksum)
    samples = connection.execute(_in_order(version, *columns)).all()
    if len(samples) != version.samples or not all(is_whole(dataset_samples, each) for each in samples):
        raise damaged(connection, version)
    headings = dict.fromkeys(name for sample in samples for name in sample.sheet)
    cells = {name: [sample.sheet.get(name, "") for sample in samples] for name in headings}
    types = {name: ColumnType(each["kind"], tuple(each["levels"])) for name, each in row.sheet.items()}
    return Samples(
        [sample.name for sample in samples],
        _outcome(row.outcome, [sample.label for sample in samples]),
        Sheet(cells, types),
        _kind(row),
        [sample.digest for sample in samples],
        bool(row.own_sizes),
        tuple(row.covariates or ()),
    )


def _labels(row: Row) -> dict[str, str]:
    if row.labels is None:
        return {}
    pairs = zip(unpack_names(row.features), unpack_names(row.labels), strict=True)
    return {feature: label for feature, label in pairs if label}


def _in_order(version: DatasetVersion, *columns: Any) -> Select:
    held = (_SAMPLE.dataset_id == version.id) & (_SAMPLE.position < version.samples)
    return select(*columns).where(held).order_by(_SAMPLE.position)
