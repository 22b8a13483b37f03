"""Whether the features predict the outcome of held-out samples better than chance."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from steadyrank.errors import counted
from steadyrank.figures.findings.finding import Basis, Estimate, Finding, nearest
from steadyrank.figures.results import Results, Row
from steadyrank.model.outcome import Kind
from steadyrank.queries import signature
from steadyrank.queries.accuracy import chance_held_out
from steadyrank.queries.cohort import dropped_samples
from steadyrank.spelling import command
from steadyrank.wording import listed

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
class Validated(Finding):
    """The answer of a signature."""

    asks = "Does it predict?"
    in_brief = 2
    said: tuple[str, ...]

    def sentences(self) -> Iterator[str]:
        yield from self.said


@dataclass(frozen=True)
class Prediction(Finding):
    """What the runs' test errors tell, where there is no signature."""

    asks = "Does it predict?"
    in_brief = 2
    kind: Kind | None
    basis: Basis
    error: Estimate
    auc: Estimate
    chance: float
    """The lower of the cohort's and the held-out samples', whose classes can fall otherwise."""
    covariates: tuple[str, ...]
    dropped_samples: int
    how_to_validate: str

    @classmethod
    def of(cls, results: Results) -> Self | None:
        runs, question = len(results.snapshot), results.question
        table = results.accuracy.dropna(subset="error")
        table = table[2 * table["runs"] >= runs]
        if table.empty:
            return None
        row: Row = dict.fromkeys(("auc", "auc_low", "auc_high"), np.nan) | nearest(table, results.k)
        return cls(
            None if results.outcome is None else results.outcome.kind,
            Basis(row["k"], row["runs"], runs),
            Estimate.of(row, "error"),
            Estimate.of(row, "auc", "auc_low", "auc_high"),
            np.fmin(row["chance"], chance_held_out(results.snapshot)),
            tuple(name for name in question.covariates if name != question.group),
            dropped_samples(results.snapshot),
            command("signature", results.name) if results.outcome is not None else "",
        )

    @property
    def verdict(self) -> str:
        if np.isnan(self.chance) and not self.auc.is_known:
            return "That cannot be said without a linked data set, which gives the level of chance."
        if np.isnan(self.error.high):
            return "That cannot be said without an interval, which needs each run's training samples."
        if self.auc.low > 0.5 if self.auc.is_known else self.error.high < self.chance - _ROUNDING:
            return (
                f"Not known: the features may only track {listed(self.covariates)}."
                if self.covariates
                else "Yes."
            )
        if self.kind == "classes" and not self.auc.is_known:
            return "Not known: the error does not show it, but that also hangs on the mix of classes."
        return "No, not beyond what chance allows."

    def sentences(self) -> Iterator[str]:
        yield self.verdict
        start, (what, style, yardstick) = (
            f"With the top {counted(self.basis.k, 'feature')}",
            _ERRORS[self.kind],
        )
        if self.auc.is_known:
            yield f"{start}, the AUC on held-out samples is {self.auc} over {self.basis}; guessing gives 0.5."
        else:
            against = "" if np.isnan(self.chance) else f"; {yardstick} {self.chance:{style}}"
            yield f"{start}, {what} is {self.error:{style}} over {self.basis}{against}."
        if self.dropped_samples:
            yield f"This is without {counted(self.dropped_samples, 'dropped sample')}, which may flatter it."
        yield self.how_to_validate and f"For a validated panel: {self.how_to_validate}"


@dataclass(frozen=True)
class NoPrediction(Finding):
    """Test errors or a signature are stored, but nothing can be concluded from them."""

    asks = "Does it predict?"
    in_brief = 2
    reason: str

    def sentences(self) -> Iterator[str]:
        yield "Not known."
        yield self.reason


def prediction_finding(results: Results) -> Finding | None:
    if found := results.validation:
        return Validated(tuple(signature.sentences(results.snapshot, found)))
    if reason := results.signature_withheld or results.errors_withheld:
        return NoPrediction(reason)
    if results.accuracy.empty:
        return None
    return Prediction.of(results) or NoPrediction("At no k do half of the runs have a test error.")
