"""A locked model: all that it takes to score the next patient, as plain numbers and names.

Its file is this value as JSON. It holds no code, and no number that comes from fewer than three samples.
"""

import json
from dataclasses import dataclass
from typing import Final, Literal, Self

import numpy as np
from numpy.typing import NDArray

from steadyrank import limits
from steadyrank.errors import InputError
from steadyrank.model.dataset import Values
from steadyrank.model.names import check_distinct, check_names
from steadyrank.model.outcome import Kind

FORMAT: Final = "steadyrank model"
VERSION = 1


@dataclass(frozen=True)
class Term:
    """It adds weight·(value − centre)/scale to the score."""

    feature: str
    """A feature of the matrix; or a clinical column, which is followed by =LEVEL for a category."""
    weight: float
    centre: float
    scale: float
    frequency: float | None = None
    """The share of the validation's runs that had the feature in their top k."""
    label: str | None = None
    column: str | None = None
    """The sample sheet's column, if the term is a clinical one."""
    level: str | None = None
    """The value is 1 for a sample of this level, and 0 for any other."""
    of_class: str | None = None
    """Of more than two classes, the one whose score it adds to."""


@dataclass(frozen=True)
class Reference:
    """The training samples' mean profile, which each sample is normalised to by itself."""

    features: tuple[str, ...]
    profile: tuple[float, ...]
    """For counts, the mean proportions times the mean depth. Otherwise, the mean logarithms."""
    depth: float = 0.0
    """For counts, the mean depth."""
    floor: float = 0.0
    """For relative values, what is added before the logarithm is taken."""
    is_logged: bool = False
    """Whether the values come as logarithms."""


@dataclass(frozen=True)
class Calibration:
    """A class's log odds are its intercept plus the slope times its score."""

    intercept: tuple[float, ...]
    slope: float
    shares: tuple[float, ...]
    """Of the training samples. The class whose probability most exceeds its share is predicted."""


@dataclass(frozen=True)
class LockedModel:
    format: Literal["steadyrank model"]
    version: int
    outcome: str
    kind: Kind
    classes: tuple[str, ...]
    """The reference comes first. Two classes share one score, which is high for the second."""
    values: Values
    intercept: tuple[float, ...]
    terms: tuple[Term, ...]
    """For more than two classes, all the terms of one class come before those of the next."""
    calibration: Calibration | None = None
    levels: dict[str, tuple[str, ...]] | None = None
    """All the levels of each clinical column that is a category."""
    reference: Reference | None = None

    def __post_init__(self) -> None:
        scores, ours, theirs = len(self.scored), self.calibration, self.reference
        check_distinct("class", self.classes, limits.SAMPLES)
        check_distinct("feature", self.panel, limits.PANEL)
        check_distinct("feature", self.needed, limits.FEATURES)
        check_names("column", [self.outcome, *self.clinical])
        in_order = [(*_name(term), each) for each in self.scored for term in self.once]
        numbers = [
            *self.intercept,
            *(each for term in self.terms for each in (term.weight, term.centre, term.scale)),
        ]
        numbers += [*ours.intercept, ours.slope] if ours else []
        numbers += [*theirs.profile, theirs.depth, theirs.floor] if theirs else []
        levels = self.levels or {}
        is_whole = (
            len(self.intercept) == scores
            and set(self.needed) >= set(self.panel) != set()
            and [(*_name(term), term.of_class) for term in self.terms] == in_order
            and all(term.scale > 0 for term in self.terms)
            and all(term.level in levels.get(term.column or "", [None]) for term in self.terms)
            and np.isfinite(numbers).all()
            and (self.kind == "classes") == (len(self.classes) > 1) == (ours is not None)
            and (self.values == "measured") == (theirs is None)
        )
        if ours:
            sizes = len(ours.intercept), len(ours.shares)
            is_whole = is_whole and sizes == (scores, len(self.classes)) and min(ours.shares) > 0
        if theirs:
            size = {"counts": theirs.depth, "relative": theirs.floor}.get(self.values, 1)
            is_whole = is_whole and len(theirs.profile) == len(theirs.features) and size > 0
        if not is_whole:
            raise InputError("The parts of the model do not fit together")

    @property
    def scored(self) -> tuple[str | None, ...]:
        """The class of each score. A model with only one score has None."""
        return self.classes if len(self.classes) > 2 else (None,)

    @property
    def once(self) -> tuple[Term, ...]:
        """The terms of the first score. Those of the others differ only in weight."""
        return self.terms[: len(self.terms) // len(self.scored)]

    @property
    def panel(self) -> list[str]:
        return [term.feature for term in self.once if term.column is None]

    @property
    def clinical(self) -> list[str]:
        return list(dict.fromkeys(term.column for term in self.once if term.column is not None))

    @property
    def needed(self) -> list[str]:
        """The features that scoring looks at."""
        return list(self.reference.features) if self.reference else self.panel

    @property
    def weights(self) -> NDArray[np.float64]:
        """Scores by terms."""
        return np.array([term.weight for term in self.terms]).reshape(len(self.scored), -1)

    def to_file(self) -> bytes:
        import msgspec

        plain = {name: part for name, part in msgspec.to_builtins(self).items() if part is not None}
        plain["terms"] = [
            {name: cell for name, cell in term.items() if cell is not None} for term in plain["terms"]
        ]
        return json.dumps(plain, ensure_ascii=False, indent=1).encode() + b"\n"

    @classmethod
    def from_file(cls, name: str, content: bytes) -> Self:
        import msgspec

        again = "Give the file as `signature` wrote it."
        try:
            plain = json.loads(content)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{name} is not JSON ({error}).\n{again}") from None
        if not isinstance(plain, dict) or plain.get("format") != FORMAT:
            raise InputError(f"{name} is no locked model of steadyrank.\n{again}")
        if plain.get("version") != VERSION:
            raise InputError(
                f"{name} is not of version {VERSION}, which this release reads.\nUpgrade steadyrank."
            )
        try:
            return msgspec.convert(plain, cls)
        except (msgspec.ValidationError, UnicodeError) as error:
            raise InputError(f"{name} is damaged: {str(error).rstrip('.')}.\n{again}") from None


def _name(term: Term) -> tuple[str, str | None, str | None]:
    return term.feature, term.column, term.level
