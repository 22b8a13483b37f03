"""A resampling design, and the splits that it gives on a data set's samples."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from typing import Literal, Self, get_args

import numpy as np
from numpy.typing import NDArray

from steadyrank.errors import InputError, UsageError, counted, quoted, unknown
from steadyrank.measures.random_keys import seed_of
from steadyrank.measures.splits import Units, bootstrap, folds, shuffled, subsample

Scheme = Literal["subsample", "bootstrap", "cv"]

_ATTEMPTS = 100


@dataclass(frozen=True)
class Design:
    """How samples are split. A setting that the scheme does not use is None."""

    scheme: Scheme = "subsample"
    fraction: float | None = None
    folds: int | None = None
    group: str | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        if self.scheme not in get_args(Scheme):
            raise UsageError(f"The scheme {quoted([self.scheme])} is none of {quoted(get_args(Scheme))}.")
        for option, scheme, default in (("fraction", "subsample", 0.8), ("folds", "cv", 5)):
            if getattr(self, option) is None and self.scheme == scheme:
                object.__setattr__(self, option, default)
            elif getattr(self, option) is not None and self.scheme != scheme:
                raise UsageError(f"--{option} goes with --scheme {scheme}, not with {self.scheme}.")
        if self.fraction is not None and not 0 < self.fraction < 1:
            raise UsageError(f"--fraction is the share trained on, between 0 and 1; got {self.fraction}.")
        if self.folds is not None and self.folds < 2:
            raise UsageError(f"--folds must be at least 2; got {self.folds}.")

    def seed_for(self, run: str) -> int:
        return seed_of(self.seed, run)


@dataclass(frozen=True, eq=False)
class Split:
    """One run's samples, as positions in the cohort."""

    run: str
    train: NDArray[np.intp]
    """A bootstrap repeats some."""
    test: NDArray[np.intp]


def run_name(number: int) -> str:
    """The name of split `number`, counted from 1."""
    return f"run-{number:03d}"


@dataclass(frozen=True, eq=False)
class Cohort:
    """The samples that a design splits, sorted by name."""

    design: Design
    samples: list[str]
    classes: list[str]
    groups: list[str]

    @classmethod
    def of(
        cls,
        design: Design,
        samples: Sequence[str],
        classes: Sequence[str],
        sheet: Mapping[str, Sequence[str]],
        among: Sequence[str] | None = None,
    ) -> Self:
        """From a data set's sample sheet: all of it, or the samples in `among`."""
        if design.group is not None and design.group not in sheet:
            raise unknown("sample sheet column", design.group, sheet)
        groups = samples if design.group is None else sheet[design.group]
        kept = set(samples if among is None else among)
        rows = sorted(row for row in zip(samples, classes, groups, strict=True) if row[0] in kept)
        if blank := [sample for sample, _, group in rows if not group]:
            raise InputError(
                f"The column {quoted([design.group])} is empty for {quoted(blank)}. "
                "Give every sample a group, or leave these out with --drop-samples."
            )
        cohort = cls(design, *([row[column] for row in rows] for column in range(3)))
        cohort._check()
        return cohort

    def shuffled(self, permutation: int) -> Self:
        """The same samples, with their classes permuted at random."""
        key = (self.design.seed, "shuffle", permutation)
        return replace(self, classes=shuffled(self._units, self.samples, self.classes, *key))

    def splits(self, runs: int) -> Iterator[Split]:
        """The first `runs` splits. Each depends on the seed and its own number, and on no other split."""
        every = (counts for draw in count(1) for counts in self._draw(draw))
        for number, counts in zip(range(1, runs + 1), every, strict=False):
            yield Split(
                run_name(number), np.repeat(np.arange(len(counts)), counts), np.flatnonzero(counts == 0)
            )

    @cached_property
    def labels(self) -> NDArray[np.intp]:
        """Each sample's class, numbered in the order of the classes' names."""
        return np.unique(self.classes, return_inverse=True)[1]

    @cached_property
    def _units(self) -> Units:
        return Units.of(self.groups, self.classes)

    def _check(self) -> None:
        names = sorted(set(self.classes))
        if len(names) < 2:
            raise InputError(
                f"Resampling needs two classes or more; the samples have {quoted(names) or 'none'}."
            )
        unit = "sample" if self.design.group is None else "group"
        for name in names:
            size = sum(len(members) for held, members in self._units.strata.items() if name in held)
            if size < 3:
                raise InputError(
                    f"Class {quoted([name])} has {counted(size, unit)}. Resampling needs 3: two to train on "
                    "and one to test. Leave the class's samples out with --drop-samples."
                )
        if (self.design.folds or 0) > len(self._units.names):
            raise InputError(
                f"{counted(len(self._units.names), unit)} cannot fill {self.design.folds} folds."
            )

    def _draw(self, number: int) -> NDArray[np.int64]:
        """How often each sample is trained on: one row, or one for each fold of a cross-validation."""
        design, units = self.design, self._units
        for attempt in range(_ATTEMPTS):
            key = (design.seed, design.scheme, number, attempt)
            if design.folds is not None:
                by_unit = folds(units, design.folds, *key)
            elif design.fraction is not None:
                by_unit = subsample(units, design.fraction, *key)[None]
            else:
                by_unit = bootstrap(units, *key)[None]
            counts = by_unit[:, units.of_sample]
            fewest = ((counts > 0) @ np.eye(self.labels.max() + 1)[self.labels]).min(axis=0)
            if fewest.min() >= 2 and not counts.all(axis=1).any():
                return counts
        short = sorted(set(self.classes))[fewest.argmin()]
        raise InputError(
            f"This design leaves class {quoted([short])} with fewer than "
            "two training samples. Train on more: raise --fraction or --folds."
        )
