"""What a table's other columns add to its scores: directions, a signed statistic, and what settles ties."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from steadyrank import notes
from steadyrank.errors import InputError
from steadyrank.inputs.rankings.concordance import Numbers, concordance
from steadyrank.inputs.rankings.known_scores import PROBABILITIES, known_scores
from steadyrank.inputs.rankings.scores import Scores, logarithms, may_be_ratios
from steadyrank.inputs.tables.cells import is_number
from steadyrank.inputs.tables.known_columns import Role, key, roles_of
from steadyrank.inputs.tables.table import Rows, Table

_EFFECTS = (Role.EFFECT, Role.COEFFICIENT, Role.RATIO)
_MAYBE_UNSIGNED = {"stat", "statistic"}
"""DESeq2's likelihood ratio, genefilter's F and Mann and Whitney's U have the names of signed statistics."""
_UNLISTED_TRIED = 30
_FEWEST_LEVELS = 5
"""Fewer distinct p-values than this follow a column, or fail to, by chance."""


def with_companions(
    scores: Scores, table: Table, column: int, taken: set[int], signed: bool, ties: int | str | None
) -> Scores:
    """`signed` scores give directions themselves. `ties` is the user's column, or "none"."""
    others = _Companions(scores, table, column, taken)
    statistic, effect = others.first(Role.STATISTIC), others.effect
    vague = statistic is not None and _MAYBE_UNSIGNED.intersection(others.keys) and not (statistic < 0).any()
    if vague and (effect is None or (effect < 0).any()):
        statistic, signed = None, signed and scores.role is not Role.STATISTIC
    if effect is not None and statistic is not None:  # Scanpy has no fold change for a negative mean
        effect = np.where(np.isnan(effect), statistic, effect)
    statistic = effect if statistic is None else statistic
    signs = [effect, statistic, others.first(Role.DIRECTION), scores.values if signed else None]
    scores = replace(
        scores,
        effects=next((each for each in signs if each is not None), None),
        statistics=None if statistic is scores.values else statistic,
    )
    if isinstance(ties, int):
        return replace(scores, settling=np.abs(table.numbers(ties, lenient=True)).take)
    if ties is None and scores.role in PROBABILITIES and scores.best == "low":
        return replace(scores, settling=others.settling)
    return scores


class _Companions:
    def __init__(self, scores: Scores, table: Table, column: int, taken: set[int]) -> None:
        self._scores, self._table, self._column, self._taken = scores, table, column, taken
        self._known = known_scores(table) | roles_of(table.header, Role.DIRECTION)
        self._numbers = {column: scores.values}
        self.keys = [key(name) for name in table.header]
        self.effect = self._signed_effect()
        for at, role in self._known.items():
            if (
                role in (Role.STATISTIC, Role.EFFECT)
                and at in table.textual
                and any(map(is_number, table.text(at)[:100].to_pylist()))
            ):
                self._note_unused(at)

    def _note_unused(self, column: int) -> None:
        table = self._table
        notes.note(
            f"{table.source}: {table.listed([column])} is not used, as not all of it is plain numbers."
        )

    def first(self, *roles: Role) -> Numbers | None:
        found = self._first(*roles)
        return None if found is None else self._read(found)

    def _first(self, *roles: Role) -> int | None:
        if self._scores.role in roles:
            return self._column
        found = [at for role in roles for at, has in self._known.items() if has is role]
        found = [at for at in found if at in self._table.numeric]
        return found[0] if found and self.keys.count(self.keys[found[0]]) == 1 else None

    def _read(self, column: int) -> Numbers:
        if column not in self._numbers:
            self._numbers[column] = self._table.numbers(column, lenient=True)
        return self._numbers[column]

    def _signed_effect(self) -> Numbers | None:
        """The effect, on a scale where 0 is none. Of a ratio, that is its logarithm."""
        if self._scores.best == "ratio":
            return logarithms(self._scores.values)
        if (column := self._first(*_EFFECTS)) is None:
            return None
        values = self._read(column)
        role = self._scores.role if column == self._column else self._known[column]
        if role is Role.EFFECT or (values < 0).any():
            return values
        logs = logarithms(values)
        if role is Role.RATIO:
            return logs
        statistic = self.first(Role.STATISTIC)
        if statistic is not None and (statistic < 0).any():
            return None if (np.sign(statistic) * np.sign(logs) < 0).any() else logs
        if not may_be_ratios(values) or (column == self._column and self._scores.best == "abs"):
            return values
        if (p_values := self.first(*PROBABILITIES)) is not None:
            as_ratios, as_they_are = concordance(p_values, np.abs(logs)), concordance(p_values, values)
            if as_they_are.against < as_ratios.against:
                return values
            if as_ratios.levels >= _FEWEST_LEVELS and as_ratios.against < min(0.25, as_they_are.against):
                return logs
        notes.note(
            f"{self._table.source}: {self._table.listed([column])} may hold coefficients or ratios, so it "
            'gives no directions. To have them, call the column "effect_size" or "ratio".'
        )
        return None

    def settling(self, rows: Rows) -> Numbers | None:
        """The first column that follows this run's p-values where they do not tie."""
        p_values = self._scores.values[rows]
        if not (np.diff(np.sort(p_values)) == 0).any():
            return None
        return next(self._following(p_values, rows), None)

    def _following(self, p_values: Numbers, rows: Rows) -> Iterator[Numbers]:
        for role in (Role.STATISTIC, Role.UNSIGNED, Role.SCORE):
            if (column := self._first(role)) is not None:
                values = self._read(column)[rows]
                sizes = values if role is Role.UNSIGNED else np.abs(values)
                found = concordance(p_values, sizes)
                trusted = self.keys[column] not in _MAYBE_UNSIGNED or (values < 0).any()
                if found.close and (found.levels > 1 or trusted):
                    yield sizes
        unlisted = [at for at in self._table.numeric if at not in self._known and at not in self._taken]
        for column in unlisted[:_UNLISTED_TRIED]:
            try:
                sizes = np.abs(self._read(column)[rows])
            except InputError:
                self._note_unused(column)
                continue
            found = concordance(p_values, sizes)
            if found.levels >= _FEWEST_LEVELS - 1 and found.close and found.agreeing > 0.97:
                yield sizes
        # An effect leaves out the variance, so it follows the p-values only loosely.
        for loose in (self.first(Role.IMPORTANCE), None if self.effect is None else np.abs(self.effect)):
            if loose is not None:
                found = concordance(p_values, loose[rows])
                if found.levels < _FEWEST_LEVELS or found.against < 0.45:
                    yield loose[rows]
