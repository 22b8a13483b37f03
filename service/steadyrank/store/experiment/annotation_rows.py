"""The rows that hold runs' annotations. Each is written once; a run's state names the one that it has."""

from sqlalchemy import Connection, insert, select, update

from steadyrank.model.ranking import Annotation
from steadyrank.store import tables
from steadyrank.store.experiment import annotations
from steadyrank.store.integrity import checksums


def attach(
    connection: Connection, run_id: int, stored_id: int | None, run: str, given: Annotation, overwrite: bool
) -> int | None:
    """The id of the run's new annotation, if `given` makes one. It takes the place of a damaged one."""
    if given == Annotation():
        return None
    table, stored = (
        tables.annotations,
        (stored_id and load(connection, stored_id)) or Annotation(),
    )
    if (merged := annotations.merged(stored, given, run, overwrite=overwrite)) == stored:
        return None
    return connection.scalar(
        insert(table).returning(table.c.id), {"run_id": run_id, **annotations.as_row(merged)}
    )


def load(connection: Connection, annotation_id: int) -> Annotation | None:
    """None if it is damaged."""
    try:
        row = connection.execute(select(tables.annotations).filter_by(id=annotation_id)).first()
    except ValueError:  # Its JSON cannot be parsed.
        return None
    return annotations.unpacked(row) if row and checksums.is_whole(tables.annotations, row) else None


def mend(connection: Connection, annotation_id: int, given: Annotation) -> bool:
    """Write a damaged annotation again, if its checksum shows `given` to be what it was."""
    table, parts = (
        tables.annotations,
        annotations.as_row(annotations.merged(Annotation(), given, "", overwrite=True)),
    )
    same = checksums.checksum(*map(parts.get, table.c.checksum.info["covers"]))
    return bool(connection.execute(update(table).filter_by(id=annotation_id, checksum=same), parts).rowcount)


def overwrite(connection: Connection, annotation_id: int, annotation: Annotation) -> None:
    """Change an annotation in every version that has it. Only erasing samples' names may do that."""
    table, parts = tables.annotations, annotations.as_row(annotation)
    crc = checksums.checksum(*map(parts.get, table.c.checksum.info["covers"]))
    is_whole = load(connection, annotation_id) is not None  # Damaged errors must not come to look sound.
    connection.execute(
        update(table).filter_by(id=annotation_id), parts | {"checksum": crc if is_whole else None}
    )
