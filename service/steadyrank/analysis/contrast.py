"""From what a user types to the outcome, the subset, the contrast and the interaction of a question."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from steadyrank.analysis.conditions import column_in, conditions_in, level_in, levels_in, split_at_sign
from steadyrank.errors import InputError, NotFoundError, UsageError, quoted
from steadyrank.inputs.datasets.choices import DatasetReading
from steadyrank.inputs.datasets.outcomes import outcome_columns
from steadyrank.inputs.formats.containers import table_of
from steadyrank.model.dataset import Samples
from steadyrank.model.outcome import Classes, Survival
from steadyrank.model.question import WITHHELD, Question
from steadyrank.model.sheet import Sheet
from steadyrank.spelling import Blank, option

_OF_THE_OUTCOME = ("class_column", "number_column", "time", "event", "event_marks")
_OF_THE_CLASSES = ("case", "reference")
_OF_THE_SAMPLES = ("where", "interaction", "interaction_levels")
_PARTS = (*_OF_THE_OUTCOME, *_OF_THE_CLASSES, *_OF_THE_SAMPLES)


@dataclass(frozen=True)
class Contrast:
    """The options as they were typed. None stands for what was not given, and "" for none."""

    class_: str | None = None
    outcome: str | None = None
    time: str | None = None
    event: str | None = None
    case: str | None = None
    reference: str | None = None
    where: Sequence[str] | None = None
    interaction: str | None = None


def question_of(typed: Contrast, known: Samples, earlier: Question | None) -> Question:
    """A question with no covariates or groups yet. What is not typed comes from the `earlier` one."""
    sheet = known.whole_sheet
    before = question = Question(**({name: getattr(earlier, name) for name in _PARTS} if earlier else {}))
    if typed.where is not None:
        question = replace(question, where=conditions_in(typed.where, sheet))
    elif any(each.value == WITHHELD for each in question.where):
        raise UsageError(
            f"The stored conditions have lost a name: {question.among()}.\nGive {option('where')} again."
        )
    rows = np.flatnonzero(question.meets(sheet))
    if not len(rows):
        raise _nobody(question, sheet)
    if any(each is not None for each in (typed.class_, typed.outcome, typed.time, typed.event)):
        question = replace(question, **_outcome(typed, known, rows))
        if _first_column(question, known) != _first_column(before, known):
            question = replace(question, case=None, reference=None)
    if not question.outcome_columns and known.outcome.filled is None:
        raise UsageError(
            f"The data set has no outcome of its own.\nName one of {quoted(sheet, 20)}: with "
            f"{option('class', Blank('COLUMN'))} for classes, {option('outcome', Blank('COLUMN'))} for a "
            f"number, or {option('time', Blank('COLUMN'))} and {option('event', Blank('COLUMN'))} for "
            "survival."
        )
    question = _with_interaction(_with_classes(question, typed, known), typed.interaction, known)
    return before if earlier and _ask_the_same(question, before, known) else question


def _outcome(typed: Contrast, known: Samples, rows: NDArray[np.intp]) -> dict[str, Any]:
    """The columns are read as those of a file would be, with the same doubts."""
    sheet, parts = known.whole_sheet, {name: getattr(Question(), name) for name in _OF_THE_OUTCOME}
    if not (typed.class_ or typed.outcome or typed.time or typed.event):
        return parts
    reading = DatasetReading(
        typed.class_ or None, None, typed.outcome or None, typed.time or None, typed.event or None
    )
    cells = {name: sheet.labels(name) for name in sheet}
    frame = pd.DataFrame(cells, pd.Index(known.names, name="")).iloc[rows]
    table = replace(table_of("The sample sheet", frame), lines=rows + 1)
    chosen = outcome_columns(table, 0, reading, sheet.types)
    *first, last = (table.header[at] for at in chosen.columns)
    if not len(filled := np.flatnonzero(chosen.known())):
        raise InputError(f"None of the samples has a value in {quoted([*first, last])}.")
    own = known.outcome.filled
    if isinstance(own, Survival) and last == own.event_name:
        if reading.event not in (last, f"{last}=1") and "=" in str(reading.event):
            raise UsageError(
                f"The data set holds {quoted([last])} as 1 for an event and 0 for none.\nGive "
                f"{option('event', last)}."
            )
        chosen = replace(chosen, reading=replace(reading, event=f"{last}=1"))
    outcome = chosen.read(filled)
    if isinstance(outcome, Survival):
        marks = sorted(set(frame[last].iloc[filled[outcome.event]]))
        return parts | {"time": tuple(first), "event": last, "event_marks": tuple(marks)}
    return parts | {"class_column" if isinstance(outcome, Classes) else "number_column": last}


def _with_classes(question: Question, typed: Contrast, known: Samples) -> Question:
    posed = replace(question, case=None, reference=None).put_to(known)
    if not posed.names:
        raise InputError(f"No sample {f'with {question.among()} ' * bool(question.where)}has the outcome.")
    outcome, chosen = posed.outcome, {}
    for name in _OF_THE_CLASSES:
        given = getattr(question, name) if getattr(typed, name) is None else getattr(typed, name)
        chosen[name] = level_in(outcome.name, outcome.classes(option(name)).levels, given) if given else None
    if chosen["case"] and chosen["case"] == chosen["reference"]:
        raise UsageError(
            f"{quoted([chosen['case']])} cannot be both {option('case')} and {option('reference')}."
        )
    return replace(question, case=chosen["case"], reference=chosen["reference"])


def _with_interaction(question: Question, typed: str | None, known: Samples) -> Question:
    if typed is None and question.interaction:
        typed = f"{question.interaction}={question.interaction_levels[1]}"
    if not typed:
        return replace(question, interaction=None, interaction_levels=())
    name, sign, given = split_at_sign(typed, known.whole_sheet) or (typed, "", "")
    column, posed = column_in(known.whole_sheet, name), question.put_to(known)
    if column not in posed.sheet:
        raise UsageError(
            f"{quoted([column])} is the outcome.\nGive {option('interaction')} another column, such as the "
            "time."
        )
    levels = levels_in(posed.sheet, column)
    if len(levels) != 2:
        two = option("where", ",".join(f"{column}={each}" for each in levels[:2]))
        raise InputError(
            (
                "An interaction takes a column with two levels, and these samples have "
                f"{quoted(levels, 20) or 'none'} in {quoted([column])}."
            )
            + f"\nKeep two of them, as with {two}." * (len(levels) > 2)
        )
    if sign not in ("=", "=="):
        either = " or ".join(option("interaction", f"{column}={each}") for each in reversed(levels))
        raise UsageError(
            f"An interaction is the effect in one level, less that in the other.\nGive {either}."
        )
    level = level_in(column, levels, given)
    return replace(question, interaction=column, interaction_levels=(levels[levels[0] == level], level))


def _first_column(question: Question, known: Samples) -> str:
    return next(iter(question.outcome_columns), known.outcome.name)


def _ask_the_same(one: Question, other: Question, known: Samples) -> bool:
    """Naming the data set's own outcome or reference changes nothing, so a stored recipe still holds."""
    if one == other or any(getattr(one, name) != getattr(other, name) for name in _OF_THE_SAMPLES):
        return one == other
    try:
        ours, theirs = one.put_to(known), other.put_to(known)
    except (InputError, NotFoundError):
        return False
    return (list(ours.names), ours.outcome) == (list(theirs.names), theirs.outcome)


def _nobody(question: Question, sheet: Sheet) -> InputError:
    def held(name: str) -> str:
        levels = levels_in(sheet, name)
        is_range = sheet.kind(name) == "number" and len(levels) > 6
        return f"{quoted([name])} " + (
            f"runs from {levels[0]} to {levels[-1]}" if is_range else f"has {quoted(levels, 30)}"
        )

    columns = dict.fromkeys(each.column for each in question.where)
    return InputError(f"No sample has {question.among()}.\nThe column {', and '.join(map(held, columns))}.")
