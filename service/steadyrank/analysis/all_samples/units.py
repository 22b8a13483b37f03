"""A cohort as the test sees it: independent samples, and the columns of their model under any shuffle."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from steadyrank.analysis import design_matrix
from steadyrank.analysis.all_samples.shuffler import Orders, Shuffler, numbered
from steadyrank.analysis.cohort import Cohort
from steadyrank.analysis.training import Measurements
from steadyrank.measures.compiled import blocks
from steadyrank.measures.models.normalising import Libraries, has_enough_reads
from steadyrank.model.dataset import Values
from steadyrank.model.outcome import Classes, Number, Outcome

Numbers = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Units:
    """Samples that share a group, an outcome and any interaction's level are made one.

    They are not independent. Counts are added, and other values and the covariates are averaged.
    """

    given: Numbers
    """The values with samples in rows. Counts stay counts, and other amounts are logarithms."""
    kind: Values
    library_sizes: Numbers | None
    covariates: Numbers
    """The columns to adjust for, as far as no shuffle changes them."""
    outcome: Outcome
    shuffler: Shuffler
    modifier: Numbers | None = None
    """For an interaction, 1 for each sample of the named level and 0 for the others."""
    moves_modifier: bool = False
    """Whether shuffles move that, and not the outcome: it alone is the same throughout each group."""
    are_common: NDArray[np.bool_] | None = None
    is_logged: bool = False
    """Whether steadyrank takes the logarithm."""

    @classmethod
    def of(cls, measurements: Measurements, cohort: Cohort) -> Self:
        kind, modifier, texts = measurements.kind, cohort.modifier, cohort.outcome_texts
        levels = [0.0] * len(texts) if modifier is None else modifier.tolist()
        cells = numbered(list(zip(cohort.groups, texts, levels, strict=True)))
        first = np.unique(cells, return_index=True)[1]
        given, sizes, covariates = (
            measurements.by_sample,
            measurements.library_sizes,
            measurements.covariate_columns,
        )
        are_common, is_logged = None, kind == "counts"
        if kind not in ("counts", "measured"):
            amounts = measurements.amounts
            given, are_common, is_logged = amounts.of_all(), amounts.are_common(), amounts.takes_logarithm
        if len(first) < len(cells):
            members = (cells == np.arange(len(first))[:, None]).astype(np.float64)
            given = members @ given if kind == "counts" else _means(members, given)
            sizes, covariates = None if sizes is None else members @ sizes, _means(members, covariates)
        mixed = cohort.share_of_mixed_groups
        moves_modifier = modifier is not None and mixed(texts) > 0 and not mixed(levels)
        moved, blocks_ = texts, cohort.blocks
        if moves_modifier:
            classes = texts if isinstance(cohort.outcome, Classes) else [""] * len(texts)
            moved, blocks_ = (
                list(map(str, levels)),
                [(*block[:-1], each) for block, each in zip(blocks_, classes, strict=True)],
            )
        are_classes = moves_modifier or isinstance(cohort.outcome, Classes)
        shuffler = Shuffler.of(cohort.groups, moved, blocks_, first, are_classes)
        outcome = cohort.outcome.take(first)
        if modifier is not None:
            modifier = modifier[first]
            fixed = design_matrix.outcome_columns(outcome) if moves_modifier else modifier
            covariates = np.column_stack([covariates, fixed])
        return cls(
            given,
            kind,
            sizes,
            design_matrix.usable(covariates),
            outcome,
            shuffler,
            modifier,
            moves_modifier,
            are_common,
            is_logged,
        )

    def __len__(self) -> int:
        return len(self.given)

    @property
    def is_counts(self) -> bool:
        return self.kind == "counts"

    @cached_property
    def values(self) -> Numbers:
        """The values ready to compare: counts become log-CPM."""
        if not self.is_counts:
            return self.given
        libraries, everyone = Libraries(self.given, self.library_sizes), np.arange(len(self))
        return libraries.log_cpm(everyone, libraries.scale(everyone))

    @cached_property
    def means(self) -> Numbers:
        return self.values.mean(axis=0)

    @cached_property
    def are_testable(self) -> NDArray[np.bool_]:
        """For each feature, whether there is enough of it to be worth testing. No shuffle changes that."""
        if not self.is_counts:
            return np.ones(self.given.shape[1], np.bool_) if self.are_common is None else self.are_common
        if isinstance(self.outcome, Classes):
            cells = self.outcome.codes + 2 * (0 if self.modifier is None else self.modifier)
            fewest = float(np.unique(cells, return_counts=True)[1].min())
        else:
            column = design_matrix.outcome_columns(self.outcome)[:, 0]
            fewest = 1 / (1 / len(self) + (column**2).max() / (column**2).sum())
        own = self.library_sizes
        return has_enough_reads(
            self.given, self.given.sum(1) if own is None else np.exp(np.log(own).mean(1)), fewest
        )

    @property
    def real_order(self) -> Orders:
        """The one labelling in which nothing has moved."""
        return np.arange(len(self))[None]

    @property
    def questions(self) -> int:
        """The number of tests that each feature gets."""
        return len(self._outcome_rows)

    def tested_columns(self, orders: Orders) -> Numbers:
        """As rows, for each labelling in turn: the number, the second of two classes, or each of more.

        For an interaction it is that times the modifier.
        """
        if self.modifier is not None:
            return self._moving[orders] * (self._outcome_rows[0] if self.moves_modifier else self.modifier)
        return np.ascontiguousarray(self._outcome_rows[:, orders].transpose(1, 0, 2)).reshape(-1, len(self))

    def main_effect(self, order: NDArray[np.intp]) -> Numbers | None:
        """An interaction's column to adjust for that moves with a shuffle. None if groups stand for it."""
        return self._moving[order] if self._has_main_effect else None

    def covariates_under(self, order: NDArray[np.intp]) -> Numbers:
        """All the columns to adjust for under one labelling."""
        main = self.main_effect(order)
        return (
            self.covariates
            if main is None
            else design_matrix.usable(np.column_stack([self.covariates, main]))
        )

    @cached_property
    def _outcome_rows(self) -> Numbers:
        if isinstance(self.outcome, Classes):
            levels = len(self.outcome.levels)
            return (self.outcome.codes == np.arange(levels == 2, levels)[:, None]).astype(np.float64)
        return (
            self.outcome.values[None]
            if isinstance(self.outcome, Number)
            else design_matrix.outcome_columns(self.outcome).T
        )

    @property
    def _moving(self) -> Numbers:
        return self.modifier if self.modifier is not None and self.moves_modifier else self._outcome_rows[0]

    @cached_property
    def _has_main_effect(self) -> bool:
        beside = design_matrix.usable(np.column_stack([self.covariates, self._moving]))
        return self.modifier is not None and beside.shape[1] > self.covariates.shape[1]


def _means(members: Numbers, values: Numbers) -> Numbers:
    means = np.empty((len(members), values.shape[1]))
    for some in blocks(values.shape[1], 4096):
        seen = ~np.isnan(block := values[:, some])
        origin = np.fmax.reduce(block, axis=0)  # A constant feature must stay exactly constant.
        with np.errstate(invalid="ignore"):
            means[:, some] = origin + members @ np.where(seen, block - origin, 0) / (members @ seen)
    return means
