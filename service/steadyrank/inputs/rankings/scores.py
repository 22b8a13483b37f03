"""The numbers that rank a table's rows, and the keys that they give."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Self

import numpy as np

from steadyrank.inputs.rankings.concordance import Numbers
from steadyrank.inputs.tables.known_columns import Role
from steadyrank.inputs.tables.table import Rows, Table

_FIRST = {
    "low": "lowest first",
    "high": "highest first",
    "abs": "largest absolute value first",
    "ratio": "ratio furthest from 1 first",
}


@dataclass(frozen=True)
class Scores:
    """The numbers that rank some rows, and what they mean."""

    name: str
    best: str
    role: Role | None
    values: Numbers
    exponents: Numbers | None = None
    """Where a value is too small for a double, its logarithm; elsewhere 0."""
    settling: Callable[[Rows], Numbers | None] | None = None
    """Gives `second` for one run's rows."""
    second: Numbers | None = None
    """What settles ties, highest first."""
    effects: Numbers | None = None
    statistics: Numbers | None = None

    @property
    def rule(self) -> str:
        return f"{self.name}, {_FIRST[self.best]}"

    def of(self, rows: Rows) -> Self:
        """The scores of one run."""
        arrays = {name: getattr(self, name) for name in ("values", "exponents", "effects", "statistics")}
        taken = {name: each[rows] for name, each in arrays.items() if each is not None}
        return replace(self, **taken, settling=None, second=self.settling(rows) if self.settling else None)

    def keys(self) -> list[Numbers]:
        """What to sort one run by, lowest first, with NaN for the features that it leaves unranked."""
        values = logarithms(self.values) if self.best == "ratio" else self.values
        first = values if self.best == "low" else -values if self.best == "high" else -np.abs(values)
        unused = self.role is Role.IMPORTANCE and (values == 0).sum() > 1 and not (values < 0).any()
        if unused or self.role is Role.COEFFICIENT:
            first = np.where(values == 0, np.nan, first)
        later = [self.exponents, None if self.second is None else -self.second]
        return [first, *(each for each in later if each is not None)]


def logarithms(ratios: Numbers) -> Numbers:
    with np.errstate(divide="ignore"):
        return np.log(ratios)


def may_be_ratios(values: Numbers) -> bool:
    """Whether the values lie around 1, some below it and none at 0 or under, as hazard and odds ratios do."""
    given = values[~np.isnan(values)]
    return bool(len(given) > 1 and 0 < given.min() < 1 and 0.5 <= np.median(given) <= 2)


def exponents_of(table: Table, column: int, values: Numbers) -> Numbers | None:
    """What keeps p-values such as 1e-400 in order: text can hold them, and a double cannot."""
    tiny = np.flatnonzero((values >= 0) & (values < np.finfo(np.float64).tiny))
    if len(tiny) < 2:
        return None
    texts = table.text(column).take(tiny).to_pylist()
    found = {text: _exponent(text) for text in set(texts)}
    exponents = np.zeros(len(values))
    exponents[tiny] = [found[text] for text in texts]
    return exponents


def _exponent(text: str) -> float:
    digits, _, power = text.lower().replace("−", "-").replace(",", ".").partition("e")
    return float(abs(Decimal(digits)).log10()) + float(power or 0)
