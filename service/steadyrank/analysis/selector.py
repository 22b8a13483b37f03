"""A study's selection as a scikit-learn feature selector."""

import warnings
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d, validate_data

from steadyrank import notes
from steadyrank.analysis import plan
from steadyrank.analysis.all_samples.effects import effects_of
from steadyrank.analysis.asking import Asked
from steadyrank.analysis.ranker import Ranker, described
from steadyrank.analysis.rankers.built_in import default_ranker
from steadyrank.analysis.selection import BY
from steadyrank.analysis.study import Study
from steadyrank.analysis.workers import Workers
from steadyrank.errors import UsageError, quoted
from steadyrank.inputs.datasets.value_kinds import kind_of
from steadyrank.model.dataset import VALUES, LabelledMatrix, Values
from steadyrank.model.outcome import Classes, Number, Outcome, Survival
from steadyrank.model.recipe import EXTERNAL
from steadyrank.model.sheet import ColumnType, Sheet, as_cell

_MOST_CLASS_CODES = 6
_GROUP = "the groups"


class Selector(SelectorMixin, BaseEstimator):
    """Select the features that `study` would, at a false discovery rate. It needs no store.

    Args:
        ranker: A built-in ranker's name, a function or an estimator, as for `study`. By default limma, or
            cox for survival.
        fdr: The share of false features to allow.
        by: What the selection goes by, as for `select`.
        runs: The number of training sets.
        permutations: The number of shuffles of the outcome. By default as many as `study` makes.
        values: "counts", "intensities", "relative" or "measured". By default, what the values look like.
        best: Which of a function's scores come first: "high", "low", "abs" or "ratio".
        seed: It decides every random draw.
        jobs: Local processes or threads. By default one for each core.

    Attributes:
        q_values_: For each feature, the lowest false discovery rate at which it is selected.
        effects_: Each feature's effect on all samples, as `select` gives it.
        pvalues_: Each feature's p-value.

    Example:
        make_pipeline(Selector(ranker="limma", fdr=0.1), LogisticRegression()).fit(X, y)
    """

    def __init__(
        self,
        ranker: Any = None,
        fdr: float = 0.1,
        *,
        by: str | None = None,
        runs: int = plan.STUDY_RUNS,
        permutations: int | None = None,
        values: Values | None = None,
        best: Any = None,
        seed: int = 0,
        jobs: int | None = None,
    ) -> None:
        self.ranker, self.fdr, self.by, self.runs, self.permutations = ranker, fdr, by, runs, permutations
        self.values, self.best, self.seed, self.jobs = values, best, seed, jobs

    def fit(self, X: Any, y: Any, groups: Any = None, covariates: Any = None) -> Self:
        """Test every feature.

        Args:
            X: The values, with samples in rows. A DataFrame's index names the samples, which decide the
                random draws as they do in `study`.
            y: Classes; a number; or survival, as a structured array of event and time. Whole numbers with
                over 6 values are a number.
            groups: Each sample's group, such as its patient.
            covariates: A table with a row for each sample, and a column for each thing to adjust for.
        """
        self._check_parameters()
        with notes.collected() as said:
            matrix = self._matrix(X, y, groups, covariates)
            known, ranker = matrix.without_values(), self.ranker
            ranker = default_ranker(matrix.outcome) if ranker is None else ranker
            asked = Asked(
                [name for name in matrix.sheet if name != _GROUP], group=None if groups is None else _GROUP
            )
            spec = described(ranker, matrix.outcome, best=self.best)
            recipe = plan.planned("X", known, spec, asked, plan.Drawing(seed=self.seed, halves=True))
            aim = plan.Aim(self.fdr, self.by, self.permutations)
            plan.check(recipe, known)
            plan.check_aim(recipe, known, self.runs, aim)
            cohort = plan.cohort_of(recipe, known)
            study = Study.of(matrix, cohort, recipe.splitting, Ranker.of(spec, cohort.outcome, ranker))
            if aim.is_by_test(spec):
                test = study.test(aim.test_shuffles, Workers(self.jobs))
                self.q_values_, effects = test.q_values, test.effects
            else:
                found = study.select(self.runs, aim.shuffles(spec), self.by or "rank", Workers(self.jobs))
                self.q_values_, effects = found.q_values, effects_of(study.measurements, cohort)
            self.effects_, self.pvalues_ = effects.effect, effects.p_value
        for each in said:
            if isinstance(each, notes.Caution):
                warnings.warn(each, stacklevel=2)
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _get_support_mask(self) -> NDArray[np.bool_]:
        check_is_fitted(self)
        return self.q_values_ <= self.fdr

    def _check_parameters(self) -> None:
        if not 0 < self.fdr < 1:
            raise UsageError(f"`fdr` takes a number above 0 and below 1, not {self.fdr}.")
        if self.values not in (None, *VALUES):
            raise UsageError(f"`values` takes one of {quoted(VALUES)}, not {self.values!r}.")
        if self.by not in (None, *BY):
            raise UsageError(f'`by` takes "test", "rank" or "statistic", not {self.by!r}.')
        if isinstance(self.ranker, str) and self.ranker == EXTERNAL:
            raise UsageError("A selector makes its own runs, so its ranker cannot be external.")

    def _matrix(self, X: Any, y: Any, groups: Any, covariates: Any) -> LabelledMatrix:
        if y is None:
            raise UsageError("Selector requires y to be passed, but the target y is None.")
        values = validate_data(
            self, X, dtype=np.float64, ensure_all_finite="allow-nan", ensure_min_samples=4
        ).T
        check_consistent_length(values.T, y, groups, covariates)
        has_names = isinstance(X, pd.DataFrame) and X.index.is_unique
        samples = list(map(str, X.index)) if has_names else _numbered(values.shape[1])
        features = list(getattr(self, "feature_names_in_", _numbered(len(values))))
        table = pd.DataFrame() if covariates is None else pd.DataFrame(covariates)
        cells = {str(name): list(map(as_cell, column)) for name, column in table.items()}
        cells |= {} if groups is None else {_GROUP: list(map(as_cell, groups))}
        types = dict.fromkeys(map(str, table.select_dtypes("category")), ColumnType("category"))
        kind = self.values or kind_of("X", values)
        return LabelledMatrix(features, samples, values, _outcome(y), Sheet(cells, types), kind)


def _numbered(count: int) -> list[str]:
    return [f"{number:0{len(str(count))}}" for number in range(count)]


def _outcome(y: Any) -> Outcome:
    if fields := getattr(getattr(y, "dtype", None), "names", None):
        event, time = (y[name] for name in fields)
        return Survival("time", time, event)
    is_category = isinstance(getattr(y, "dtype", None), pd.CategoricalDtype)
    given = pd.Series(column_or_1d(y, warn=True)).infer_objects()
    if given.isna().any() or given.isin([np.inf, -np.inf]).any():
        raise UsageError("Input y contains NaN or infinity. Every sample needs its outcome.")
    is_number = given.dtype.kind in "iuf" and not is_category
    if is_number and (given.nunique() > _MOST_CLASS_CODES or (given.nunique() > 2 and (given % 1).any())):
        return Number("y", given.to_numpy(float))
    return Classes("y", list(map(as_cell, given)))
