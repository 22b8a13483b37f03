"""Each feature's effect on all samples, and the test that rests on it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from steadyrank import limits
from steadyrank.errors import InputError
from steadyrank.model.names import check_distinct
from steadyrank.model.outcome import THE_REST

Numbers = NDArray[np.float64]

_CLEAR_DETECTION = 0.01


@dataclass(frozen=True)
class Meaning:
    """What the effects stand for, and what was done to get them."""

    unit: str
    """A phrase such as "the log2 fold change of AML over ALL"."""
    sides: tuple[str, ...] = ()
    """Where a feature with a negative effect is higher, and where one with a positive effect is."""
    contrasts: tuple[str, ...] = ()
    """In the place of `sides`, the classes that are each set against the rest."""
    is_cox: bool = False
    merged_into: int = 0
    """The number of samples that were left, if those of one group and outcome were made one."""
    too_few_reads: int = 0
    """The number of features that were not tested for that reason."""
    shift: float = 0.0
    """The mode of the effects. Of several contrasts, it is the greatest in size."""
    is_shifted: bool = False
    """Whether that mode was taken out."""
    unequal_variances: bool = False
    """Whether the p-values allow for classes that differ in variance."""
    skewness: bool = False
    """Whether they allow for skewed values too."""
    kind: str = "measured"
    """The kind of values."""
    sometimes_missing: int = 0
    """The number of features that were also tested for whether they are seen at all."""


@dataclass(frozen=True, eq=False)
class Effects:
    """A number is NaN where the feature has none."""

    features: Sequence[str]
    effect: Numbers
    ci_low: Numbers
    ci_high: Numbers
    p_value: Numbers
    sd: Numbers
    """The moderated standard deviation of the feature's values. A Cox effect is per one already."""
    contrast: Numbers
    """The place in `meaning.contrasts` of the class that the effect is of. It is 0 if there are none."""
    detection: Numbers
    """The same effect on the share of samples in which the feature is seen, where that gave the p-value."""
    meaning: Meaning

    COLUMNS: ClassVar = ("effect", "ci_low", "ci_high", "p_value", "sd", "contrast", "detection")

    def __post_init__(self) -> None:
        fits = all(getattr(self, name).shape == (len(self.features),) for name in self.COLUMNS)
        fits = fits and len(self.meaning.sides) == (0 if self.meaning.contrasts else 2)
        if not (fits and np.isin(self.contrast, np.arange(len(self.meaning.contrasts) or 1)).all()):
            raise InputError("A table of effects needs a row for each feature.")
        if np.any(self.p_value < 0) or np.any(self.p_value > 1):
            raise InputError("A p-value is from 0 to 1.")

    def places(self, names: Sequence[str]) -> NDArray[np.intp]:
        """The place of each name among the features, or -1."""
        return self._index.get_indexer(pd.Index(names, dtype=object))

    @cached_property
    def _index(self) -> "pd.Index[Any]":
        return pd.Index(self.features, dtype=object)

    @cached_property
    def signs(self) -> Numbers:
        """The effects' signs, or detection's where that is clear: a few values on one side mislead."""
        by_detection = ~np.isnan(self.detection) & (
            np.isnan(self.effect) | (self.p_value <= _CLEAR_DETECTION)
        )
        return np.sign(np.where(by_detection, self.detection, self.effect))

    def higher_in(self) -> NDArray[np.object_]:
        """Each sign in words. It is None where the effect is 0 or missing."""
        down, up = self.meaning.sides or (THE_REST, self.contrast_names())
        words = np.full(len(self.features), None, object)
        return np.where(self.signs > 0, up, np.where(self.signs < 0, down, words))

    def contrast_names(self) -> NDArray[np.object_]:
        names = np.array([*self.meaning.contrasts, None], object)
        return names[np.where(np.isnan(self.signs), -1, self.contrast).astype(np.intp)]


@dataclass(frozen=True)
class Shuffling:
    """What the shuffles behind a test came to."""

    shuffles: int
    """How many the q-values rest on. It is 0 for a study with too few, which has only its p-values."""
    asked: int
    """How many were asked for. A small study has fewer."""
    p_global: float = 0.0
    places: tuple[int, ...] = ()
    band: tuple[tuple[float, ...], ...] = ()
    """The least, the median and the greatest of the shuffles' scores at those places of their lists."""


@dataclass(frozen=True, eq=False)
class AllSamplesTest:
    """Every feature, tested once on all samples and set against shuffles of the outcome."""

    effects: Effects
    scores: Numbers
    """Each feature's normal deviate, of which high is good."""
    q_values: Numbers
    shuffling: Shuffling
    data: str = ""
    """The digest of the data that it was made from."""
    leading_edges: Sequence[str] = ()
    """Only for gene sets, whose effects are their NES: the members that carry each one's score."""

    def __post_init__(self) -> None:
        check_distinct("feature", self.effects.features, limits.FEATURES)
        fits = self.scores.shape == self.q_values.shape == self.effects.effect.shape
        fits = fits and len(self.leading_edges) in (0, len(self.scores))
        band = [len(each) for each in self.shuffling.band]
        fits = fits and band in ([], [len(self.shuffling.places)] * 3) and self.shuffling.shuffles >= 0
        if not (fits and np.all((self.q_values >= 0) & (self.q_values <= 1))):
            raise InputError("A test needs a score, and a q-value from 0 to 1, for each feature.")
