"""What a ranker is given."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from steadyrank.analysis import design_matrix
from steadyrank.analysis.cohort import Cohort
from steadyrank.analysis.ranked import Ranked
from steadyrank.errors import InputError
from steadyrank.inputs.rankings.ordering import order_by
from steadyrank.measures.models.centring import Amounts
from steadyrank.measures.models.moments import Moments
from steadyrank.measures.models.normalising import Libraries, Scale
from steadyrank.measures.quick_order import untied_order
from steadyrank.measures.random_keys import random_keys
from steadyrank.model.dataset import LabelledMatrix, Values
from steadyrank.model.outcome import Classes, Outcome


@dataclass(frozen=True, eq=False)
class Measurements:
    """A cohort's values and sample sheet, from which every training set is drawn."""

    features: NDArray[np.object_]
    samples: NDArray[np.object_]
    by_sample: NDArray[np.float64]
    """The values as measured, with samples in rows. A missing value is NaN."""
    kind: Values
    sheet: pd.DataFrame
    covariates: tuple[str, ...]
    """The columns of the sheet to adjust for. No value of theirs is missing."""
    library_sizes: NDArray[np.float64] | None = None
    """The library sizes that the counts came with, if any, with samples in rows."""
    modifier: NDArray[np.float64] | None = None
    """For an interaction, 1 for each sample of the named level and 0 for the others."""

    @classmethod
    def of(
        cls,
        features: Sequence[str] | NDArray[np.object_],
        samples: Sequence[str] | NDArray[np.object_],
        values: NDArray[np.float64],
        kind: Values = "measured",
        sheet: pd.DataFrame | None = None,
        covariates: Sequence[str] = (),
        library_sizes: NDArray[np.float64] | None = None,
    ) -> Self:
        """`values` has features in rows, and `sheet` has a row for each sample."""
        names = np.array(samples, dtype=object)
        sheet = pd.DataFrame(index=names) if sheet is None else sheet.set_axis(pd.Index(names))
        by_sample = np.ascontiguousarray(values.T, np.float64)
        sizes = None if library_sizes is None else np.ascontiguousarray(library_sizes.T)
        return cls(np.array(features, dtype=object), names, by_sample, kind, sheet, tuple(covariates), sizes)

    @classmethod
    def for_cohort(cls, matrix: LabelledMatrix, cohort: Cohort) -> Self:
        matrix, sheet = matrix.take(cohort.samples), cohort.typed_sheet()
        covariates, sizes = cohort.question.covariates, matrix.library_sizes
        made = cls.of(matrix.features, cohort.samples, matrix.values, matrix.kind, sheet, covariates, sizes)
        return replace(made, modifier=cohort.modifier)

    def training(self, run: str, positions: NDArray[np.intp], outcome: Outcome, seed: int) -> "Training":
        """The training set of the samples at `positions`. `outcome` is that of the whole cohort."""
        return Training(run, self, np.ascontiguousarray(positions, np.intp), outcome.take(positions), seed)

    def rows_of(self, features: Sequence[str]) -> NDArray[np.intp]:
        """Each feature's row, or -1."""
        return self._index.get_indexer(pd.Index(features, dtype=object))

    @cached_property
    def _index(self) -> "pd.Index[Any]":
        return pd.Index(self.features, dtype=object)

    @cached_property
    def libraries(self) -> Libraries:
        return Libraries(np.asarray(self.by_sample), self.library_sizes)

    @cached_property
    def amounts(self) -> Amounts:
        return Amounts(np.asarray(self.by_sample), self.kind == "relative")

    @cached_property
    def by_name(self) -> NDArray[np.intp]:
        return np.argsort(self.features, kind="stable")

    @cached_property
    def covariate_columns(self) -> NDArray[np.float64]:
        return design_matrix.covariate_columns(self.sheet, self.covariates)

    def __getstate__(self) -> dict[str, Any]:
        """A worker is sent nothing that it can work out."""
        return {name: getattr(self, name) for name in self.__dataclass_fields__}


@dataclass(frozen=True, eq=False)
class Training:
    """One run's training samples. All that it offers a ranker is worked out from them alone."""

    run: str
    _all: Measurements
    _positions: NDArray[np.intp]
    outcome: Outcome
    seed: int

    @property
    def features(self) -> NDArray[np.object_]:
        return self._all.features

    @property
    def samples(self) -> NDArray[np.object_]:
        """The training samples' names. A bootstrap repeats some."""
        return self._all.samples[self._positions]

    @property
    def labels(self) -> NDArray[np.intp]:
        """Each sample's class, as its position in `classes`."""
        return self.outcome.classes("This ranker").codes

    @property
    def classes(self) -> NDArray[np.object_]:
        """The classes' names, the reference first."""
        return np.array(self.outcome.classes("This ranker").levels, dtype=object)

    @property
    def sheet(self) -> pd.DataFrame:
        """The training samples' rows of the sample sheet, with this run's outcome."""
        sheet = self._all.sheet.iloc[self._positions].copy()
        for name, column in self.outcome.columns().items():
            sheet[name] = column
        return sheet

    @property
    def is_counts(self) -> bool:
        return self._all.kind == "counts"

    @property
    def given(self) -> NDArray[np.float64]:
        """The values as the data set has them, with features in rows. Counts stay counts."""
        return np.ascontiguousarray(self._all.by_sample[self._positions].T)

    @property
    def library_sizes(self) -> NDArray[np.float64] | None:
        """The normalisation that the counts came with: one row, or a row for each feature."""
        return None if self._all.library_sizes is None else self._all.library_sizes[self._positions].T

    @cached_property
    def values(self) -> NDArray[np.float64]:
        """The values ready to compare, with features in rows. Amounts become logarithms, and a gap is NaN."""
        matrix, rows = self.in_place
        return np.ascontiguousarray(matrix[rows].T)

    @cached_property
    def in_place(self) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
        """`values` without a copy: a matrix with samples in rows, and the only rows that may be read."""
        return self._ready(self._positions)

    @cached_property
    def varying(self) -> NDArray[np.bool_]:
        """The features that take two values or more. The others say nothing, and are left unranked."""
        if not (varying := self._moments.varying).any():
            raise InputError(f"No feature varies among the training samples of {self.run}.")
        return varying

    @cached_property
    def standardised(self) -> NDArray[np.float64]:
        """`values` with mean 0 and standard deviation 1. A missing value becomes the mean."""
        scaled, values = np.zeros(self.values.shape), self.values[self.varying]
        scaled[self.varying] = (values - np.nanmean(values, 1)[:, None]) / np.nanstd(values, 1)[:, None]
        scaled[np.isnan(scaled)] = 0
        return scaled

    def with_held_out(
        self, rows: NDArray[np.integer], held_out: Sequence[int] | NDArray[np.intp]
    ) -> NDArray[np.float64]:
        """Some rows of `standardised`, followed by other samples of the cohort on the same scale."""
        others = np.asarray(held_out, np.intp)
        matrix, samples = (
            self._ready(np.concatenate([self._positions, others])) if len(others) else self.in_place
        )
        return self._moments.standardised(matrix, samples, rows).T

    @property
    def covariates(self) -> NDArray[np.float64]:
        """The columns to adjust for, as far as they vary among these samples."""
        return self._model[0]

    @property
    def target(self) -> NDArray[np.float64]:
        """The columns to test: the outcome's or, for an interaction, its product with the other column."""
        return self._model[1]

    @property
    def design(self) -> NDArray[np.float64]:
        """The design matrix: the intercept, the covariates and then the outcome."""
        return design_matrix.with_intercept(self.covariates, self.target)

    @cached_property
    def effects(self) -> NDArray[np.float64] | None:
        """A number that is positive for a feature that rises with the outcome. Over two classes have none."""
        if self.target.shape[1] > 1:
            return None
        if self._all.modifier is not None:
            return self.adjusted_effects(np.arange(len(self.features)))
        if isinstance(self.outcome, Classes):
            return self.standardised @ ((2 * self.labels - 1) / np.bincount(self.labels)[self.labels])
        return self.standardised @ self.target[:, 0]

    def adjusted_effects(self, rows: NDArray[np.integer]) -> NDArray[np.float64]:
        """For some rows, a number with the sign of their effect in a model that holds the covariates."""
        return np.linalg.lstsq(self.design, self.standardised[rows].T)[0][-1]

    def shuffled_rows(self) -> NDArray[np.intp]:
        """The varying features, in an order drawn for this run.

        Of two equal features a solver favours the first. In the file's order, or the alphabet's, that would
        be the same one in every run, and pass for stability.
        """
        rows = self._all.by_name[np.argsort(random_keys(len(self.features), self.seed, "features"))]
        return rows[self.varying[rows]]

    def ordered(
        self,
        keys: Sequence[NDArray[np.float64]],
        rule: str,
        *,
        scores: NDArray[np.float64] | None = None,
        effects: NDArray[np.float64] | None = None,
    ) -> Ranked:
        """Rank by the keys, lowest first, and draw the ties. NaN in the first leaves a feature unranked."""
        if (untied := untied_order(keys[0])) is not None:
            rows, tied = untied, np.zeros(len(untied), np.bool_)
        else:
            drawn, tied = order_by(self.run, self.features, keys)
            rows = drawn.astype(np.int32)
        if not len(rows):
            self.varying  # noqa: B018  It refuses samples in which nothing varies.
        return Ranked(self.run, self.features, rows, tied, rule, scores, effects)

    def by_coefficients(self, rows: NDArray[np.intp], w: NDArray[np.float64], what: str) -> Ranked:
        """Rank some rows by a linear model's coefficients, a column for each model. 0 is unranked."""
        if w.shape[1] > 1:
            used = w.any(axis=1)
            return self.by_importance(rows[used], np.sum(w[used] ** 2, axis=1), f"sum of squared {what}s")
        signed = self.spread(rows, np.where(w[:, 0] == 0, np.nan, w[:, 0]))
        return self.ordered([-np.abs(signed)], f"{what}, largest size first", scores=signed, effects=signed)

    def by_importance(self, rows: NDArray[np.intp], values: NDArray[np.float64], what: str) -> Ranked:
        """Rank some rows, highest first. Zeros that share the last place are unranked."""
        unused = (values == 0) & (np.sum(values == 0) > 1) & ~np.any(values < 0)
        scores = self.spread(rows, np.where(unused, np.nan, values))
        return self.ordered([-scores], f"{what}, highest first", scores=scores, effects=self.effects)

    def spread(self, rows: NDArray[np.intp], values: NDArray[np.float64]) -> NDArray[np.float64]:
        """The values of some rows, with NaN for the other features."""
        every = np.full(len(self.features), np.nan)
        every[rows] = values
        return every

    def _ready(self, positions: NDArray[np.intp]) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
        if self.is_counts:
            matrix, positions = self._all.libraries.log_cpm(positions, self._scale), np.arange(len(positions))
        elif self._all.kind != "measured":
            matrix, positions = (
                self._all.amounts.ready(positions, len(self._positions)),
                np.arange(len(positions)),
            )
        else:
            matrix = np.asarray(self._all.by_sample).view()
        matrix.flags.writeable = False  # A worker's matrix is read-only, and each kind compiles anew.
        return matrix, positions

    @cached_property
    def _model(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        modifier = None if self._all.modifier is None else self._all.modifier[self._positions]
        return design_matrix.model(self._all.covariate_columns[self._positions], self.outcome, modifier)

    @cached_property
    def _scale(self) -> Scale:
        return self._all.libraries.scale(self._positions)

    @cached_property
    def _moments(self) -> Moments:
        return Moments.of(*self.in_place)


Rank = Callable[[Training], Ranked]
