"""A study in memory: runs on the real outcome, the same runs on its shuffles, and the test on all samples.

Each run is a complete validation. All that it learns, it learns from its training samples alone.
"""

from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from steadyrank.analysis import selection
from steadyrank.analysis.all_samples.testing import on_all_samples
from steadyrank.analysis.classifiers import Rows
from steadyrank.analysis.cohort import Cohort
from steadyrank.analysis.permutations import shuffles_of
from steadyrank.analysis.ranked import Ranked
from steadyrank.analysis.ranker import Ranker
from steadyrank.analysis.splits import Split, splits_of
from steadyrank.analysis.training import Measurements, Training
from steadyrank.analysis.workers import Workers
from steadyrank.errors import InputError, quoted
from steadyrank.measures.default_ks import default_ks
from steadyrank.measures.prediction.concordance import auc
from steadyrank.measures.selection.totals import Totals, fixed_sizes
from steadyrank.model.dataset import LabelledMatrix
from steadyrank.model.effects import AllSamplesTest
from steadyrank.model.outcome import Classes, Outcome
from steadyrank.model.ranking import Annotation, Ranking
from steadyrank.model.recipe import Splitting
from steadyrank.model.shuffle import Shuffle
from steadyrank.notes import progress


class Order(NamedTuple):
    """The part of a run that a selection needs: its ranked rows, and every row's statistic if it has one."""

    rows: NDArray[np.int32]
    statistic: NDArray[np.float64] | None


@dataclass(frozen=True, eq=False)
class Study:
    """All that the runs share. A worker is sent it once."""

    measurements: Measurements
    cohort: Cohort
    splitting: Splitting
    ranker: Ranker
    content: str = ""
    """The digest of the data, which each run's test errors record."""

    @classmethod
    def of(
        cls, matrix: LabelledMatrix, cohort: Cohort, splitting: Splitting, ranker: Ranker, content: str = ""
    ) -> Self:
        matrix = matrix.take(cohort.samples)
        check_finite(matrix.features, cohort.samples, matrix.values)
        return cls(Measurements.for_cohort(matrix, cohort), cohort, splitting, ranker, content)

    def splits(self, runs: int) -> list[Split]:
        return splits_of(self.cohort, self.splitting, runs)

    def runs(self, splits: Sequence[Split], workers: Workers) -> Generator[Ranking, None, None]:
        """The runs of these splits on the real outcome, with their test errors."""
        return workers.each(self.run, splits, threads=self.ranker.threads, features=self._features)

    def shuffles(
        self, runs: Mapping[int, int], depths: ArrayLike, workers: Workers
    ) -> Generator[tuple[int, Shuffle], None, None]:
        """Repeat the runs on shuffles of the outcome, and sum up each shuffle when its runs are done.

        `runs` has the number of runs for each shuffle's number, and `depths` are those of the real runs.
        """
        every = shuffles_of(self.cohort, self.splitting.seed, max(runs, default=0))
        sizes: dict[int, int] = {}

        def work() -> Iterator[tuple[Outcome, Split]]:
            for permutation, number in runs.items():
                cohort = every[permutation - 1]
                sizes[permutation] = len(splits := splits_of(cohort, self.splitting, number))
                yield from ((cohort.outcome, split) for split in splits)

        with closing(self._orders(work(), workers)) as made:
            orders = progress(made, "Runs on shuffled outcomes", sum(runs.values()))
            for permutation in runs:
                its = [next(orders)]  # By then `work` has said how many there are.
                its += islice(orders, sizes[permutation] - 1)
                statistics = [each.statistic for each in its if each.statistic is not None] or None
                rows = [each.rows for each in its]
                shuffle = selection.summed_up(rows, self._features, depths, statistics, self.ranker.statistic)
                del its, statistics, rows
                yield permutation, shuffle
            next(orders, None)  # This lets the workers and the progress bar finish.

    def test(self, at_least: int, workers: Workers) -> AllSamplesTest:
        """Test the ranker's statistic on all samples, against its usual number of shuffles or `at_least`."""
        assert self.ranker.test is not None
        kind, seed = self.ranker.test, self.splitting.seed
        return on_all_samples(self.measurements, self.cohort, kind, seed, at_least, workers, self.content)

    def select(self, runs: int, permutations: int, by: str, workers: Workers) -> selection.Selection:
        """Make the runs and the shuffles, and give each row of the matrix its q-value."""
        real = list(self._orders(((self.cohort.outcome, split) for split in self.splits(runs)), workers))
        depths = np.array([len(each.rows) for each in real])
        possible = len(shuffles_of(self.cohort, self.splitting.seed, permutations))
        wanted = dict.fromkeys(range(1, possible + 1), len(real))
        shuffles = [shuffle for _, shuffle in self.shuffles(wanted, depths, workers)]
        depth = selection.cut_depth(depths, shuffles)
        depth = self._features if depth is None else depth
        totals = Totals.none(self._features)
        for rows, statistic in real:
            totals.add(rows[:depth], None if statistic is None else fixed_sizes(statistic[rows[:depth]]))
        null = np.array([selection.null_scores(each, depth, self._features, by) for each in shuffles])
        return selection.selected_from(totals, len(real), null, by)

    def run(self, split: Split) -> Ranking:
        """Rank on the training samples, and predict the others from the top k features."""
        training = self.training(split)
        ranked = self.ranker.rank(training)
        errors = self.test_errors(training, split, ranked.rows)
        return replace(ranked.ranking(), annotation=errors, source="resample")

    def test_errors(self, training: Training, split: Split, rows: NDArray[np.integer]) -> Annotation:
        """The errors on the held-out samples, at each default k that the ranked rows reach."""
        ks, outcome = [k for k in self._ks if k <= len(rows)], self.cohort.outcome
        tested = np.array(self.cohort.samples, dtype=object)[split.test]
        errors, missed, aucs = {}, {}, {}
        if ks and self.cohort.modifier is None:  # An interaction's features are not meant to predict.
            values = Rows(partial(training.with_held_out, held_out=split.test), rows[: ks[-1]])
            predictions = self.ranker.predict(values, training.outcome, ks, training.seed)
            for k, predicted in zip(ks, predictions.answers, strict=True):
                # Some held-out samples give no error, such as those that are all censored.
                if np.isfinite(error := outcome.error(predicted, split.train, split.test)):
                    errors[k], missed[k] = error, tuple(tested[outcome.missed(predicted, split.test)])
            if isinstance(outcome, Classes):
                found = auc(predictions.scores, outcome.codes[split.test])[:, 0].tolist()
                aucs = {k: each for k, each in zip(ks, found, strict=True) if np.isfinite(each)}
        return Annotation(
            tuple(training.samples), errors, tuple(tested), missed, self.content, aucs=aucs or None
        )

    def ranked(self, job: tuple[Outcome, Split]) -> Ranked:
        """Rank one training set under any outcome of the cohort, real or shuffled."""
        return self.ranker.rank(self.training(job[1], job[0]))

    def training(self, split: Split, outcome: Outcome | None = None) -> Training:
        outcome = self.cohort.outcome if outcome is None else outcome
        return self.measurements.training(split.run, split.train, outcome, split.seed)

    def _orders(
        self, jobs: Iterable[tuple[Outcome, Split]], workers: Workers
    ) -> Generator[Order, None, None]:
        return workers.each(self._order, jobs, threads=self.ranker.threads, features=self._features)

    def _order(self, job: tuple[Outcome, Split]) -> Order:
        ranked = self.ranked(job)
        return Order(ranked.rows, ranked.scores if self.ranker.statistic else None)

    @property
    def _features(self) -> int:
        return len(self.measurements.features)

    @cached_property
    def _ks(self) -> list[int]:
        return default_ks(np.array([self._features])).tolist()


def check_finite(features: Sequence[str], samples: Sequence[str] | None, values: NDArray[np.float64]) -> None:
    """The refusal names the sample, unless `samples` is None."""
    if np.isinf(values).any():
        row, column = np.argwhere(np.isinf(values))[0]
        where = "a sample" if samples is None else f"sample {quoted([samples[column]])}"
        raise InputError(
            f"Feature {quoted([features[row]])} is {values[row, column]} in {where}. A model needs finite or "
            "missing values; if these are logarithms of counts, store the counts themselves."
        )
