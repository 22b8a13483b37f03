"""What is recorded of a run besides its list: its samples and its test errors."""

from dataclasses import replace
from typing import Any

from sqlalchemy import Row

from steadyrank.errors import ConflictError, quoted
from steadyrank.model.ranking import Annotation, Outline
from steadyrank.spelling import option

_WORDS = {
    "samples": "training samples",
    "errors": "test errors",
    "tested": "test samples",
    "missed": "misclassified samples",
}


def unpacked(row: Row) -> Annotation:
    parts = {part: _canonical(getattr(row, part)) for part in _WORDS}
    outline = row.outline and Outline(**row.outline | {"apart_from": tuple(row.outline["apart_from"])})
    measured = {"measured_on": row.measured_on, "aucs": _canonical(row.aucs), "classifier": row.classifier}
    return Annotation(**parts, **measured, outline=outline)


def as_row(annotation: Annotation) -> dict[str, Any]:
    return vars(annotation) | {"outline": annotation.outline and vars(annotation.outline)}


def merged(stored: Annotation, given: Annotation, run: str, *, overwrite: bool) -> Annotation:
    """The parts that are given, and the stored ones besides."""
    changes = {}
    for part, words in _WORDS.items():
        old, new = getattr(stored, part), _canonical(getattr(given, part))
        if new is None or new == old:
            continue
        if old is not None and not overwrite:
            raise ConflictError(
                f"Run {quoted([run])} already has other {words}.\n"
                f"Give {option('replace', True)} to change them."
            )
        changes[part] = new
    if "samples" in changes and stored.tested is not None:
        # Those errors were measured on the samples that the old training set left out.
        changes = {part: _canonical(getattr(given, part)) for part in _WORDS} | dict.fromkeys(
            ("measured_on", "aucs", "classifier")
        )
    if "errors" in changes or given.measured_on:
        # What went with the old errors says nothing of these.
        changes |= {part: _canonical(getattr(given, part)) for part in ("tested", "missed", "aucs")}
        changes |= {"measured_on": given.measured_on, "classifier": given.classifier}
    if "samples" in changes or (given.outline and stored.training_set is None):
        changes["outline"] = None if "samples" in changes else given.outline
    return replace(stored, **changes)


def _canonical(part: Any) -> Any:
    """Samples in any order are the same samples, and JSON turns each k into text."""
    if isinstance(part, (tuple, list)):
        return tuple(sorted(part))
    if hasattr(part, "items"):
        return {int(k): _canonical(part[k]) for k in sorted(part, key=int)}
    return None if part is None else float(part)
