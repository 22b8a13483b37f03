"""Scoring new samples with a locked model. No sample's score depends on another sample."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from steadyrank.analysis.signature.clinical import Clinical
from steadyrank.errors import InputError, counted, quoted
from steadyrank.measures.models.centring import LOGARITHMS
from steadyrank.measures.models.pooled import PooledAmounts, PooledCounts
from steadyrank.measures.prediction.calibration import probabilities
from steadyrank.model.locked import LockedModel
from steadyrank.model.sheet import Sheet
from steadyrank.notes import warn
from steadyrank.spelling import option

Array = NDArray[np.float64]
FAR = 5
"""In SDs of the training samples."""
_OF_THE_PROFILE = {"counts": 0.9, "relative": 0.9, "intensities": 0.5}
"""The share of the reference that a sample must list. A list of intensities leaves out what was not seen."""
_KINDS = {"counts": "read counts", "relative": "relative values", "intensities": "intensities"}


@dataclass(frozen=True, eq=False)
class Scored:
    """It has only the samples that were not refused."""

    samples: NDArray[np.intp]
    scores: Array
    """Columns by samples."""
    probabilities: Array | None
    """Classes by samples."""


def scored(
    model: LockedModel,
    features: Sequence[str],
    samples: Sequence[str],
    values: Array,
    sheet: Sheet,
    named: Callable[[Iterable[str]], str] = quoted,
) -> Scored:
    """`values` has features in rows. A warning names each sample that is refused, unless all are."""
    rows = pd.Index(list(features), dtype=object).get_indexer(pd.Index(model.needed, dtype=object))
    _check_whole(model, rows, features, sheet)
    given = np.where(rows >= 0, values[rows].T, np.nan)
    refusals = _Refusals(samples)
    raw = np.hstack([_normalised(model, given, refusals), _clinical(model, sheet, refusals)])
    for at, name in enumerate(model.panel):
        refusals.add(np.isnan(raw[:, at]), f"there is no value of {quoted([name])}, which is in the panel")
    centres, scales = np.array([(term.centre, term.scale) for term in model.once]).T
    standardised = (raw - centres) / scales
    is_far = np.abs(standardised) > FAR
    refusals.add(
        2 * is_far[:, : len(model.panel)].sum(axis=1) > len(model.panel),
        f"over half of the panel lies beyond {FAR} SD of the training samples, as on another platform or "
        "scale",
    )
    for term, its in zip(model.once, is_far.T, strict=True):
        if term.column is not None and term.level is None:
            refusals.add(
                its,
                f"{quoted([term.column])} lies beyond {FAR} SD of the training samples, as in another unit",
            )
    kept = refusals.settle(named)
    scores = np.array(model.intercept)[:, None] + (model.weights[:, None] * standardised[kept]).sum(axis=2)
    if (own := model.calibration) is None:
        return Scored(kept, scores, None)
    return Scored(kept, scores, probabilities(scores, np.array(own.intercept)[:, None], own.slope))


class _Refusals:
    """Each sample is refused for the first cause that is found."""

    def __init__(self, samples: Sequence[str]) -> None:
        self.samples, self._left = samples, np.ones(len(samples), np.bool_)
        self._causes: dict[str, list[str]] = {}

    def add(self, samples: NDArray[np.bool_] | np.bool_, cause: str) -> None:
        if (new := samples & self._left).any():
            self._causes.setdefault(cause, []).extend(compress(self.samples, new))
            self._left &= ~new

    def settle(self, named: Callable[[Iterable[str]], str]) -> NDArray[np.intp]:
        said = [f"In {named(samples)}, {cause}." for cause, samples in self._causes.items()]
        text = " ".join(said[:5]) + f" There are {len(said) - 5:,} more causes." * (len(said) > 5)
        if not self._left.any():
            raise InputError(
                f"No sample can be scored. {text}\nGive values that were made as the training's were."
            )
        if said:
            warn(f"{counted(int((~self._left).sum()), 'sample is', 'samples are')} refused. {text}")
        return np.flatnonzero(self._left)


def _check_whole(model: LockedModel, rows: NDArray[np.intp], features: Sequence[str], sheet: Sheet) -> None:
    absent = set(compress(model.needed, rows < 0))
    if lacking := [name for name in model.panel if name in absent]:
        raise InputError(
            f"The matrix lacks {len(lacking):,} of the panel's {counted(len(model.panel), 'feature')}: "
            f"{quoted(lacking)}. It has {quoted(features, 3)}.\nGive them all, under the names that the "
            "model has."
        )
    if lacking := [name for name in model.clinical if name not in sheet]:
        raise InputError(
            f"The model also needs {quoted(lacking)} of each sample.\nGive a sample sheet that has "
            f"{'it' if len(lacking) == 1 else 'them'}, with {option('samples')}."
        )


def _normalised(model: LockedModel, given: Array, refusals: _Refusals) -> Array:
    """The panel's values, from those of all the features that are needed. Samples are in rows."""
    refusals.add(np.isinf(given).any(axis=1), "a value is infinite")
    given[np.isinf(given)] = np.nan
    if (reference := model.reference) is None:
        return given
    kind, every, profile = _KINDS[model.values], np.arange(given.shape[1]), np.array(reference.profile)
    refusals.add(
        np.mean(~np.isnan(given), axis=1) < _OF_THE_PROFILE[model.values],
        f"too few of the model's {len(every):,} features have a value: {kind} are normalised by the whole "
        "profile",
    )
    if not reference.is_logged:
        refusals.add((given < 0).any(axis=1), f"a value is negative, and the model takes {kind}")
        given[given < 0] = np.nan
    if model.values == "intensities":
        refusals.add(
            (np.fmax.reduce(given, axis=1) < LOGARITHMS) != reference.is_logged,
            f"the values are{' not' * reference.is_logged} logarithms, unlike those that the model takes",
        )
    panel = pd.Index(reference.features, dtype=object).get_indexer(pd.Index(model.panel, dtype=object))
    if model.values == "counts":
        return PooledCounts(every, profile, reference.depth).ready(given, panel)
    return PooledAmounts(every, profile, reference.floor, reference.is_logged).ready(given, panel)


def _clinical(model: LockedModel, sheet: Sheet, refusals: _Refusals) -> Array:
    clinical = Clinical(tuple(model.clinical), model.levels or {})
    values = clinical.values(sheet, len(refusals.samples))
    for (name, level), its in zip(clinical.terms, values.T, strict=True):
        wanted = "no number" if level is None else f"none of {quoted(clinical.levels[name], 10)}"
        refusals.add(np.isnan(its), f"{quoted([name])} is empty, or is {wanted}")
    places = {term: at for at, term in enumerate(clinical.terms)}
    return values[:, [places[term.column, term.level] for term in model.once if term.column is not None]]
