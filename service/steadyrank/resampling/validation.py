"""One run of complete validation: all that is learnt is learnt from its training samples alone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from steadyrank.errors import InputError, quoted
from steadyrank.measures.default_ks import default_ks
from steadyrank.model.dataset import LabelledMatrix
from steadyrank.model.outcome import Outcome
from steadyrank.model.ranking import Annotation, Ranking
from steadyrank.resampling.classifiers import Rows
from steadyrank.resampling.covariates import typed_sheet
from steadyrank.resampling.designs import Cohort, Split
from steadyrank.resampling.procedure import Method
from steadyrank.resampling.ranked import Ranked
from steadyrank.resampling.training import Measurements, Training


class Order(NamedTuple):
    """What a shuffle keeps of a run."""

    rows: NDArray[np.int32]
    statistic: NDArray[np.float64] | None


@dataclass(frozen=True, eq=False)
class Validation:
    """What all runs share. A worker is sent it once."""

    measurements: Measurements
    cohort: Cohort
    method: Method
    content: str
    """The digest of what the test errors are measured on."""

    @classmethod
    def of(cls, matrix: LabelledMatrix, cohort: Cohort, method: Method, content: str) -> Self:
        matrix = matrix.take(cohort.samples)
        values = matrix.values
        check_finite(matrix.features, cohort.samples, values)
        measurements = Measurements.of(
            matrix.features,
            cohort.samples,
            values,
            matrix.counts,
            typed_sheet(cohort),
            cohort.design.covariates,
            matrix.library_sizes,
        )
        return cls(measurements, cohort, method, content)

    def validate(self, split: Split) -> Ranking:
        """Rank on the training samples, and predict the others from the top k features."""
        training = self.training(split)
        ranked = self.method.rank(training)
        return replace(
            ranked.ranking(), annotation=self.test(training, split, ranked.rows), source="resample"
        )

    def test(self, training: Training, split: Split, rows: NDArray[np.integer]) -> Annotation:
        """The errors on the held-out samples, at each default k that the ranked rows reach."""
        ks, outcome = [k for k in self._ks if k <= len(rows)], self.cohort.outcome
        tested = np.array(self.cohort.samples, dtype=object)[split.test]
        errors, missed = {}, {}
        if ks:
            values = Rows(partial(training.with_held_out, held_out=split.test), rows[: ks[-1]])
            predictions = self.method.predict(values, training.outcome, ks, training.seed)
            for k, predicted in zip(ks, predictions, strict=True):
                # Held-out samples that are all censored, for one, tell nothing.
                if np.isfinite(error := outcome.error(predicted, split.train, split.test)):
                    errors[k], missed[k] = error, tuple(tested[outcome.missed(predicted, split.test)])
        return Annotation(tuple(training.samples), errors, tuple(tested), missed, self.content)

    def ranked(self, job: tuple[Outcome, Split]) -> Ranked:
        """One run on any labelling of the cohort."""
        return self.method.rank(self.training(job[1], job[0]))

    def order(self, job: tuple[Outcome, Split]) -> Order:
        ranked = self.ranked(job)
        return Order(ranked.rows, ranked.scores if self.method.statistic else None)

    def training(self, split: Split, outcome: Outcome | None = None) -> Training:
        outcome = self.cohort.outcome if outcome is None else outcome
        return self.measurements.training(split.run, split.train, outcome, split.seed)

    @cached_property
    def _ks(self) -> list[int]:
        return default_ks(np.array([len(self.measurements.features)])).tolist()


def check_finite(features: Sequence[str], samples: Sequence[str] | None, values: NDArray[np.float64]) -> None:
    """The refusal names the sample, unless `samples` is None."""
    if np.isinf(values).any():
        row, column = np.argwhere(np.isinf(values))[0]
        where = "a sample" if samples is None else f"sample {quoted([samples[column]])}"
        raise InputError(
            f"Feature {quoted([features[row]])} is {values[row, column]} in {where}. A model needs finite or "
            "missing values; if these are logarithms of counts, store the counts themselves."
        )
