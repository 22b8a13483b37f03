"""From what a user asks to a cohort: which samples take part, their groups, and their covariates' types."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress

import numpy as np

from steadyrank.analysis.cohort import FEWEST_IN_A_CLASS, Cohort
from steadyrank.analysis.contrast import Contrast, question_of
from steadyrank.errors import InputError, counted, quoted, unknown
from steadyrank.model.column_names import A_BATCH
from steadyrank.model.dataset import Samples
from steadyrank.model.outcome import Classes
from steadyrank.model.question import NO_GROUP, Question
from steadyrank.model.sheet import Sheet
from steadyrank.notes import note
from steadyrank.spelling import option

_MOST_CODES = 6


@dataclass(frozen=True)
class Asked:
    """A question as the user typed it. None stands for what was not given, and "" for none."""

    covariates: Sequence[str] | None = None
    factors: Sequence[str] | None = None
    group: str | None = None
    drop_samples: Sequence[str] | None = None
    contrast: Contrast = field(default_factory=Contrast)


def cohort_asked(asked: Asked, known: Samples, earlier: Question | None, retype: bool = False) -> Cohort:
    """What is not given comes from the `earlier` question, or else from the data set.

    An earlier covariate keeps its type, unless `retype` is set or the user names it as a factor.
    """
    typed = Question() if earlier is None or retype else earlier
    question = question_of(asked.contrast, known, earlier)
    posed, columns = question.put_to(known), list(known.whole_sheet)
    earlier = earlier or Question(covariates=known.covariates)
    inherited = [name for name in earlier.covariates if name not in question.outcome_columns]
    covariates = names_among(
        "sample sheet column", inherited if asked.covariates is None else asked.covariates, columns
    )
    if own := [name for name in covariates if name not in posed.sheet]:
        raise InputError(f"{quoted(own)} is the outcome, so it cannot be a covariate too.")
    covariates = [name for name in covariates if name != question.interaction]
    factors = names_among("sample sheet column", asked.factors or (), columns)
    still = set(earlier.drop_samples).intersection(known.names)
    dropped = names_among("sample", still if asked.drop_samples is None else asked.drop_samples, known.names)
    independent = asked.group == NO_GROUP and NO_GROUP not in known.sheet
    group = None if independent else asked.group or earlier.group
    independent = independent or (earlier.independent and not group)
    question = replace(
        question,
        covariates=tuple(covariates),
        group=group,
        independent=independent,
        drop_samples=tuple(dropped),
    )
    _name_those_without_outcome(question, known, posed)
    needed = [*covariates, *filter(None, [question.interaction])]
    samples = _complete(posed.names, posed.sheet, needed, set(posed.names).difference(dropped))
    cohort = _without_small_classes(Cohort.of(question, known, samples))
    if group and group not in covariates and cohort.is_measured_within_groups:
        note(f"Each {quoted([group])} is compared with itself, so it is a covariate too.")
        covariates = sorted([*covariates, group])

    def is_category(name: str) -> bool:
        if cohort.sheet.kind(name) != "number" or name in (*factors, group):
            return True
        return name in typed.strata if name in typed.covariates else stands_for_categories(cohort.sheet, name)

    strata = tuple(filter(is_category, covariates))
    return replace(cohort, question=replace(question, covariates=tuple(covariates), strata=strata))


def _name_those_without_outcome(question: Question, known: Samples, posed: Samples) -> None:
    if len(posed.names) == len(known.names):
        return
    having = replace(question, case=None, reference=None).put_to(known)
    meeting = compress(known.names, question.meets(known.whole_sheet))
    if lacking := sorted(set(meeting).difference(having.names, question.drop_samples)):
        _note_lacking(posed.outcome.name, lacking)


def _without_small_classes(cohort: Cohort) -> Cohort:
    """Of more than two classes, leave out those that are too small, as long as two are left."""
    if not isinstance(cohort.outcome, Classes):
        return cohort
    sizes = cohort.class_sizes()
    small = [name for name, size in sizes.items() if size < FEWEST_IN_A_CLASS]
    if not small or len(sizes) - len(small) < 2:
        return cohort
    note(
        f"Left out, as a class needs {FEWEST_IN_A_CLASS} {'groups' if cohort.question.group else 'samples'} "
        f"to be tested: {quoted((f'{name} ({sizes[name]})' for name in small), 20)}."
    )
    return cohort.take(np.flatnonzero([each not in small for each in cohort.outcome.values]))


def _note_lacking(column: str, samples: Sequence[str]) -> None:
    note(
        f"Left out, as they have no {quoted([column])}: {counted(len(samples), 'sample')}, "
        f"{quoted(samples, 20)}."
    )


def stands_for_categories(sheet: Sheet, name: str) -> bool:
    """Whether a column of numbers only names groups: it has few whole values, or its name is like batch."""
    values = np.unique(sheet.numbers(name)[~sheet.missing(name)])
    if len(values) <= 2:
        return True
    is_whole, are_few = (
        np.all(values == np.round(values)),
        len(values) <= min(_MOST_CODES, len(sheet[name]) // 3),
    )
    if is_whole and (are_few or A_BATCH.fullmatch(name)):
        note(f"The covariate {quoted([name])} is taken as {len(values):,} categories, not as a number.")
        return True
    if is_whole and any(map(A_BATCH.fullmatch, re.split(r"[\W_]+", name))):
        note(
            f"The covariate {quoted([name])} is taken as a number. If it only names groups, give "
            f"{option('factors', name)}."
        )
    return False


def names_among(kind: str, given: Iterable[str], known: Sequence[str]) -> list[str]:
    """Names that were given one by one or parted by commas, sorted. One that holds a comma stays whole."""
    whole = set(known)
    names = {part.strip() for each in given for part in ([each] if each in whole else each.split(","))} - {""}
    if strange := sorted(names - whole):
        raise unknown(kind, strange[0], known)
    return sorted(names)


def _complete(samples: Sequence[str], sheet: Sheet, covariates: Sequence[str], among: set[str]) -> list[str]:
    """The samples of `among` that have every covariate, sorted. A note names the others."""
    kept = set(among)
    for name in covariates:
        gaps = zip(samples, sheet.missing(name), strict=True)
        if lacking := sorted(sample for sample, gap in gaps if gap and sample in among):
            _note_lacking(name, lacking)
            kept.difference_update(lacking)
    return sorted(kept)
