"""A matrix of measurements, with what is known of its samples."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from steadyrank import limits
from steadyrank.errors import InputError
from steadyrank.model.names import check_distinct, check_names


@dataclass(frozen=True, eq=False)
class LabelledMatrix:
    """Measurements of features in samples, with each sample's class."""

    features: Sequence[str]
    samples: Sequence[str]
    values: NDArray[np.float64]
    """Features in rows, samples in columns; NaN where a value is missing."""
    classes: Sequence[str]
    sheet: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The sample sheet's other columns, such as a patient, with "" for an empty cell."""

    def __post_init__(self) -> None:
        check_distinct("feature", self.features, limits.FEATURES)
        check_distinct("sample", self.samples, limits.SAMPLES)
        check_names("class", set(self.classes))
        check_names("column", self.sheet)
        if self.values.shape != (len(self.features), len(self.samples)) or not self.values.size:
            raise InputError(
                "A data set needs features, samples, and a value for each feature in each sample."
            )
        if any(len(column) != len(self.samples) for column in (self.classes, *self.sheet.values())):
            raise InputError("A sample sheet needs one row for each sample.")
