"""One run's ranked list, and what is known of the run."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from steadyrank import limits
from steadyrank.errors import InputError, LimitError, quoted
from steadyrank.model.names import check_names, checked_name, checked_text


@dataclass(frozen=True)
class Annotation:
    """What is known of a run besides its ranking. None is "not recorded"."""

    samples: tuple[str, ...] | None = None
    """The training samples. A bootstrap may name one twice."""
    errors: Mapping[int, float] | None = None
    """For each k, the error on held-out samples of a model that uses the top k features."""
    tested: tuple[str, ...] | None = None
    """The held-out samples."""
    missed: Mapping[int, tuple[str, ...]] | None = None
    """For each k, the held-out samples that were misclassified, or badly predicted."""
    measured_on: str | None = None
    """Where steadyrank measured the errors: the data set's digest for the training and held-out samples."""

    def __post_init__(self) -> None:
        check_names("sample", {*(self.samples or ()), *(self.tested or ())})
        for k, error in (self.errors or {}).items():
            # The error for a number is a ratio, and may pass 1. The user's own would be a percentage.
            most = sys.float_info.max if self.measured_on else 1
            if not (1 <= k <= limits.FEATURES and 0 <= error <= most):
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
    fingerprint: str = ""
    """Of the source file: see `fingerprints`."""
    meta: Mapping[str, str] = field(default_factory=dict)
    annotation: Annotation = Annotation()
    labels: Mapping[str, str] = field(default_factory=dict)
    """What some features are shown as, such as a probe's gene symbol, where the run's table said so."""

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
        check_names("label", set(self.labels.values()))
        for text in (self.ranked_by, self.source, self.fingerprint, *self.meta.values()):
            checked_text("metadata value", text)
