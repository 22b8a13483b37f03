"""Recognising a question that was meant as an interaction, such as treatment × time, from how it fails."""

from collections.abc import Hashable, Sequence
from itertools import permutations

from steadyrank.analysis.cohort import Cohort
from steadyrank.analysis.conditions import levels_in
from steadyrank.errors import quoted
from steadyrank.model.outcome import Classes
from steadyrank.spelling import option

_MOST_COLUMNS = 30
_STARTS = ("pre", "before", "base", "screen", "0", "t0", "d0", "day0", "day 0")


def hint(cohort: Cohort) -> str:
    """A sentence, after a space, with the options that ask for it. Empty if it looks like no interaction."""
    question, sheet, outcome = cohort.question, cohort.sheet, cohort.outcome_texts
    ordered = dict.fromkeys([*question.covariates, *sheet])
    halves = [name for name in ordered if name != question.group and len(set(sheet.labels(name)) | {""}) == 3]
    halves = [name for name in halves if not sheet.missing(name).any()][:_MOST_COLUMNS]
    columns = {name: sheet.labels(name) for name in halves if not _tells(sheet.labels(name), outcome)}
    within = [
        name for name in columns if question.group and cohort.share_of_mixed_groups(columns[name]) >= 0.5
    ]
    if within and not cohort.share_of_mixed_groups(outcome):
        return _sentence(cohort, None, within[0])
    if not isinstance(cohort.outcome, Classes):
        return ""
    # The classes are made of two columns, as "treated, after" against all others is.
    for first, second in sorted(
        permutations(columns, 2), key=lambda pair: (pair[1] not in within, "time" not in pair[1].lower())
    ):
        if _tells(list(zip(columns[first], columns[second], strict=True)), outcome):
            return _sentence(cohort, first, second)
    return (
        " If the classes stand for a treatment at a time, give the sample sheet a column with each "
        f"{quoted([question.group])}'s treatment. Make that the outcome, with "
        f"{option('interaction', _at(cohort, within[0]))}."
        if within
        else ""
    )


def _tells(labels: Sequence[Hashable], outcome: Sequence[str]) -> bool:
    return len(set(zip(labels, outcome, strict=True))) == len(set(labels))


def _at(cohort: Cohort, column: str) -> str:
    """The column with its later level, as far as the names tell."""
    levels = sorted(levels_in(cohort.sheet, column), key=lambda level: not level.lower().startswith(_STARTS))
    return f"{column}={levels[1]}"


def _sentence(cohort: Cohort, outcome: str | None, modifier: str) -> str:
    options = [option("interaction", _at(cohort, modifier))]
    if outcome:
        kept = [name for name in cohort.question.covariates if name != outcome]
        options = [
            option("class", outcome),
            *options,
            *[option("covariates", kept or "")] * (outcome in cohort.question.covariates),
        ]
    return (
        f" To ask whether the effect of {quoted([outcome or cohort.outcome.name])} differs between the "
        f"levels of {quoted([modifier])}, give {' with '.join(options)}."
    )
