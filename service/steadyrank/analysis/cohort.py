"""The samples that a question is asked of."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from steadyrank.analysis import design_matrix
from steadyrank.errors import InputError, quoted, unknown
from steadyrank.measures.models.linear_models import independent
from steadyrank.measures.splits import Units
from steadyrank.model.dataset import Samples
from steadyrank.model.outcome import Outcome
from steadyrank.model.question import Question
from steadyrank.model.sheet import Sheet

FEWEST_IN_A_CLASS = 3
"""Two to train on, and one to test."""


@dataclass(frozen=True, eq=False)
class Cohort:
    """The samples are sorted by name, so that their order in a file plays no part."""

    question: Question
    samples: list[str]
    outcome: Outcome
    sheet: Sheet

    @classmethod
    def of(cls, question: Question, known: Samples, among: Iterable[str] | None = None) -> Self:
        """Take all the samples of a data set that the question can be put to, or those in `among`."""
        known = question.put_to(known)
        if question.group is not None and question.group not in known.sheet:
            if question.group in known.outcome.columns():
                raise InputError(f"{quoted([question.group])} is the outcome, so it cannot be the group too.")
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
        strata = self.outcome.strata()
        if self.modifier is not None:
            strata = [f"{stratum} {level:g}" for stratum, level in zip(strata, self.modifier, strict=True)]
        return Units.of(self.groups, strata)

    def class_sizes(self) -> dict[str, int]:
        """For each class, the groups that have it."""
        sizes = Counter(level for _, level in set(zip(self.groups, self.outcome_texts, strict=True)))
        return {level: sizes[level] for level in self.outcome.classes("This").levels}

    @cached_property
    def modifier(self) -> NDArray[np.float64] | None:
        """For an interaction, 1 for each sample of the named level and 0 for the others."""
        if (column := self.question.interaction) is None:
            return None
        return np.array(
            [each == self.question.interaction_levels[1] for each in self.sheet.labels(column)], np.float64
        )

    def share_of_mixed_groups(self, labels: Iterable[Hashable]) -> float:
        """The share of the groups whose samples differ in these labels."""
        kinds = Counter(group for group, _ in set(zip(self.groups, labels, strict=True)))
        return sum(number > 1 for number in kinds.values()) / max(len(kinds), 1)

    @property
    def is_measured_within_groups(self) -> bool:
        """Whether it is an interaction, and half of the groups have both levels of it or several outcomes."""
        if self.modifier is None:
            return False
        return max(map(self.share_of_mixed_groups, (self.modifier.tolist(), self.outcome_texts))) >= 0.5

    @cached_property
    def blocks(self) -> list[tuple[str, ...]]:
        """Each sample's categorical covariates. Samples that share them form a block.

        For an interaction, its level comes last and the group is left out, as whole groups trade outcomes.
        """
        question = self.question
        columns = [
            self.sheet[name]
            for name in question.strata
            if not (question.interaction and name == question.group)
        ]
        columns += [self.sheet.labels(question.interaction)] if question.interaction else []
        return [tuple(column[at] for column in columns) for at in range(len(self.samples))]

    @cached_property
    def outcome_texts(self) -> list[str]:
        return self.outcome.texts()

    def varies_in_a_block(self, rows: Iterable[int]) -> bool:
        """Whether any two of these samples share their categorical covariates and differ in outcome."""
        cells = {(self.blocks[at], self.outcome_texts[at]) for at in rows}
        return len(cells) > len({block for block, _ in cells})

    @cached_property
    def covariate_columns(self) -> NDArray[np.float64]:
        return design_matrix.covariate_columns(self.typed_sheet(), self.question.covariates)

    def can_test_interaction(self, rows: NDArray[np.intp]) -> bool:
        """Whether these samples tell it from the rest of the model, with something left over."""
        assert self.modifier is not None
        parts = design_matrix.model(
            self.covariate_columns[rows], self.outcome.take(rows), self.modifier[rows]
        )
        design = design_matrix.with_intercept(*parts)
        return bool(parts[1].size and len(design) > design.shape[1] and independent(design).all())

    def typed_sheet(self) -> pd.DataFrame:
        """The sheet as rankers get it: a group or a batch is a category, even where it is written 1, 2, 3."""
        table = self.sheet.frame(self.samples)
        for name in {*self.question.strata, *filter(None, [self.question.group, self.question.interaction])}:
            if self.sheet.kind(name) == "number":
                table[name] = pd.Categorical(np.array(self.sheet[name], dtype=object))
        return table
