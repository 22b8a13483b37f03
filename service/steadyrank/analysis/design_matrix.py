"""The one place where covariates and an outcome become the columns of a model."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from steadyrank.measures.models import cox
from steadyrank.measures.models.linear_models import independent
from steadyrank.model.outcome import Classes, Number, Outcome, Survival

Columns = NDArray[np.float64]


def covariate_columns(sheet: pd.DataFrame, covariates: Sequence[str]) -> Columns:
    """A numeric covariate is one column. Any other has a column of 0 and 1 for each level but the first."""
    columns = [np.empty((len(sheet), 0))]
    for name in covariates:
        column = sheet[name]
        if pd.api.types.is_numeric_dtype(column) and not pd.api.types.is_bool_dtype(column):
            columns.append(column.to_numpy(np.float64)[:, None])
        else:
            codes = np.unique(list(map(str, column)), return_inverse=True)[1]
            columns.append((codes[:, None] == np.arange(1, codes.max() + 1)).astype(np.float64))
    return np.hstack(columns)


def usable(columns: Columns) -> Columns:
    """The columns standardised, less those that are constant or follow from earlier ones."""
    if not columns.size:
        return columns
    columns = _standardised(columns[:, np.ptp(columns, axis=0) > 0])
    return columns[:, independent(columns)]


def outcome_columns(outcome: Outcome) -> Columns:
    """Classes have a column of 0 and 1 for each but the reference, and a number is standardised.

    For survival it is the event less the events to expect by that time, which is high for an early one.
    """
    match outcome:
        case Classes(codes=codes, levels=levels):
            return (codes[:, None] == np.arange(1, len(levels))).astype(np.float64)
        case Number(values=values):
            return _standardised(values[:, None]) if np.ptp(values) else np.zeros((len(values), 1))
        case Survival(time=time, event=event):
            times = cox.Times.of(time, event)
            residuals = times.event - times.until(times.event / (times.last + 1))
            return residuals[np.argsort(times.order), None]
    raise TypeError(outcome)


def model(covariates: Columns, outcome: Outcome, modifier: Columns | None) -> tuple[Columns, Columns]:
    """The columns to adjust for, and those to test.

    With a `modifier` of 0 and 1, its product with the outcome is tested, and both are adjusted for.
    """
    target = outcome_columns(outcome)
    if modifier is None:
        return usable(covariates), target
    return usable(np.column_stack([covariates, modifier, target])), target * modifier[:, None]


def with_intercept(*columns: Columns) -> Columns:
    return np.concatenate([np.ones((len(columns[0]), 1)), *columns], axis=1)


def _standardised(columns: Columns) -> Columns:
    centred = columns - columns.mean(axis=0)
    return centred / np.sqrt(np.mean(centred**2, axis=0))
