"""What all findings are made of."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from steadyrank.errors import counted
from steadyrank.figures.results import Results, Row
from steadyrank.wording import estimate


class Finding(ABC):
    asks: ClassVar[str]
    is_caution: ClassVar[bool] = False
    """Whether it casts doubt on the others."""

    in_brief: ClassVar[int] = 0
    """How many of its sentences a terminal shows. It shows all of a caution."""

    @property
    def brief(self) -> str:
        return (
            self.answer if self.is_caution else " ".join([*filter(None, self.sentences())][: self.in_brief])
        )

    @property
    def question(self) -> str:
        return self.asks

    @property
    def answer(self) -> str:
        return " ".join(filter(None, self.sentences()))

    @abstractmethod
    def sentences(self) -> Iterator[str]:
        """One that ends in a command comes last. Empty ones are passed over."""


@dataclass(frozen=True)
class Basis:
    """The runs that a claim rests on: those that rank at least k features."""

    k: int
    runs: int
    among: int

    @classmethod
    def of(cls, results: Results, k: int | None = None) -> Self:
        k = k or results.k
        return cls(k, int(np.count_nonzero(results.snapshot.depths >= k)), len(results.snapshot))

    @property
    def suffices(self) -> bool:
        """No claim is made from a minority of the runs."""
        return self.runs > 1 and 2 * self.runs >= self.among

    def __str__(self) -> str:
        return (
            counted(self.runs, "run")
            if self.runs == self.among
            else f"{self.runs:,} of the {self.among:,} runs"
        )


@dataclass(frozen=True)
class Estimate:
    """A value with its 95% interval. NaN stands for what is unknown."""

    value: float
    low: float
    high: float

    @classmethod
    def of(cls, row: Row, column: str, low: str = "ci_low", high: str = "ci_high") -> Self:
        return cls(row[column], row[low], row[high])

    @property
    def is_known(self) -> bool:
        return not np.isnan(self.value)

    def __format__(self, style: str) -> str:
        return estimate(self.value, self.low, self.high, style)


def nearest(table: pd.DataFrame, k: int) -> Row:
    """The row whose k is nearest, as a ratio."""
    return min(table.to_dict("records"), key=lambda row: abs(np.log(row["k"] / k)))
