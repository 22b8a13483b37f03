"""From held-out scores to a model's measures, each with its interval."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from steadyrank.errors import InputError
from steadyrank.measures.prediction import calibration, tuning
from steadyrank.measures.prediction.concordance import Draws, auc, harrell
from steadyrank.measures.splits import Units, bootstrap, folds
from steadyrank.model.outcome import Classes, Number, Outcome, Survival
from steadyrank.model.signature import Measure, Model, Name

Array = NDArray[np.float64]
_PARTS = 5


class Judged(NamedTuple):
    """One model over all its sizes."""

    measures: list[Measure]
    size: int
    """The place of the size that all samples choose."""
    draws: Array
    """Its first measure in each draw."""
    probabilities: Array | None
    """At that size, classes by rows."""


@dataclass(frozen=True, eq=False)
class Judge:
    """It measures scores that are sizes by columns by rows. A row is one sample in one run."""

    outcome: Outcome
    groups: Sequence[str]
    run: NDArray[np.intp]
    sample: NDArray[np.intp]
    guess: Array | None = None
    """For a number, each row's prediction by a model with no features."""
    seed: int = 0
    is_one_model: bool = False
    """Whether one model is tested on new samples, so that nothing was chosen or fitted on these."""

    @classmethod
    def of_one_model(cls, outcome: Outcome, groups: Sequence[str]) -> "Judge":
        guess = np.full(len(outcome), outcome.values.mean()) if isinstance(outcome, Number) else None
        return cls(outcome, groups, np.zeros(len(outcome), np.intp), np.arange(len(outcome)), guess, 0, True)

    @property
    def chance(self) -> float:
        return 0.0 if isinstance(self.outcome, Number) else 0.5

    def judged(
        self, model: Model, scores: Array, chances: Array | None = None, shares: Array | None = None
    ) -> Judged:
        """A model that is locked brings its own probabilities, and its own shares of the classes."""
        every = self.measured(scores)
        chosen = tuning.least_of_the_best(every[:, : -tuning.DRAWS])
        name, draws = cast(Name, self.outcome.measure), self._at(every, chosen)
        if np.isnan(tuning.mean_and_sd(draws)[1]):
            raise InputError("Too few samples were held out together to measure how well a model predicts.")
        measures = [Measure(model, name, *self.summed_up(name, draws), self.chance)]
        if not isinstance(self.outcome, Classes):
            return Judged(measures, int(chosen[0]), draws, None)
        chances = np.array([self._calibrated_apart(each) for each in scores]) if chances is None else chances
        measures += self._of_probabilities(model, chances, self.shares if shares is None else shares, chosen)
        return Judged(measures, int(chosen[0]), draws, chances[chosen[0]])

    def gain(self, both: Judged, clinical: Judged) -> Measure:
        """A clinical model that does worse than chance lends the features nothing."""
        first = both.measures[0]
        estimate = first.estimate - max(self.chance, clinical.measures[0].estimate)
        sd = tuning.mean_and_sd((both.draws - clinical.draws)[1:])[1]
        return Measure(
            "gain", first.measure, estimate, *tuning.plain_interval(estimate, sd, -np.inf, np.inf), 0.0
        )

    def measured(self, scores: Array) -> Array:
        """The outcome's measure, as sizes by the columns of `_weights`."""
        draws = Draws(self.run, self.sample, self._weights)
        match self.outcome:
            case Classes(codes=codes):
                return auc(scores, codes, draws)
            case Survival(time=time, event=event):
                return harrell(scores[:, 0], time, event, draws)
            case Number(values=values) if self.guess is not None:
                truth = values[self.sample]
                return 1 - self._ratio((scores[:, 0] - truth) ** 2, (self.guess - truth) ** 2)
        raise TypeError(self.outcome)

    def summed_up(self, name: Name, draws: Array, units: int = 0) -> tuple[float, float, float]:
        """The estimate and its interval, from a measure on all samples and then in each draw."""
        estimate, sd = tuning.mean_and_sd(draws[1:])
        estimate, sd = (float(draws[0]), sd) if self.is_one_model else (estimate, tuning.WIDER * sd)
        if name in ("r2", "brier"):
            return estimate, *tuning.plain_interval(estimate, sd, -np.inf if name == "r2" else 0.0, 1.0)
        return estimate, *tuning.share_interval(estimate, sd, units or self._count(self.sample))

    @cached_property
    def shares(self) -> Array:
        """Each class's share of the samples."""
        return np.bincount(self._codes) / len(self._codes)

    def calibrated(self, scores: Array) -> tuple[Array, float]:
        """The intercepts and the slope that turn one size's scores into probabilities."""
        intercepts, slopes = calibration.fitted(scores, self._codes[self.sample], self._once[None])
        return intercepts[0], float(slopes[0])

    def _calibrated_apart(self, scores: Array) -> Array:
        """Each row's probabilities, by a calibration on the other four fifths of the samples."""
        taking_part = folds(self._units, _PARTS, self.seed, "calibration")[
            :, self._units.of_sample[self.sample]
        ]
        intercepts, slopes = calibration.fitted(scores, self._codes[self.sample], taking_part * self._once)
        part = taking_part.argmin(axis=0)
        return calibration.probabilities(scores, intercepts[part].T, slopes[part])

    def _of_probabilities(
        self, model: Model, chances: Array, shares: Array, chosen: NDArray[np.intp]
    ) -> Iterator[Measure]:
        codes = self._codes[self.sample]
        squares = ((chances - (codes == np.arange(len(shares))[:, None])) ** 2).sum(axis=1) / 2
        draws = self._at(self._ratio(squares * self._once, self._once), chosen)
        yield Measure(
            model, "brier", *self.summed_up("brier", draws), float(1 - self.shares @ self.shares) / 2
        )
        if len(shares) == 2:
            is_right, found = predicted(chances, shares) == codes, []
            for own in (codes == 1, codes == 0):
                draws = self._at(self._ratio(is_right * own * self._once, own * self._once), chosen)
                found.append(self.summed_up("sensitivity", draws, self._count(self.sample[own])))
            # Calling samples at random is right for as many cases as it is wrong for others.
            yield Measure(model, "sensitivity", *found[0], 1 - found[1][0])
            yield Measure(model, "specificity", *found[1], 1 - found[0][0])

    def _at(self, every: Array, chosen: NDArray[np.intp]) -> Array:
        """A measure on all samples, and then on those that judge each draw, at the size that it chose."""
        return every[chosen, np.r_[0, -tuning.DRAWS : 0]]

    def _ratio(self, above: Array, below: Array) -> Array:
        """Σ above / Σ below over the rows, under each column of the weights."""
        sums = np.array([np.bincount(self.sample, each, len(self.outcome)) for each in (*above, below)])
        *over, under = sums @ self._weights
        return np.array(over) / np.where(under > 0, under, np.nan)

    def _count(self, samples: NDArray[np.intp]) -> int:
        return len(np.unique(self._units.of_sample[samples]))

    @cached_property
    def _weights(self) -> Array:
        """Samples by columns: 1 for all; how often each draw has each; and what each draw is judged by."""
        drawn = np.array(
            [bootstrap(self._units, self.seed, "draw", number) for number in range(tuning.DRAWS)]
        )
        columns = np.vstack([np.ones(drawn.shape[1]), drawn, drawn if self.is_one_model else drawn == 0])
        return np.ascontiguousarray(columns.T[self._units.of_sample])

    @cached_property
    def _units(self) -> Units:
        return Units.of(self.groups, self.outcome.strata())

    @cached_property
    def _once(self) -> Array:
        """Weights by which each sample's rows add up to 1."""
        return 1 / np.bincount(self.sample)[self.sample]

    @property
    def _codes(self) -> NDArray[np.intp]:
        return self.outcome.classes("A probability").codes


def predicted(chances: Array, shares: Array) -> NDArray[np.intp]:
    """The class whose probability most exceeds its share, so that a rare one is called as readily as any."""
    return np.argmax(chances / shares[:, None], axis=-2)


def aucs_on_one_cohort(
    scores: Array, outcome: Classes, groups: Sequence[str]
) -> list[tuple[float, float, float]]:
    """Each model's AUC on a new cohort, with the ends of its interval."""
    judge = Judge.of_one_model(outcome, groups)
    return [judge.summed_up("auc", each[: -tuning.DRAWS]) for each in judge.measured(scores)]
