"""Splitting a cohort into training and test samples, once for each run."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count, islice
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from steadyrank.analysis.cohort import Cohort
from steadyrank.analysis.distinct import new_ones
from steadyrank.errors import InputError, quoted
from steadyrank.measures.random_keys import seed_of
from steadyrank.measures.splits import bootstrap, folds, halves, subsample
from steadyrank.model.recipe import Splitting, run_name
from steadyrank.spelling import option

_ATTEMPTS = 100


@dataclass(frozen=True, eq=False)
class Split:
    """One run's samples, as positions in the cohort."""

    run: str
    train: NDArray[np.intp]
    """A bootstrap repeats some positions."""
    test: NDArray[np.intp]
    seed: int = 0
    """The seed for a ranker that draws at random."""

    @classmethod
    def of(cls, run: str, times: NDArray[np.int64], splitting: Splitting) -> Self:
        """`times` says how often each sample of the cohort is trained on."""
        train = np.repeat(np.arange(len(times)), times)
        return cls(run, train, np.flatnonzero(times == 0), seed_of(splitting.seed, run))


def splits_of(cohort: Cohort, splitting: Splitting, runs: int) -> list[Split]:
    """The first `runs` distinct splits, or all if there are fewer. Asking for more leaves these unchanged."""
    draws: Iterator[NDArray[np.int64]] = map(partial(_draw, cohort, splitting), count(1))
    if splitting.scheme != "pairs":  # A pair is new as a whole, so that its halves stay neighbours.
        draws = (times[None] for draw in draws for times in draw)
    draws = new_ones(draws, lambda draw: [times.astype(np.uint8).tobytes() for times in draw])
    every = islice((times for draw in draws for times in draw), runs)
    return [Split.of(run_name(number), times, splitting) for number, times in enumerate(every, 1)]


def _draw(cohort: Cohort, splitting: Splitting, number: int) -> NDArray[np.int64]:
    """How often each sample is trained on. There is one row, two for a pair, or one for each fold."""
    units = cohort.units
    for attempt in range(_ATTEMPTS):
        key = (splitting.seed, splitting.scheme, number, attempt)
        if splitting.folds is not None:
            by_unit = folds(units, splitting.folds, *key)
        elif splitting.fraction is not None:
            by_unit = subsample(units, splitting.fraction, *key)[None]
        else:
            by_unit = halves(units, *key) if splitting.scheme == "pairs" else bootstrap(units, *key)[None]
        times = by_unit[:, units.of_sample]
        lack = next(filter(None, (_lack(cohort, np.flatnonzero(row)) for row in times)), None)
        if lack is None:
            return times
    more = option("scheme", "subsample")
    if splitting.scheme in ("subsample", "cv"):
        more = f"raise {option('fraction' if splitting.folds is None else 'folds')}"
    raise InputError(f"This design leaves {lack}. Train on more: {more}.")


def _lack(cohort: Cohort, train: NDArray[np.intp]) -> str | None:
    """Why these training samples will not do. None if they will."""
    if len(train) == len(cohort.samples):
        return "no sample to test on"
    if cohort.modifier is not None and not cohort.can_test_interaction(train):
        return "training samples in which the interaction cannot be tested"
    if cohort.question.strata and not cohort.varies_in_a_block(train.tolist()):
        return "training samples whose covariates determine their outcome"
    return cohort.outcome.lack(train)


def recorded_split(run: str, trained: Sequence[str], cohort: Cohort) -> Split:
    """The split of a run that was made elsewhere, from the names of its training samples."""
    train = pd.Index(cohort.samples).get_indexer(pd.Index(trained))
    if foreign := [sample for sample, place in zip(trained, train, strict=True) if place < 0]:
        raise InputError(f"Run {quoted([run])} trained on {quoted(foreign)}, which the data set lacks.")
    test = np.setdiff1d(np.arange(len(cohort.samples)), train)
    if not len(test):
        raise InputError(f"Run {quoted([run])} must leave some samples to test on.")
    if lack := cohort.outcome.lack(np.unique(train)):
        raise InputError(f"Run {quoted([run])} has {lack}, so no model can be fitted.")
    return Split(run, train, test)
