"""A matrix of measurements, with what is known of its samples and features."""

import hashlib
import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from typing import Literal, Self, get_args

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from steadyrank import limits
from steadyrank.errors import InputError, quoted, unknown
from steadyrank.model.labels import check_labels
from steadyrank.model.names import check_distinct
from steadyrank.model.outcome import Classes, Outcome
from steadyrank.model.sheet import ColumnType, Sheet, as_cell
from steadyrank.spelling import option

Values = Literal["counts", "intensities", "relative", "measured"]
"""What a matrix holds. Only measured values are ready to compare as they are."""

VALUES: tuple[Values, ...] = get_args(Values)


@dataclass(frozen=True)
class DatasetVersion:
    """One state of a stored data set: the first so many samples of content that never changes."""

    id: int
    name: str
    samples: int


@dataclass(frozen=True, eq=False)
class Samples:
    """A data set without its values, which is quick to read however large they are."""

    names: Sequence[str]
    outcome: Outcome
    sheet: Sheet
    kind: Values
    digests: Sequence[str]
    """Of each sample's features and values, in whatever order they come. The store keeps them."""
    own_sizes: bool = False
    """Whether the counts came with their own library sizes."""
    covariates: tuple[str, ...] = ()

    @property
    def counts(self) -> bool:
        return self.kind == "counts"

    def positions(self, samples: Iterable[str]) -> NDArray[np.intp]:
        return _positions(self.names, samples)

    def take(self, positions: NDArray[np.intp]) -> Self:
        return replace(
            self,
            names=[self.names[at] for at in positions],
            outcome=self.outcome.take(positions),
            sheet=self.sheet.take(positions),
            digests=[self.digests[at] for at in positions],
        )

    def with_outcome(self) -> Self:
        """Only the samples that have the data set's own outcome, or all if it has none."""
        known = self.outcome.known
        return self if known.all() or not known.any() else self.take(np.flatnonzero(known))

    @cached_property
    def whole_sheet(self) -> Sheet:
        """The sheet with the data set's own outcome as its first columns."""
        own, filled = self.outcome.columns(), self.outcome.filled
        names = {name: f"{name} (sheet)" if name in own else name for name in self.sheet}
        cells = {name: list(map(as_cell, column.tolist())) for name, column in own.items()}
        kind = (
            ColumnType("category", tuple(filled.levels))
            if isinstance(filled, Classes)
            else ColumnType("number")
        )
        return Sheet(
            cells | {names[name]: column for name, column in self.sheet.items()},
            dict.fromkeys(own, kind) | {names[name]: each for name, each in self.sheet.types.items()},
        )

    def of_classes_among(self, used: Iterable[str]) -> list[str]:
        """The samples whose class any of the `used` has. For another outcome, or if none has, all samples."""
        if not isinstance(self.outcome, Classes):
            return list(self.names)
        classes = dict(zip(self.names, self.outcome.values, strict=True))
        levels = {classes[name] for name in used if name in classes}
        return [name for name, level in classes.items() if level in levels or not levels]

    def table(self) -> pd.DataFrame:
        """The outcome and the sheet's other columns, with their types and the samples as the index."""
        return _sample_table(self.names, self.outcome, self.sheet)

    def digest(self, samples: Iterable[str] | None = None, columns: Iterable[str] = ()) -> str:
        """Stands for these samples' values and outcome, and for their cells in the sheet's `columns`.

        The order of features and samples, the labels and all other samples make no difference.
        """
        names = sorted(set(self.names if samples is None else samples))
        at = self.positions(names)
        sheet = self.sheet.take(at)
        cells = {name: sheet.values_of(name) if name in sheet else None for name in sorted(columns)}
        values = [self.digests[each] for each in at]
        kind = self.counts if self.kind in ("counts", "measured") else self.kind  # As stored digests have it.
        about = [names, values, self.outcome.take(at).identity(), kind, cells]
        return hashlib.sha256(json.dumps(about).encode()).hexdigest()[:32]

    def holds(self, samples: Collection[str] | None, columns: Iterable[str], digest: str) -> bool:
        """Whether all these samples are here, with the content that gave that digest. None is every one."""
        return set(samples or ()).issubset(self.names) and self.digest(samples, columns) == digest


@dataclass(frozen=True, eq=False)
class LabelledMatrix:
    """Measurements of features in samples, with each sample's outcome."""

    features: Sequence[str]
    samples: Sequence[str]
    values: NDArray[np.float64]
    """Features in rows, samples in columns; NaN where a value is missing."""
    outcome: Outcome
    """The data set's own. Some samples, or all, may lack it."""
    sheet: Sheet = field(default_factory=Sheet)
    """The sample sheet's other columns, such as a patient or an age."""
    kind: Values = "measured"
    labels: Mapping[str, str] = field(default_factory=dict)
    """The label of each feature that has one, such as a probe's gene symbol."""
    library_sizes: NDArray[np.float64] | None = None
    """The counts' own normalisation, as effective library sizes: one row, or a row for each feature."""
    covariates: tuple[str, ...] = ()
    """The columns of the sheet that a new experiment adjusts for, unless it is told otherwise."""

    def __post_init__(self) -> None:
        check_distinct("feature", self.features, limits.FEATURES)
        check_distinct("sample", self.samples, limits.SAMPLES)
        check_labels(self.labels)
        if self.values.shape != (len(self.features), len(self.samples)) or not self.values.size:
            raise InputError(
                "A data set needs features, samples, and a value for each feature in each sample."
            )
        if {len(self.outcome), *map(len, self.sheet.values())} != {len(self.samples)}:
            raise InputError("A sample sheet needs one row for each sample.")
        if self.labels and (foreign := self.labels.keys() - set(self.features)):
            raise InputError(f"There is a label for {quoted(sorted(foreign))}, which is no feature.")
        if lacking := [name for name in self.covariates if name not in self.sheet]:
            raise unknown("sample sheet column", lacking[0], self.sheet)
        if self.counts:
            self._check_counts()
        elif self.kind != "measured":
            self._check_amounts()
        if self.library_sizes is not None:
            self._check_sizes(self.library_sizes)

    @property
    def counts(self) -> bool:
        """Whether the values are read counts."""
        return self.kind == "counts"

    @property
    def classes(self) -> Sequence[str]:
        """Each sample's class, or "" where it lacks one. A data set with another kind of outcome has none."""
        (self.outcome if self.outcome.filled is None else self.outcome.filled).classes("This")
        return self.outcome.texts()

    @cached_property
    def measured(self) -> NDArray[np.float64]:
        """Values that are ready to compare: counts as log-CPM, and other amounts as centred logarithms."""
        if self.kind == "measured":
            return self.values
        from steadyrank.measures.models.centring import Amounts
        from steadyrank.measures.models.normalising import log_cpm

        if self.counts:
            return log_cpm(self.values, self.library_sizes)
        return Amounts(self.values.T, self.kind == "relative").of_all().T

    def positions(self, samples: Iterable[str]) -> NDArray[np.intp]:
        """The columns of these samples."""
        return _positions(self.samples, samples)

    def take(self, samples: Sequence[str]) -> Self:
        """Only these samples, in this order."""
        if list(samples) == list(self.samples):
            return self
        at = self.positions(samples)
        return replace(
            self,
            samples=list(samples),
            values=self.values[:, at],
            outcome=self.outcome.take(at),
            sheet=self.sheet.take(at),
            library_sizes=None if self.library_sizes is None else self.library_sizes[:, at],
        )

    def with_outcome(self) -> Self:
        """Only the samples that have the data set's own outcome, or all if it has none."""
        known = self.outcome.known
        return self.take(list(compress(self.samples, known))) if known.any() else self

    def described_by(self, samples: Samples) -> Self:
        """The values of those samples, with the outcome and the sheet that they have there."""
        return replace(self.take(samples.names), outcome=samples.outcome, sheet=samples.sheet, covariates=())

    def without_values(self) -> Samples:
        """All that is known of the samples, with a digest in place of each one's values."""
        return self._without_values

    @cached_property
    def _without_values(self) -> Samples:
        rows = np.argsort(np.array(self.features, object))
        named = hashlib.sha256("\n".join(sorted(self.features)).encode())
        digests, sizes = [], self.library_sizes
        for column in range(len(self.samples)):
            values, hashed = self.values[:, column].copy()[rows], named.copy()
            hashed.update(np.where(np.isnan(values), np.nan, values + 0.0).astype("<f8").data)
            if sizes is not None:
                hashed.update(sizes[rows if len(sizes) > 1 else [0], column].astype("<f8").data)
            digests.append(hashed.hexdigest()[:32])
        return Samples(
            self.samples, self.outcome, self.sheet, self.kind, digests, sizes is not None, self.covariates
        )

    def sample_table(self) -> pd.DataFrame:
        """The outcome and the sheet's other columns, with their types and the samples as the index."""
        return _sample_table(self.samples, self.outcome, self.sheet)

    def digest(self, samples: Iterable[str] | None = None, columns: Iterable[str] = ()) -> str:
        """See `Samples.digest`."""
        return self.without_values().digest(samples, columns)

    def _check_sizes(self, sizes: NDArray[np.float64]) -> None:
        if not self.counts or sizes.shape not in ((1, len(self.samples)), self.values.shape):
            raise InputError("Library sizes go with read counts: one for each sample, or one for each count.")
        if len(wrong := np.argwhere(~(sizes > 0) | np.isinf(sizes))):
            row, column = wrong[0]
            raise InputError(
                f"A library size is a number above 0, but {quoted([self.samples[column]])} has "
                f"{sizes[row, column]:g}.\nCorrect the normalisation, or leave that sample out."
            )

    def _check_counts(self) -> None:
        for sample, values in zip(self.samples, self.values.T, strict=True):
            if len(wrong := np.flatnonzero(~(values >= 0) | np.isinf(values))):
                raise InputError(
                    f"Read counts are never negative or missing, but {quoted([self.features[wrong[0]]])} is "
                    f"{values[wrong[0]]:g} in {quoted([sample])}.\nGive the counts as the counter wrote them."
                )
            if not values.any():
                raise InputError(
                    f"The sample {quoted([sample])} has no reads.\nLeave it out of the sample sheet."
                )

    def _check_amounts(self) -> None:
        """Intensities may be logarithms already, and so negative."""
        for sample, values in zip(self.samples, self.values.T, strict=True):
            if len(wrong := np.flatnonzero(np.isinf(values) | ((values < 0) & (self.kind == "relative")))):
                raise InputError(
                    f"{quoted([self.features[wrong[0]]])} is {values[wrong[0]]:g} in {quoted([sample])}, "
                    "which no amount can be.\nIf the values are logarithms, give "
                    f"{option('values', 'measured')}, with NA for a missing one."
                )
            if not np.any(np.abs(values) > 0):
                raise InputError(
                    f"Nothing was measured in the sample {quoted([sample])}.\nLeave it out of the sample "
                    "sheet."
                )


def _positions(samples: Sequence[str], wanted: Iterable[str]) -> NDArray[np.intp]:
    position = {sample: at for at, sample in enumerate(samples)}
    try:
        return np.array([position[sample] for sample in wanted], np.intp)
    except KeyError as lacking:
        raise unknown("sample", lacking.args[0], samples) from None


def _sample_table(samples: Sequence[str], outcome: Outcome, sheet: Sheet) -> pd.DataFrame:
    own = outcome.columns()
    table = sheet.frame(samples).rename(columns={name: f"{name} (sheet)" for name in own})
    for at, (name, column) in enumerate(own.items()):
        table.insert(at, name, column)
    if isinstance(outcome.filled, Classes):
        return table.astype({outcome.name: pd.CategoricalDtype(list(outcome.filled.levels))})
    return table
