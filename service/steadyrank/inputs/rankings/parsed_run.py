"""A run that a layout has found, and the ranking that it becomes once it has a name."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from steadyrank import limits, notes
from steadyrank.errors import LimitError, counted
from steadyrank.inputs.rankings.ordering import rank_by
from steadyrank.inputs.rankings.scores import Scores
from steadyrank.inputs.reading import Reading
from steadyrank.inputs.tables.known_columns import Role
from steadyrank.inputs.tables.name_columns import Names, nameless, repeated
from steadyrank.inputs.tables.table import Rows, Table
from steadyrank.model.ranking import Ranking

LIST_ORDER = "list order"


def check_run_count(count: int, what: str) -> None:
    if count > limits.RUNS:
        raise LimitError(
            f"{what}: there are more than {limits.RUNS:,} runs, which is the limit of an experiment.\n"
            "Check that these are runs, or share them out among several experiments."
        )


@dataclass(frozen=True)
class ParsedRun:
    name: str | None
    """None for the only run of a table, which is named after its file."""
    table: Table
    column: int
    features: Names
    rows: Rows
    scores: Scores | None
    """For every row of the table. None if the order of the rows is the ranking."""

    def ranking(self, name: str, source: str, reading: Reading) -> Ranking:
        rows = self._one_row_each(self._named_rows(reading), reading)
        features = self.features.of(rows)
        if self.scores is None:
            return Ranking(
                name, features.tolist(), len(rows), np.zeros(len(rows), np.bool_), LIST_ORDER, source=source
            )
        scores = (
            self.scores
            if len(rows) == len(self.scores.values) and self.name is None
            else self.scores.of(rows)
        )
        if scores.role is Role.RANK and not reading.best:
            self._check_zeros(rows, scores)
        return rank_by(
            name,
            features,
            scores.keys(),
            scores.rule,
            scores=scores.values,
            effects=scores.effects,
            statistics=scores.statistics,
            source=source,
        )

    def _named_rows(self, reading: Reading) -> Rows:
        """One NA is a gene of that name, but several are R's mark for no name."""
        if not self.features.special:
            return self.rows
        codes = self.features.codes[self.rows]
        missing = codes == self.features.special.get("", -1)
        if (marked := codes == self.features.special.get("NA", -1)).sum() > 1:
            missing |= marked
        if not missing.any():
            return self.rows
        if reading.duplicates == "error":
            raise nameless(self.table, self.column, "feature", self.rows[missing])
        notes.note(
            f"{self.table.source}: left out {counted(int(missing.sum()), 'row')} with no feature name."
        )
        return self.rows[~missing]

    def _one_row_each(self, rows: Rows, reading: Reading) -> Rows:
        codes = self.features.codes[rows]
        if np.diff(np.sort(codes)).all():
            return rows
        if reading.duplicates == "error":
            raise repeated(self.table, self.features, rows, "feature", self._ways_out(rows))
        order = np.arange(len(rows))
        if self.scores is not None:
            scores = self.scores.of(rows)
            # The later keys keep the order of the rows from choosing among a feature's tied ones.
            rest = [each for each in (scores.values, scores.effects, scores.statistics) if each is not None]
            order = np.lexsort([*scores.keys(), *rest][::-1])
        return rows[np.sort(order[~pd.Index(codes[order]).duplicated()])]

    def _ways_out(self, rows: Rows) -> str:
        table, keep = self.table, "keep each feature's best row (--duplicates best)."
        for column in range(min(len(table.header), 50)) if self.scores is not None else ():
            if column == self.column or not (column in table.textual or table.is_integers(column)):
                continue
            values = table.text(column).take(rows)
            variety = pc.count_distinct(values).as_py()
            if (
                variety == len(rows)
                and not table.is_counting(column)
                and (column in table.textual or table.is_row_names(column))
            ):
                return f"Rank by another column of names (--id {table.option(column)}), or {keep}"
            pairs = pd.MultiIndex.from_arrays(
                [self.features.codes[rows], values.to_numpy(zero_copy_only=False)]
            )
            if 2 * variety <= len(rows) and pairs.is_unique:
                option = table.option(column)
                return (
                    f"If {table.listed([column])} tells contrasts or runs apart, keep one "
                    f"(--where {option}=VALUE) or make a run of each (--split {option}). Or {keep}"
                )
        return f"Rank by a column of unique names, such as probes (--id COLUMN), or {keep}"

    def _check_zeros(self, rows: Rows, scores: Scores) -> None:
        zeros = rows[scores.values == 0]
        if len(zeros) > 1 and (scores.values == 1).any():
            raise self.table.error(
                "several features have rank 0, which may mean best or not ranked",
                "If they are not ranked, leave their cells empty. If they are best, give --best low.",
                zeros,
            )
