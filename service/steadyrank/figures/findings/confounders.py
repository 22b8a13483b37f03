"""Whether another column of the sample sheet could explain what was found, and how to adjust for it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from steadyrank import notes
from steadyrank.analysis import plan
from steadyrank.analysis.asking import Asked
from steadyrank.errors import InputError
from steadyrank.figures.findings.finding import Finding
from steadyrank.figures.results import Results
from steadyrank.figures.wording import agreeing
from steadyrank.measures.association import log_rank_scores, p_between_groups
from steadyrank.model.column_names import A_BATCH, COMBINED
from steadyrank.model.outcome import Classes, Outcome, Survival
from steadyrank.operations.renewing import resample_command
from steadyrank.store.freshness import samples_of
from steadyrank.wording import listed

_MOST_LEVELS = 10
_SAMPLES_A_LEVEL = 3
_LEVEL = 0.01
_NEAR_COPY = 0.75
"""The share of the errors of guessing the outcome that knowing a near copy of it removes."""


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
    near_copies: tuple[str, ...] = ()
    """Those that nearly do, and are not named like a batch."""
    advice: tuple[str, str] | None = None
    """One of the others, and the command that adds it to the covariates."""

    @classmethod
    def of(cls, results: Results) -> Self | None:
        if results.cohort is None or (outcome := results.outcome) is None:
            return None
        sheet, allowed_for = results.cohort.sheet, {*results.question.columns, COMBINED}
        found, inseparable, near = {}, [], []
        for name in (each for each in sheet if each not in allowed_for):
            known = np.flatnonzero(~sheet.missing(name))
            groups, levels = pd.factorize(np.array(sheet.values_of(name), object)[known])
            if not 2 <= len(levels) <= min(_MOST_LEVELS, len(known) / _SAMPLES_A_LEVEL):
                continue
            own = outcome.take(known)
            if (p := p_between_groups(_scores(own), groups)) < _LEVEL:
                found[name] = p
                if len(set(zip(groups, own.texts(), strict=True))) == len(levels):
                    inseparable.append(name)
                elif _is_near_copy(groups, own) and not A_BATCH.search(name):
                    near.append(name)
        if not found:
            return None
        ordered = dict(sorted(found.items(), key=lambda each: each[1]))
        commands = (
            (name, _adjusting_for(name, results)) for name in ordered if name not in (*inseparable, *near)
        )
        advice = next(((name, command) for name, command in commands if command), None)
        return cls(
            outcome.name, ordered, tuple(inseparable), results.resampling is not None, tuple(near), advice
        )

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
        if self.near_copies:
            names = listed(f"“{name}”" for name in self.near_copies)
            yield (
                f"{names} {agreeing(self.near_copies, 'is', 'are')} nearly the outcome itself, so adjusting "
                f"for {agreeing(self.near_copies, 'it', 'them')} would leave little to find."
            )
        if self.advice:
            yield f"If “{self.advice[0]}” is no consequence of the outcome, adjust for it: `{self.advice[1]}`"


def _adjusting_for(column: str, results: Results) -> str | None:
    """The command that asks the same with one more covariate. None if it would be refused."""
    recipe, linked = results.resampling, samples_of(results.snapshot)
    if recipe is None or linked is None:
        return None
    covariates = [*recipe.question.covariates, column]
    try:
        with notes.collected():
            adjusted = plan.planned(
                recipe.dataset, linked, recipe.ranker, Asked(covariates, [column]), plan.Drawing(), recipe
            )
            plan.check(adjusted, linked)
    except InputError:
        return None
    words, runs = "resample" if recipe.outside else "study", max(len(results.snapshot), 2)
    return resample_command(
        results.snapshot, adjusted, f"{results.name}-{column}".replace("/", "_"), words, runs=runs
    )


def _is_near_copy(groups: NDArray[np.intp], outcome: Outcome) -> bool:
    """By Goodman and Kruskal's λ for classes, and otherwise by the share of the variance that it explains."""
    scores = _scores(outcome)
    sums = pd.DataFrame(scores).groupby(groups).sum().to_numpy()
    if isinstance(outcome, Classes):
        return bool(
            len(groups) - sums.max(axis=1).sum() <= (1 - _NEAR_COPY) * (len(groups) - sums.sum(axis=0).max())
        )
    return bool(np.var((sums / np.bincount(groups)[:, None])[groups]) >= _NEAR_COPY * np.var(scores))


def _scores(outcome: Outcome) -> NDArray[np.float64]:
    if isinstance(outcome, Classes):
        return np.equal.outer(outcome.codes, np.arange(len(outcome.levels))).astype(float)
    if isinstance(outcome, Survival):
        return log_rank_scores(outcome.time, outcome.event)[:, None]
    return pd.DataFrame(outcome.columns()).rank().to_numpy()
