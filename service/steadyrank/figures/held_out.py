"""The plots of a signature. Each is drawn only from the scores of samples that a model had not seen."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from steadyrank.errors import counted, quoted
from steadyrank.figures.drawing import predictions
from steadyrank.figures.plots import NothingToPlot
from steadyrank.figures.results import Results
from steadyrank.model.outcome import KINDS, Classes, Kind, Number, Outcome, Survival
from steadyrank.model.signature import HeldOut
from steadyrank.queries import signature, verdicts
from steadyrank.spelling import option
from steadyrank.store.experiment import stored_signature
from steadyrank.wording import listed

Array = NDArray[np.float64]
PLOTS: dict[Kind, tuple[str, ...]] = {
    "classes": ("roc", "calibration"),
    "number": ("calibration",),
    "survival": ("survival",),
}


@dataclass(frozen=True, eq=False)
class _Scores:
    held_out: HeldOut
    outcome: Outcome
    """Of each sample that was ever held out."""
    sample: NDArray[np.intp]
    """Each row's place among those."""
    subtitle: str

    @classmethod
    def of(cls, results: Results, plot: str) -> Self:
        if refusal := signature.obstacle(results.snapshot):
            raise NothingToPlot(str(refusal))
        found, held_out = signature.current(results.snapshot), stored_signature.held_out(results.snapshot)
        if plot not in PLOTS[found.kind]:
            raise NothingToPlot(
                f"The outcome of {quoted([results.name])} is {KINDS[found.kind]}.\nGive "
                f"{option('kind', PLOTS[found.kind][0])}."
            )
        if held_out is None or results.cohort is None:
            raise NothingToPlot(
                f"{quoted([results.name])} lost its samples' scores when it was parted from its data set."
            )
        tested, sample = np.unique(held_out.rows, return_inverse=True)
        outcome = results.cohort.outcome.take(results.cohort.positions(held_out.samples[at] for at in tested))
        own = found.of(found.model)
        subtitle = (
            f"{results.asked}. Models of {listed([counted(found.k, 'feature'), *found.request.clinical])} "
            "have "
            f"{verdicts.worded(own)}.{' That is not beyond what chance allows.' * (not own.beats_chance)}"
        )
        return cls(held_out, outcome, sample, subtitle)

    def means(self, rows: tuple[float, ...]) -> Array:
        """Each sample's mean over the runs that held it out."""
        return np.bincount(self.sample, rows) / np.bincount(self.sample)

    def classes(self) -> dict[int, str]:
        """Those that get a curve, by their codes."""
        reference, *others = levels = self.outcome.classes("This plot").levels
        if len(others) == 1:
            return {1: f"{others[0]} against {reference}"}
        return {code: f"{name} against the rest" for code, name in enumerate(levels)}


def roc(results: Results) -> Figure:
    found = _Scores.of(results, "roc")
    codes, curves = found.outcome.classes("This plot").codes[found.sample], {}
    for (code, name), scores in zip(found.classes().items(), found.held_out.scores, strict=True):
        if 0 < np.count_nonzero(codes == code) < len(codes):
            curves[name] = np.array(scores), codes == code
    return predictions.roc(curves, found.subtitle)


def calibration(results: Results) -> Figure:
    found = _Scores.of(results, "calibration")
    if isinstance(outcome := found.outcome, Number):
        return predictions.predicted_numbers(
            outcome.name, found.means(found.held_out.scores[0]), outcome.values, found.subtitle
        )
    assert isinstance(outcome, Classes)
    chances = found.held_out.probabilities
    curves = {
        outcome.levels[code]: (found.means(chances[code]), outcome.codes == code) for code in found.classes()
    }
    return predictions.calibration(curves, found.subtitle)


def survival(results: Results) -> Figure:
    found = _Scores.of(results, "survival")
    outcome = found.outcome
    assert isinstance(outcome, Survival)
    is_high = found.means(found.held_out.scores[0]) > 0
    return predictions.risk_groups(outcome.name, outcome.time, outcome.event, is_high, found.subtitle)
