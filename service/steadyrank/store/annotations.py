"""What is recorded of a run besides its list: its samples and its test errors."""

from dataclasses import fields, replace
from typing import Any

from sqlalchemy import Connection, Row, insert, select

from steadyrank.errors import ConflictError, quoted
from steadyrank.model.ranking import Annotation
from steadyrank.store.tables import annotations

_WORDS = {
    "samples": "training samples",
    "errors": "test errors",
    "tested": "test samples",
    "missed": "misclassified samples",
}


def unpacked(row: Row) -> Annotation:
    return Annotation(**{part: _canonical(getattr(row, part)) for part in _WORDS})


def attach(connection: Connection, run_id: int, run: str, given: Annotation, *, overwrite: bool) -> bool:
    """Record the parts that are given, and keep the others. Returns whether anything changed."""
    if given == Annotation():
        return False
    latest = select(annotations).filter_by(run_id=run_id).order_by(annotations.c.id.desc())
    row = connection.execute(latest.limit(1)).first()
    stored = Annotation() if row is None else unpacked(row)
    changes = {}
    for part in fields(Annotation)[:4]:
        old, new = getattr(stored, part.name), _canonical(getattr(given, part.name))
        if new is None or new == old:
            continue
        if old is not None and not overwrite:
            raise ConflictError(
                f"Run {quoted([run])} already has other {_WORDS[part.name]}.\nGive --replace to change them."
            )
        changes[part.name] = new
    if "samples" in changes and stored.tested is not None:
        # Those errors were measured on the samples that the old training set left out.
        changes = {part: _canonical(getattr(given, part)) for part in _WORDS}
    if changes:
        connection.execute(
            insert(annotations),
            {"run_id": run_id, **{part: getattr(replace(stored, **changes), part) for part in _WORDS}},
        )
    return bool(changes)


def _canonical(part: Any) -> Any:
    """Samples in any order are the same samples, and JSON turns each k into text."""
    if isinstance(part, tuple | list):
        return tuple(sorted(part))
    if hasattr(part, "items"):
        return dict(sorted((int(k), _canonical(value)) for k, value in part.items()))
    return None if part is None else float(part)
