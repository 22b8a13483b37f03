"""The plain values that pass from the readers to the store. Each checks itself when it is made."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from steadyrank import limits
from steadyrank.errors import InputError, LimitError, quoted

# Control characters, and the lone surrogates that stand for undecodable bytes in a path or an argument.
_UNSTORABLE_IN_NAME = re.compile("[\x00-\x1f\x7f\ud800-\udfff]")
_UNSTORABLE_IN_TEXT = re.compile("[\x00\ud800-\udfff]")


def checked_name(kind: str, name: object) -> str:
    """The name of a feature, run, sample or class, without surrounding spaces."""
    if not isinstance(name, str):
        raise InputError(f"A name must be text, but the {kind} name {name!r} is not.")
    name = str(name).strip()
    if not name:
        raise InputError(f"The {kind} name is empty.")
    if len(name) > limits.NAME_LENGTH:
        raise LimitError(
            f"The {kind} name {quoted([name])} has {len(name):,} characters; "
            f"the limit is {limits.NAME_LENGTH}."
        )
    if _UNSTORABLE_IN_NAME.search(name):
        raise InputError(f"The {kind} name {quoted([name])} holds a control character. Remove it.")
    return name


def checked_title(kind: str, name: object) -> str:
    """The name of an experiment, data set or module set, which is also one segment of a URL."""
    title = checked_name(kind, name)
    if "/" in title or title in (".", ".."):
        raise InputError(f'The {kind} name {quoted([title])} cannot hold "/", or be "." or "..".')
    return title


def checked_text(kind: str, text: str) -> str:
    """Free text, such as a description, that both databases can hold."""
    if len(text) > limits.TEXT_LENGTH:
        raise LimitError(f"The {kind} has {len(text):,} characters; the limit is {limits.TEXT_LENGTH:,}.")
    if _UNSTORABLE_IN_TEXT.search(text):
        raise InputError(f"The {kind} {quoted([text])} holds a character that is not text. Remove it.")
    return text


def check_names(kind: str, names: Iterable[str]) -> None:
    """Refuse names that `checked_name` would refuse or change."""
    for name in names:
        if checked_name(kind, name) != name:
            raise InputError(f"The {kind} name {quoted([name])} has spaces around it. Remove them.")


def check_distinct(kind: str, names: Sequence[str], most: int) -> None:
    """Refuse more than `most` names, a bad name, and one that appears twice."""
    if len(names) > most:
        raise LimitError(f"There are {len(names):,} {kind}s; the limit is {most:,}.")
    check_names(kind, names)
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"The {kind} {quoted(repeated)} appears more than once.")


@dataclass(frozen=True)
class Annotation:
    """What is known of a run besides its ranking. None is "not recorded"."""

    samples: tuple[str, ...] | None = None
    """The training samples. A bootstrap may name one twice."""
    errors: Mapping[int, float] | None = None
    """For each k, the error on held-out samples of a classifier that uses the top k features."""
    tested: tuple[str, ...] | None = None
    """The held-out samples."""
    missed: Mapping[int, tuple[str, ...]] | None = None
    """For each k, the held-out samples that were misclassified."""

    def __post_init__(self) -> None:
        check_names("sample", {*(self.samples or ()), *(self.tested or ())})
        for k, error in (self.errors or {}).items():
            if not (1 <= k <= limits.FEATURES and 0 <= error <= 1):
                raise InputError(f"A test error is from 0 to 1, at a k of 1 or more; got {error} at k = {k}.")
        for k, missed in (self.missed or {}).items():
            if untested := set(missed).difference(self.tested or ()):
                raise InputError(f"At k = {k}, {quoted(sorted(untested))} is misclassified but not tested.")


@dataclass(frozen=True, eq=False)
class Ranking:
    """One run's ranked list, with its ties already drawn.

    The feature names are checked by the store, which knows which of them are new.
    """

    name: str
    features: Sequence[str]
    """Best first; after the first `depth` come the unranked ones, sorted by name."""
    depth: int
    tied: NDArray[np.bool_]
    """For each ranked place, whether the draw among ties decided it."""
    ranked_by: str
    """The rule, such as "P.Value, lowest first" or "list order"."""
    scores: NDArray[np.float64] | None = None
    """For each ranked place, the value that it was ranked by, as the input had it."""
    directions: NDArray[np.int8] | None = None
    """For each ranked place, the sign of the effect: 1, -1, or 0 for none or not known."""
    statistics: NDArray[np.float64] | None = None
    """For each ranked place, the signed statistic (such as t), where the score is not that itself."""
    source: str = ""
    meta: Mapping[str, str] = field(default_factory=dict)
    annotation: Annotation = Annotation()

    def __post_init__(self) -> None:
        object.__setattr__(self, "name", checked_name("run", self.name))
        if len(self.features) > limits.FEATURES:
            raise LimitError(
                f"{self.source or self.name} has {len(self.features):,} features; "
                f"the limit is {limits.FEATURES:,}."
            )
        by_place = [
            each for each in (self.tied, self.scores, self.directions, self.statistics) if each is not None
        ]
        if not 0 <= self.depth <= len(self.features) or any(each.shape != (self.depth,) for each in by_place):
            raise InputError(f"Run {quoted([self.name])} needs one value for each of its ranked features.")
        if self.directions is not None and np.any(self.directions != np.sign(self.directions)):
            raise InputError(f"Run {quoted([self.name])} has a direction other than 1, -1 or 0.")
        check_names("metadata key", self.meta)
        for text in (self.ranked_by, self.source, *self.meta.values()):
            checked_text("metadata value", text)


@dataclass(frozen=True, eq=False)
class LabelledMatrix:
    """Measurements of features in samples, with each sample's class."""

    features: Sequence[str]
    samples: Sequence[str]
    values: NDArray[np.float64]
    """Features in rows, samples in columns; NaN where a value is missing."""
    classes: Sequence[str]
    sheet: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The sample sheet's other columns, such as a patient, with "" for an empty cell."""

    def __post_init__(self) -> None:
        check_distinct("feature", self.features, limits.FEATURES)
        check_distinct("sample", self.samples, limits.SAMPLES)
        check_names("class", set(self.classes))
        check_names("column", self.sheet)
        if self.values.shape != (len(self.features), len(self.samples)) or not self.values.size:
            raise InputError(
                "A data set needs features, samples, and a value for each feature in each sample."
            )
        if any(len(column) != len(self.samples) for column in (self.classes, *self.sheet.values())):
            raise InputError("A sample sheet needs one row for each sample.")


@dataclass(frozen=True)
class ModuleSet:
    """Named sets of features. They may overlap."""

    sets: Mapping[str, tuple[str, ...]]

    def __post_init__(self) -> None:
        check_names("module", self.sets)
        members = {feature for features in self.sets.values() for feature in features}
        if not members:
            raise InputError("A module set needs at least one module with a feature in it.")
        check_distinct("feature", list(members), limits.FEATURES)
