"""Whether the top features predict the outcome of held-out samples better than chance."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from steadyrank.errors import counted
from steadyrank.figures.findings.finding import Basis, Estimate, Finding, nearest
from steadyrank.figures.results import Results
from steadyrank.model.outcome import Kind
from steadyrank.queries.accuracy import chance_held_out
from steadyrank.queries.cohort import dropped_samples

_ROUNDING = 1e-9
_ERRORS: dict[Kind | None, tuple[str, str, str]] = {
    "classes": ("the error on held-out samples", ".1%", "always answering the largest class gives"),
    "number": (
        "the squared error on held-out samples, over that of the mean,",
        ".2f",
        "the mean itself gives",
    ),
    "survival": ("1 minus Harrell's C on held-out samples", ".2f", "guessing gives"),
    None: ("the recorded test error", ".3f", "chance gives"),
}
"""By the kind of outcome: what the error is, its format, and what gives the level of chance."""


@dataclass(frozen=True)
class Prediction(Finding):
    asks = "Does it predict?"

    kind: Kind | None
    basis: Basis
    error: Estimate
    chance: float
    chance_held_out: float
    """The same on the samples that were held out, whose classes can fall otherwise than the cohort's."""
    lowest: float
    lowest_basis: Basis
    """Among the k at which at least half of the runs have an error."""
    passed_over: bool
    """Whether fewer runs have errors at some other k."""
    dropped_samples: int

    @classmethod
    def of(cls, results: Results) -> Self | None:
        runs = len(results.snapshot)
        table = results.accuracy.dropna(subset="error")
        table = table[2 * table["runs"] >= runs]
        if table.empty:
            return None
        row, best = nearest(table, results.k), min(table.to_dict("records"), key=lambda each: each["error"])
        return cls(
            None if results.outcome is None else results.outcome.kind,
            Basis(row["k"], row["runs"], runs),
            Estimate.of(row, "error"),
            row["chance"],
            chance_held_out(results.snapshot),
            best["error"],
            Basis(best["k"], best["runs"], runs),
            len(table) < len(results.accuracy),
            dropped_samples(results.snapshot),
        )

    @property
    def verdict(self) -> str:
        if np.isnan(self.chance):
            return "That cannot be said without a linked data set, which gives the level of chance."
        chance = np.fmin(self.chance, self.chance_held_out) - _ROUNDING
        if self.error.high < chance:
            return "Yes."
        if self.error.value >= chance:
            return "No."
        if np.isnan(self.error.high):
            return "That cannot be said without an interval, which needs each run's training samples."
        return "No, not beyond what chance allows."

    def sentences(self) -> Iterator[str]:
        what, style, yardstick = _ERRORS[self.kind]
        yield self.verdict
        yield (
            f"With the top {counted(self.basis.k, 'feature')}, {what} is {self.error:{style}} over "
            f"{self.basis}" + ("." if np.isnan(self.chance) else f"; {yardstick} {self.chance:{style}}.")
        )
        if self.error.value < self.chance and self.chance_held_out < self.chance - 0.005:
            yield f"On the samples that were held out, that answer gives {self.chance_held_out:{style}}."
        if f"{self.lowest:{style}}" != f"{self.error.value:{style}}":
            start = "Where at least half of the runs have an error, the" if self.passed_over else "The"
            yield (
                f"{start} lowest is {self.lowest:{style}}, at k = {self.lowest_basis.k:,} over "
                f"{self.lowest_basis}. As the best of several, that is optimistic."
            )
        if self.dropped_samples:
            yield f"This is without {counted(self.dropped_samples, 'dropped sample')}, which may flatter it."


@dataclass(frozen=True)
class NoPrediction(Finding):
    """Test errors are stored, but nothing can be concluded from them."""

    asks = "Does it predict?"

    reason: str

    def sentences(self) -> Iterator[str]:
        yield "Not known."
        yield self.reason


def prediction_finding(results: Results) -> Finding | None:
    if results.errors_withheld:
        return NoPrediction(results.errors_withheld)
    if results.accuracy.empty:
        return None
    return Prediction.of(results) or NoPrediction("At no k do half of the runs have a test error.")
