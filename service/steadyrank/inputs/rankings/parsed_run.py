"""A run that a layout has found, and the ranking that it becomes once it has a name."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from steadyrank import notes
from steadyrank.errors import counted
from steadyrank.inputs.rankings.ordering import rank_by
from steadyrank.inputs.rankings.repeats import ways_out
from steadyrank.inputs.rankings.scores import Scores
from steadyrank.inputs.reading import Reading
from steadyrank.inputs.tables import cells
from steadyrank.inputs.tables.known_columns import Role, has_role
from steadyrank.inputs.tables.name_columns import Names, nameless, repeated
from steadyrank.inputs.tables.table import Rows, Table
from steadyrank.model.ranking import Ranking
from steadyrank.spelling import Blank, option

LIST_ORDER = "list order"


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
    splits: list[int] = field(default_factory=list)
    """The columns that tell this run from the table's others."""
    labels: Mapping[str, str] = field(default_factory=dict)
    """For the features of the whole table."""

    def ranking(self, name: str, source: str, fingerprint: str, reading: Reading) -> Ranking:
        ranking, labels = self._ordered(name, source, reading), self.labels
        if labels and len(ranking.features) < len(self.features.distinct):
            labels = {each: labels[each] for each in ranking.features if each in labels}
        return replace(ranking, labels=labels, fingerprint=fingerprint)

    def _ordered(self, name: str, source: str, reading: Reading) -> Ranking:
        rows = self._one_row_each(self._named_rows(reading), reading)
        features = self.features.of(rows)
        if self.scores is None:
            return Ranking(
                name, features.tolist(), len(rows), np.zeros(len(rows), np.bool_), LIST_ORDER, source=source
            )
        scores = self.scores.of(rows)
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
        """One NA is a gene of that name, unless there are other ids. Several are R's mark for no name."""
        if not self.features.special:
            return self.rows
        codes = self.features.codes[self.rows]
        missing = codes == self.features.special.get("", -1)
        marked = codes == self.features.special.get("NA", -1)
        ids = self._other_ids() if marked.any() or missing.any() else []
        if marked.sum() > 1 or (ids and not reading.id):
            missing |= marked
        if not missing.any():
            return self.rows
        if reading.duplicates == "error":
            other = option("id", self.table.option(ids[0]) if ids else Blank("COLUMN"))
            leave = option("duplicates", "best")
            fix = f"Or choose another column ({other}), or leave such rows out ({leave})."
            raise nameless(self.table, self.column, "feature", self.rows[missing], fix)
        notes.note(
            f"{self.table.source}: left out {counted(int(missing.sum()), 'row')} with no feature name."
        )
        return self.rows[~missing]

    def _other_ids(self) -> list[int]:
        """The columns before a column of genes that give each row a name of its own, with digits in it."""
        table = self.table
        earlier = range(self.column) if has_role(table.header[self.column], Role.GENE) else ()
        named = [at for at in earlier if at in table.textual and table.variety(at) == len(table)]
        return [at for at in named if cells.matching(table.text(at), r"^\S*[0-9]\S*$").all()]

    def _one_row_each(self, rows: Rows, reading: Reading) -> Rows:
        codes = self.features.codes[rows]
        if np.diff(np.sort(codes)).all():
            return rows
        if reading.duplicates == "error":
            fix = ways_out(self.table, self.column, rows, codes.astype(np.intp), reading, self.splits)
            raise repeated(self.table, self.features, rows, "feature", fix)
        order = np.arange(len(rows))
        if self.scores is not None:
            scores = self.scores.of(rows)
            # The later keys keep the order of the rows from choosing among a feature's tied ones.
            rest = [each for each in (scores.values, scores.effects, scores.statistics) if each is not None]
            order = np.lexsort([*scores.keys(), *rest][::-1])
        return rows[np.sort(order[~pd.Index(codes[order]).duplicated()])]

    def _check_zeros(self, rows: Rows, scores: Scores) -> None:
        zeros = rows[scores.values == 0]
        if len(zeros) > 1 and (scores.values == 1).any():
            raise self.table.error(
                "several features have rank 0, which may mean best or not ranked",
                f"If they are not ranked, empty their cells; if best, give {option('best', 'low')}.",
                zeros,
            )
