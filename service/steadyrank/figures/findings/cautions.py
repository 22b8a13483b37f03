"""Findings that cast doubt on the others."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from steadyrank.figures.findings.finding import Finding
from steadyrank.figures.results import Results
from steadyrank.figures.wording import agreeing, listed
from steadyrank.measures.association import log_rank_scores, p_between_groups
from steadyrank.model.outcome import Classes, Outcome, Survival
from steadyrank.queries.lists import lists_of
from steadyrank.spelling import option

_SHORTEST_TO_REPEAT = 20  # Shorter lists can be the same by merit.
_PLACES_COMPARED = 100
_MOST_LEVELS = 10
_SAMPLES_A_LEVEL = 3
_LEVEL = 0.01


@dataclass(frozen=True)
class OutOfDate(Finding):
    asks = "Is it current?"
    is_caution = True

    message: str

    def sentences(self) -> Iterator[str]:
        yield "No, so nothing is concluded from it."
        yield self.message


@dataclass(frozen=True)
class Repeats(Finding):
    asks = "Do runs repeat one another?"
    is_caution = True

    runs: int
    distinct: int
    what: Literal["training set", "list"]

    @classmethod
    def of(cls, results: Results) -> Self | None:
        snapshot = results.snapshot
        trained = [each.training_set for each in snapshot.annotations() if each.trained]
        if repeated := len(trained) - len(set(trained)):
            return cls(len(snapshot), len(snapshot) - repeated, "training set")
        if len(trained) == len(snapshot) and results.resampling and not results.resampling.outside:
            return None
        lists = lists_of(snapshot, _PLACES_COMPARED)
        tops = [
            lists[run].tobytes() for run in np.flatnonzero(snapshot.depths >= _SHORTEST_TO_REPEAT).tolist()
        ]
        repeated = len(tops) - len(set(tops))
        return cls(len(snapshot), len(snapshot) - repeated, "list") if repeated else None

    def sentences(self) -> Iterator[str]:
        kinds = f"{self.distinct:,} distinct {self.what}{'s' * (self.distinct > 1)}"
        yield f"Yes: the {self.runs:,} runs hold only {kinds}."
        yield (
            "Repeats agree with each other, so the lists look steadier, and the intervals narrower, than "
            "they are."
        )
        if self.what == "list":
            yield "Check that each run had samples of its own, and that no file was added twice."
        else:
            yield (
                "Keep one run for each training set, unless it is the ranker's own randomness that you study."
            )


@dataclass(frozen=True)
class Confounders(Finding):
    """The sample sheet's columns of few levels that go with the outcome, and are no covariates."""

    asks = "Could something else explain it?"
    is_caution = True

    outcome: str
    p_values: dict[str, float]
    """By column, the smallest first."""
    inseparable: tuple[str, ...]
    """Those of them that determine the outcome, so that no model can adjust for them."""
    own_runs: bool
    """Whether steadyrank planned the runs, and so knows that they were not adjusted."""

    @classmethod
    def of(cls, results: Results) -> Self | None:
        if results.cohort is None:
            return None
        sheet, outcome, recipe = results.cohort.sheet, results.cohort.outcome, results.resampling
        allowed_for = (*recipe.question.covariates, recipe.question.group) if recipe else ()
        found, inseparable = {}, []
        for name in (each for each in sheet if each not in allowed_for):
            known = np.flatnonzero(~sheet.missing(name))
            groups, levels = pd.factorize(np.array(sheet.values_of(name), object)[known])
            if not 2 <= len(levels) <= min(_MOST_LEVELS, len(known) / _SAMPLES_A_LEVEL):
                continue
            own = outcome.take(known)
            if (p := p_between_groups(_scores(own), groups)) < _LEVEL:
                found[name] = p
                inseparable += [name] * (len(set(zip(groups, own.texts(), strict=True))) == len(levels))
        ordered = dict(sorted(found.items(), key=lambda each: each[1]))
        return cls(outcome.name, ordered, tuple(inseparable), recipe is not None) if found else None

    def sentences(self) -> Iterator[str]:
        columns = [
            f"“{name}” ({'p < 0.001' if p < 0.001 else f'p = {p:.2g}'})" for name, p in self.p_values.items()
        ]
        goes, it = agreeing(columns, "goes", "go"), agreeing(columns, "it", "them")
        yield f"In the sample sheet, {listed(columns)} {goes} with the outcome “{self.outcome}”."
        unless = "The runs were not adjusted for" if self.own_runs else "Unless the runs were adjusted for"
        yield f"{unless} {it}, {'so ' * self.own_runs}a feature may reflect {it} instead."
        if self.inseparable:
            names = listed(f"“{name}”" for name in self.inseparable)
            yield f"The outcome follows wholly from {names}, so no analysis can tell the two apart."
        if self.own_runs and (rest := [name for name in self.p_values if name not in self.inseparable]):
            yield (
                "For a column that is no consequence of the outcome, resample with "
                f"`{option('covariates', rest[0])}`."
            )


def _scores(outcome: Outcome) -> NDArray[np.float64]:
    if isinstance(outcome, Classes):
        return np.equal.outer(outcome.codes, np.arange(len(outcome.levels))).astype(float)
    if isinstance(outcome, Survival):
        return log_rank_scores(outcome.time, outcome.event)[:, None]
    return pd.DataFrame(outcome.columns()).rank().to_numpy()
