"""The samples that a question is asked of."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from steadyrank.errors import unknown
from steadyrank.measures.splits import Units
from steadyrank.model.dataset import Samples
from steadyrank.model.outcome import Outcome
from steadyrank.model.question import Question
from steadyrank.model.sheet import Sheet


@dataclass(frozen=True, eq=False)
class Cohort:
    """The samples are sorted by name, so that their order in a file plays no part."""

    question: Question
    samples: list[str]
    outcome: Outcome
    sheet: Sheet

    @classmethod
    def of(cls, question: Question, known: Samples, among: Iterable[str] | None = None) -> Self:
        """Take all of a data set's samples, or those in `among`."""
        if question.group is not None and question.group not in known.sheet:
            raise unknown("sample sheet column", question.group, known.sheet)
        names = sorted(known.names if among is None else among)
        rows = known.positions(names)
        return cls(question, names, known.outcome.take(rows), known.sheet.take(rows))

    def take(self, rows: NDArray[np.intp]) -> Self:
        names = [self.samples[at] for at in rows]
        return type(self)(self.question, names, self.outcome.take(rows), self.sheet.take(rows))

    @property
    def groups(self) -> Sequence[str]:
        """Each sample's group. Without a group column, every sample is its own."""
        return self.samples if self.question.group is None else self.sheet[self.question.group]

    @cached_property
    def units(self) -> Units:
        """The groups, sorted into the strata of the outcome, of which a training set takes its share."""
        return Units.of(self.groups, self.outcome.strata())

    @cached_property
    def blocks(self) -> list[tuple[str, ...]]:
        """Each sample's categorical covariates. Samples that share them form a block."""
        columns = [self.sheet[name] for name in self.question.strata]
        return [tuple(column[at] for column in columns) for at in range(len(self.samples))]

    @cached_property
    def outcome_texts(self) -> list[str]:
        return self.outcome.texts()

    def varies_in_a_block(self, rows: Iterable[int]) -> bool:
        """Whether any two of these samples share their categorical covariates and differ in outcome."""
        cells = {(self.blocks[at], self.outcome_texts[at]) for at in rows}
        return len(cells) > len({block for block, _ in cells})

    def typed_sheet(self) -> pd.DataFrame:
        """The sheet as rankers get it: a group or a batch is a category, even where it is written 1, 2, 3."""
        table = self.sheet.frame(self.samples)
        for name in {*self.question.strata, *filter(None, [self.question.group])}:
            if self.sheet.kind(name) == "number":
                table[name] = pd.Categorical(np.array(self.sheet[name], dtype=object))
        return table
