"""A data set's extreme features, with each marker put in words."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from steadyrank.errors import counted
from steadyrank.model.dataset import LabelledMatrix
from steadyrank.model.outcome import Classes
from steadyrank.operations.columns import TEXT, Column, conformed
from steadyrank.queries.extreme import extreme, extreme_table

MARKER = Column("marker", TEXT, "For a significant feature, the class whose values stand out, and which way.")


@dataclass(frozen=True, eq=False)
class Markers:
    dataset: str
    matrix: LabelledMatrix

    @property
    def can_be_scored(self) -> bool:
        return isinstance(self.matrix.outcome, Classes) and len(self.matrix.outcome.levels) > 1

    @cached_property
    def table(self) -> pd.DataFrame:
        """`extreme`, with the labels, and a column that says "high in AML"."""
        table = conformed(extreme_table(self.matrix, self.dataset), extreme.columns)
        table.insert(1, MARKER.name, ("high in " + table["high_in"]).fillna("low in " + table["marker_of"]))
        table = table.drop(columns=["label"], errors="ignore")
        if self.matrix.labels:
            table.insert(1, "label", table["feature"].map(self.matrix.labels).astype(TEXT))
        return table

    @property
    def verdict(self) -> str:
        number, features = int(self.table["significant"].sum()), counted(len(self.table), "feature")
        if not number:
            return f"None of the {features} is significant: noise gives scores like these."
        return (
            f"{number:,} of the {features} {'is' if number == 1 else 'are'} significant, at a Bonferroni "
            "level of 5%."
        )
