"""One run's ranked list, and what is known of the run."""

import sys
from collections.abc import Hashable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from steadyrank import limits
from steadyrank.errors import InputError, LimitError, quoted
from steadyrank.model.names import check_names, checked_name, checked_text


class Reordered(Sequence[str]):
    """Names in another order. The runs of a study share one array of them, so none is looked up twice."""

    def __init__(self, names: NDArray[np.object_], order: NDArray[np.integer]) -> None:
        self.names, self.order = names, order

    def __len__(self) -> int:
        return len(self.order)

    def __getitem__(self, at: Any) -> Any:
        return self.names[self.order[at]].tolist() if isinstance(at, slice) else self.names[self.order[at]]

    def __iter__(self) -> Iterator[str]:
        return iter(self[:])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and self[:] == list(other)

    def __hash__(self) -> int:
        return hash(tuple(self))


@dataclass(frozen=True)
class Outline:
    """What results need to know of a run's samples, once their names are withheld."""

    key: str
    """Random text that is equal for equal training sets. It is empty if the training set is not known."""
    drawn: int
    """The training samples, of which a bootstrap counts some twice."""
    trained: int
    """The distinct training samples."""
    tested: int
    """The held-out samples, or 0 if their number is not known."""
    apart_from: tuple[str, ...] = ()
    """The keys of the training sets that this one is paired with, and shares no sample with."""

    def __post_init__(self) -> None:
        if not (0 <= self.trained <= self.drawn < 2**31 and 0 <= self.tested < 2**31):
            raise InputError("A run's numbers of samples do not fit together.")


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
    outline: Outline | None = None
    """It stands in for `samples`, `tested` and `missed`, where those are withheld."""
    aucs: Mapping[int, float] | None = None
    """For each k, the AUC that goes with the error, where steadyrank measured that on classes."""
    classifier: str | None = None
    """The model that `assess` measured the errors with. Releases that did not record it had the SVM."""

    def __post_init__(self) -> None:
        if not all(0 <= each <= 1 for each in (self.aucs or {}).values()):
            raise InputError("An AUC is from 0 to 1.")
        check_names("sample", {*(self.samples or ()), *(self.tested or ())})
        for k, error in (self.errors or {}).items():
            # The error for a number is a ratio, and may pass 1. The user's own would be a percentage.
            most = sys.float_info.max if self.measured_on else 1
            if not (1 <= k <= limits.FEATURES and 0 <= error <= most):
                raise InputError(f"A test error is from 0 to 1, at a k of 1 or more; got {error} at k = {k}.")
        for k, missed in (self.missed or {}).items():
            if untested := set(missed).difference(self.tested or ()):
                raise InputError(f"At k = {k}, {quoted(sorted(untested))} is misclassified but not tested.")

    @property
    def training_set(self) -> Hashable | None:
        """A value that is equal for runs with the same training samples. None if those are not known."""
        return (self.outline.key if self.outline else tuple(sorted(self.samples or ()))) or None

    @property
    def drawn(self) -> int:
        """The number of training samples, of which a bootstrap counts some twice."""
        return self.outline.drawn if self.outline else len(self.samples or ())

    @property
    def trained(self) -> int:
        """The number of distinct training samples."""
        return self.outline.trained if self.outline else len(set(self.samples or ()))

    @property
    def named(self) -> frozenset[str]:
        """The samples on either side of the split."""
        return frozenset([*(self.samples or ()), *(self.tested or ())])

    def held_out(self, cohort: Set[str]) -> int:
        """The number of test samples: those recorded, or else the rest of the cohort. 0 if not known."""
        if self.outline:
            return self.outline.tested
        trained = set(self.samples or ())
        return len(set(self.tested or ())) or (len(cohort - trained) if trained and trained <= cohort else 0)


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
