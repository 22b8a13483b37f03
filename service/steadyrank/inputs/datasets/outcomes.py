"""Which columns of a sample sheet hold the outcome, and what they say."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from steadyrank import notes
from steadyrank.errors import InputError, counted, quoted
from steadyrank.inputs.datasets.choices import DatasetReading
from steadyrank.inputs.datasets.sheets import Types, texts_in
from steadyrank.inputs.tables import cells
from steadyrank.inputs.tables.known_columns import key
from steadyrank.inputs.tables.name_columns import cleaned, labels_in
from steadyrank.inputs.tables.table import Rows, Table
from steadyrank.model.dataset import Samples
from steadyrank.model.incomplete import with_gaps
from steadyrank.model.outcome import Classes, Number, Outcome, Survival
from steadyrank.spelling import Blank, option

USUAL = ("class", "label", "group", "condition", "phenotype", "diagnosis", "outcome", "subtype")
"""Headings under which a column is taken for the classes, if no other could be meant."""
_POSSIBLE = ("status", "type", "treatment", "response", "disease", "genotype", "arm", "target")
_MOST_CODES = 10
_DATE = re.compile(r"\d{1,4}([-/.])(\d\d?|[A-Za-z]{3})\1\d{2,4}([ T][\d:.]+Z?)?")
_EVENT = {"1", "yes", "event", "dead", "deceased", "died", "death", "relapse", "relapsed"} | cells.TRUE
_CENSORED = {"0", "no", "censored", "alive", "living"} | cells.FALSE
_LAST_VISIT = re.compile("follow|last", re.IGNORECASE)
_CODED = re.compile(r"([01])(\.0*|:.+)")  # 1.0, and cBioPortal's 1:DECEASED


class UnclearOutcome(InputError):
    """The user named no outcome, and the sheet does not say which column holds it."""


@dataclass(frozen=True)
class OutcomeColumns:
    """A sheet's one column of classes or numbers, or its columns of time and then that of the event."""

    sheet: Table
    columns: list[int]
    reading: DatasetReading
    types: Types
    chosen: bool
    """Whether the user named them."""

    @property
    def what(self) -> str:
        return "time or event" if self.reading.time else "outcome" if self.reading.outcome else "class"

    def known(self) -> NDArray[np.bool_]:
        """Which rows have an outcome."""
        if self.reading.time is None:
            return _filled(self.sheet, self.columns[0], is_number=self.what != "class")
        has_time = np.any([_filled(self.sheet, at, is_number=True) for at in self.columns[:-1]], axis=0)
        return has_time & _filled(self.sheet, self.columns[-1], is_number=False)

    def read(self, rows: Rows, *, doubt: bool = True) -> Classes | Number | Survival:
        """The outcome of these rows. With `doubt`, classes that look like something else are refused."""
        sheet, first = self.sheet.take(rows), self.columns[0]
        name = _heading(sheet, first)
        if self.reading.time is not None:
            times = np.full(len(sheet), np.nan)
            for at in self.columns[:-1]:
                if len(some := np.flatnonzero(np.isnan(times) & _filled(sheet, at, is_number=True))):
                    times[some] = _numbers(sheet.take(some), at, "a time", least=0)
            events = _events(sheet, self.columns[-1], self.reading.event or "", doubt)
            if doubt and events.any():
                self._refuse_events_alone(set(np.array(texts_in(sheet, self.columns[-1]))[events]))
            return Survival(name or "time", times, events, _heading(sheet, self.columns[-1]) or "event")
        if self.reading.outcome is not None:
            return Number(name or "outcome", _numbers(sheet, first, "an outcome"))
        values = labels_in(self.sheet, first, "class", gaps=True).of(rows).tolist()
        declared = self.types.get(sheet.header[first])
        levels = [level for level in (declared.levels if declared else ()) if level in set(values)]
        if doubt and (refusal := self._doubt(values, is_factor=bool(levels))):
            raise refusal if self.chosen else UnclearOutcome(str(refusal))
        classes = Classes(name or "class", values, [*levels, *sorted(set(values))])
        if self.reading.reference is None:
            return classes
        if (reference := cleaned(self.reading.reference)) not in classes.levels:
            raise sheet.error(
                f"no sample is of the class {quoted([reference])}",
                f"Give one of {quoted(classes.levels, 10)} as {option('reference')}.",
            )
        return replace(classes, levels=[reference, *classes.levels])

    def _refuse_events_alone(self, marks: set[str]) -> None:
        """A column such as days_to_death is empty for everyone who lives, so only the dead would be left."""
        sheet, (*times, event) = self.sheet, self.columns
        texts, lacking = np.array(texts_in(sheet, event), object), ~self.known()
        is_event = np.isin(texts, list(marks))
        censored = ~is_event & (texts != "")
        if not censored.any() or lacking[censored].mean() - lacking[is_event].mean() < 0.5:
            return
        lost = censored & lacking

        def fit(at: int) -> tuple[bool, bool, float]:
            filled, heading = _filled(sheet, at, is_number=True), sheet.header[at]
            return filled[lost].mean() > 0.5, bool(_LAST_VISIT.search(heading)), -filled[~lost].mean()

        best = max((at for at in sheet.numeric if at not in self.columns), key=fit, default=None)
        is_likely = best is not None and fit(best)[0] and (fit(best)[1] or not fit(best)[2])
        both = f"{self.reading.time},{sheet.header[best] if best is not None and is_likely else 'COLUMN'}"
        raise sheet.error(
            f"{int(lost.sum()):,} of the {counted(int(censored.sum()), 'censored sample')} lack "
            f"{sheet.listed(times)}, so the study would be one of the events",
            f"Add the column with their time of the last visit: {option('time', both)}.",
        )

    def _doubt(self, values: list[str], is_factor: bool) -> InputError | None:
        sizes = Counter(values)
        if len(sizes) <= 2:
            return None
        many = min(sizes.values()) == 1 and len(sizes) > min(_MOST_CODES, len(values) / 2)
        name, column = self.sheet.listed(self.columns), self.sheet.option(self.columns[0])
        meant = self.chosen or is_factor or key(self.sheet.header[self.columns[0]]) == "class"
        would = f"and would make {len(sizes):,} classes of {counted(len(values), 'sample')}"
        if_codes = f" If they do stand for classes, give {option('class', column)}." * (not many)
        if all(map(cells.is_number, sizes)) and (many or not meant):
            return self.sheet.error(
                f"{name} holds numbers ({quoted(sizes, 3)}), {would}",
                f"For a number as the outcome, give {option('outcome', column)}; for a survival time, "
                f"{option('time', column)} with {option('event')}.{if_codes}",
            )
        another = f"Name the column of classes with {option('class')}."
        if all(map(_DATE.fullmatch, sizes)) and (many or not meant):
            return self.sheet.error(f"{name} holds dates ({quoted(sizes, 3)}), {would}", another + if_codes)
        if not meant and len(sizes) == len(values):
            return self.sheet.error(f"{name} differs for every sample, {would}", another)
        return None


def outcome_columns(sheet: Table, samples: int, reading: DatasetReading, types: Types) -> OutcomeColumns:
    event = reading.event and _event_column(sheet, reading.event)[0]
    times = (
        [reading.time] if reading.time is None or reading.time in sheet.header else reading.time.split(",")
    )
    wanted = [reading.class_column, reading.outcome, *times, event]
    columns = [sheet.find(name) for name in wanted if name is not None]
    if samples in columns:
        raise sheet.error(
            f"{sheet.listed([samples])} names the samples", "Choose another column as the outcome."
        )
    return OutcomeColumns(sheet, columns or [_class_column(sheet, samples)], reading, types, bool(columns))


def own_outcome(
    sheet: Table, samples: int, rows: Rows, reading: DatasetReading, types: Types, like: Samples | None
) -> tuple[Outcome, list[int]]:
    """A data set's own outcome in these rows, which any of them may lack, and the columns that it took."""
    none = with_gaps(None, [False] * len(rows))
    is_named = bool(reading.class_column or reading.outcome or reading.time)
    if like is not None and like.outcome.filled is None and not is_named:
        return none, []
    try:
        chosen = outcome_columns(sheet, samples, reading, types)
        if not (known := chosen.known()[rows]).any():
            raise sheet.error(
                f"no sample of the matrix has a value in {sheet.listed(chosen.columns)}", "Fill them in."
            )
        outcome = chosen.read(np.asarray(rows)[known], doubt=like is None)
    except UnclearOutcome as unclear:
        if reading.needs_outcome or reading.reference or like is not None:
            raise InputError(str(unclear)) from None
        notes.note(
            f"{str(unclear).splitlines()[0]} So the data set has no outcome of its own: give each experiment "
            f"{option('class')}, {option('outcome')}, or {option('time')} with {option('event')}."
        )
        return none, []
    if like is None:
        _announce(sheet.within_sentence, outcome)
    if not known.all():
        names = sheet.take(np.asarray(rows)[~known]).text(samples).to_pylist()
        notes.note(
            "Kept for other questions, but left out of those about this outcome: "
            f"{counted(len(names), 'sample')} with no {chosen.what} in {sheet.within_sentence}: "
            f"{quoted(names, 20)}."
        )
    return with_gaps(outcome, known), chosen.columns


def _announce(source: str, outcome: Outcome) -> None:
    """Say which column was taken, and what the sign of an effect will mean."""
    said = f"The outcome, from {source}, is the column {outcome.describe()}."
    if isinstance(outcome, Classes) and len(outcome.levels) > 20:
        said = f"The outcome, from {source}, is the column {outcome.name}: {len(outcome.levels):,} classes."
    if up := outcome.direction(1):
        said += f" A feature is up if it is {up}."
        if isinstance(outcome, Classes):
            said += f" To turn that round, give {option('reference', outcome.levels[1])}."
    notes.note(said)


def _filled(sheet: Table, column: int, *, is_number: bool) -> NDArray[np.bool_]:
    marks = cells.MISSING if is_number else {""}
    return np.array([text.lower() not in marks for text in texts_in(sheet, column)], np.bool_)


def _heading(sheet: Table, column: int) -> str:
    """A vector without a name is called x on its way here."""
    name = cleaned(sheet.header[column])
    return "" if name == "x" and len(sheet.header) == 2 else name


def _class_column(sheet: Table, samples: int) -> int:
    others = [at for at in range(len(sheet.header)) if at != samples]
    others = [at for at in others if sheet.header[at] or not sheet.has_header] or others
    named = [at for at in others if key(sheet.header[at]) in USUAL + _POSSIBLE]
    for found in ([at for at in named if key(sheet.header[at]) == "class"], others):
        if len(found) == 1:
            return found[0]
    sizes = {at: Counter(filter(None, texts_in(sheet, at))) for at in others}
    named = [at for at in named if len(sizes[at]) > 1] or named
    if (
        len(named) == 1
        and key(sheet.header[named[0]]) in USUAL
        and not _looks_unlike_classes(sizes[named[0]])
    ):
        return named[0]
    likely = [at for at in others if len(sizes[at]) > 1 and not _looks_unlike_classes(sizes[at])]
    likely.sort(key=lambda at: at not in named)
    blank = Blank("COLUMN")
    refusal = sheet.error(
        f"any of {sheet.listed(likely + [at for at in others if at not in likely])} may hold the outcome",
        f"Say which: {option('class', blank)} for classes, {option('outcome', blank)} for a number, or "
        f"{option('time', blank)} with {option('event', blank)} for survival.",
    )
    raise UnclearOutcome(str(refusal))


def _looks_unlike_classes(sizes: Counter[str]) -> bool:
    numbers_or_dates = all(cells.is_number(value) or _DATE.fullmatch(value) for value in sizes)
    return len(sizes) > 2 and (numbers_or_dates or max(sizes.values()) == 1)


def _numbers(sheet: Table, column: int, what: str, least: float = -np.inf) -> NDArray[np.float64]:
    if column not in sheet.numeric:
        fix = f"For classes, give {option('class', sheet.option(column))}."
        raise sheet.error(
            f"{what} is a number, but {sheet.listed([column])} holds {quoted([sheet.cell(0, column)])}",
            fix
            if least < 0
            else "Give the days, months or years from the start to the event or the last visit.",
            [0],
        )
    numbers = sheet.numbers(column)
    if len(wrong := np.flatnonzero(~np.isfinite(numbers) | (numbers < least))):
        raise sheet.error(
            f"{what} cannot be {quoted([sheet.cell(wrong[0], column)])}, as it is in "
            f"{sheet.listed([column])}",
            "Correct it, or leave the cell empty to leave the sample out.",
            wrong,
        )
    return numbers


def _event_column(sheet: Table, given: str) -> tuple[str, Sequence[str]]:
    """The column's name, and the values that mark an event if the user gave any."""
    name, sign, marks = given.partition("=")
    return (
        (name, [each.strip() for each in marks.split(",")])
        if sign and given not in sheet.header
        else (given, ())
    )


def _events(sheet: Table, column: int, given: str, doubt: bool) -> NDArray[np.bool_]:
    texts, marks = texts_in(sheet, column), _event_column(sheet, given)[1]
    found = sorted(set(texts))
    if marks:
        if doubt and (absent := [mark for mark in marks if mark not in found]):
            raise InputError(
                f"{sheet.source}: {sheet.listed([column])} is never {quoted(absent)}. It holds "
                f"{quoted(found)}."
            )
        return np.array([text in marks for text in texts])
    plain = [_CODED.sub(r"\1", text).lower() for text in texts]
    if not set(plain) <= _EVENT | _CENSORED:
        raise sheet.error(
            f"it is not clear which of {quoted(found)} in {sheet.listed([column])} mark an event",
            f"Say so, as {option('event', f'{sheet.option(column)}=VALUE')}. All other samples are then "
            "censored.",
        )
    if "cens" in sheet.header[column].lower() and not set(plain) & {"censored", "event"}:
        raise sheet.error(
            f"in a column called {sheet.listed([column])}, either of {quoted(found)} may mark an event",
            f"Say which, as {option('event', f'{sheet.option(column)}=VALUE')}.",
        )
    return np.array([each in _EVENT for each in plain])
