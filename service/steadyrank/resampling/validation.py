"""One run of complete validation: all that is learnt is learnt from its training samples alone."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from steadyrank.errors import InputError, quoted
from steadyrank.measures.default_ks import default_ks
from steadyrank.model.dataset import LabelledMatrix
from steadyrank.model.ranking import Annotation, Ranking
from steadyrank.resampling.designs import Cohort, Split
from steadyrank.resampling.procedure import Method
from steadyrank.resampling.training import Training


@dataclass(frozen=True, eq=False)
class Study:
    """What all runs share. A worker is sent it once."""

    features: NDArray[np.object_]
    values: NDArray[np.float64]
    """Features in rows; the cohort's samples in columns."""
    cohort: Cohort
    method: Method

    @classmethod
    def of(cls, matrix: LabelledMatrix, cohort: Cohort, method: Method) -> Self:
        columns = pd.Index(matrix.samples).get_indexer(pd.Index(cohort.samples))
        values = np.ascontiguousarray(matrix.values[:, columns])
        if np.isinf(values).any():
            row, column = np.argwhere(np.isinf(values))[0]
            raise InputError(
                f"Feature {quoted([matrix.features[row]])} is {values[row, column]} in sample "
                f"{quoted([cohort.samples[column]])}. A classifier needs finite or missing values; "
                "if these are logarithms of counts, take log(count + 1)."
            )
        return cls(np.array(matrix.features, dtype=object), values, cohort, method)

    def validate(self, split: Split) -> Ranking:
        """Rank on the training samples, and classify the others with the top k features."""
        training = self.training(split)
        ranking = self.method.rank(training)
        return replace(ranking, annotation=self.test(training, split, self._rows(ranking)), source="resample")

    def test(self, training: Training, split: Split, rows: NDArray[np.integer]) -> Annotation:
        """The errors on the held-out samples, at each default k that the ranked rows reach."""
        ks = [k for k in default_ks(np.array([len(self.features)])).tolist() if k <= len(rows)]
        values = training.standardise(self.values[:, np.concatenate([split.train, split.test])])
        predictions = self.method.classify(values[rows], training.labels, ks, training.seed)
        tested, truth = (
            np.array(self.cohort.samples, dtype=object)[split.test],
            self.cohort.labels[split.test],
        )
        missed = {k: tuple(tested[guess != truth]) for k, guess in zip(ks, predictions, strict=True)}
        errors = {k: len(wrong) / len(tested) for k, wrong in missed.items()}
        return Annotation(tuple(training.samples), errors, tuple(tested), missed)

    def order(self, job: tuple[Cohort, Split]) -> NDArray[np.int32]:
        """The ranked rows of one run on a cohort with other labels."""
        cohort, split = job
        return self._rows(self.method.rank(replace(self, cohort=cohort).training(split)))

    def training(self, split: Split) -> Training:
        cohort = self.cohort
        training = Training(
            split.run,
            self.features,
            np.array(cohort.samples, dtype=object)[split.train],
            np.ascontiguousarray(self.values[:, split.train]),
            cohort.labels[split.train],
            np.array(sorted(set(cohort.classes)), dtype=object),
            cohort.design.seed_for(split.run),
        )
        if not training.varying.any():
            raise InputError(f"No feature varies among the training samples of {split.run}.")
        return training

    def _rows(self, ranking: Ranking) -> NDArray[np.int32]:
        ranked = pd.Index(list(ranking.features[: ranking.depth]), dtype=object)
        return pd.Index(self.features, dtype=object).get_indexer(ranked).astype(np.int32)
