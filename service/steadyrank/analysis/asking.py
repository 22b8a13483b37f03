"""From what a user asks to a cohort: which samples take part, their groups, and their covariates' types."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from steadyrank.analysis.cohort import Cohort
from steadyrank.errors import InputError, counted, quoted, unknown
from steadyrank.model.dataset import Samples
from steadyrank.model.question import NO_GROUP, Question
from steadyrank.model.sheet import MISSING, Sheet
from steadyrank.notes import note
from steadyrank.spelling import option

_SUFFIX = r"s?[\W_]*(id|identifier|no|nr|num|number|code|name|barcode)?([\W_]*ch1)?"
_INDIVIDUAL = "patient|subject|subj|donor|individual|participant|person|volunteer|animal|mouse|pair"
# Scanpy calls the donor "sample", and Seurat "orig.ident". A second column of one name ends in ".1".
_AN_INDIVIDUAL = re.compile(rf"({_INDIVIDUAL}|sample|orig\.ident){_SUFFIX}(\.1)?", re.IGNORECASE)
_BATCH = f"{_INDIVIDUAL}|batch|plate|lane|run|site|centre|center|slide|chip|pool|block"
_A_BATCH = re.compile(f"({_BATCH}){_SUFFIX}", re.IGNORECASE)
_MOST_CODES = 6


@dataclass(frozen=True)
class Asked:
    """A question as the user typed it. None stands for what was not given."""

    covariates: Sequence[str] | None = None
    factors: Sequence[str] | None = None
    group: str | None = None
    drop_samples: Sequence[str] | None = None


def cohort_asked(asked: Asked, known: Samples, earlier: Question | None, retype: bool = False) -> Cohort:
    """What is not given comes from the `earlier` question, or else from the data set.

    An earlier covariate keeps its type, unless `retype` is set or the user names it as a factor.
    """
    typed = Question() if earlier is None or retype else earlier
    earlier = earlier or Question(covariates=known.covariates)
    columns = [*known.sheet, *known.outcome.columns()]
    given = earlier.covariates if asked.covariates is None else asked.covariates
    covariates = names_among("sample sheet column", given, columns)
    if own := [name for name in covariates if name not in known.sheet]:
        raise InputError(f"{quoted(own)} is the outcome, so it cannot be a covariate too.")
    factors = names_among("sample sheet column", asked.factors or (), columns)
    still = set(earlier.drop_samples).intersection(known.names)
    dropped = names_among("sample", still if asked.drop_samples is None else asked.drop_samples, known.names)
    independent = asked.group == NO_GROUP and NO_GROUP not in known.sheet
    group = None if independent else asked.group or earlier.group
    independent = independent or (earlier.independent and not group)
    question = Question(tuple(covariates), (), group, independent, tuple(dropped))
    samples = _complete(known.names, known.sheet, covariates, set(known.names).difference(dropped))
    cohort = Cohort.of(question, known, samples)

    def is_category(name: str) -> bool:
        if cohort.sheet.kind(name) != "number" or name in (*factors, group):
            return True
        return (
            name in typed.strata if name in typed.covariates else _stands_for_categories(cohort.sheet, name)
        )

    return replace(cohort, question=replace(question, strata=tuple(filter(is_category, covariates))))


def _stands_for_categories(sheet: Sheet, name: str) -> bool:
    """Whether a column of numbers only names groups: it has few whole values, or its name is like batch."""
    values = np.unique(sheet.numbers(name))
    if len(values) <= 2:
        return True
    is_whole, are_few = (
        np.all(values == np.round(values)),
        len(values) <= min(_MOST_CODES, len(sheet[name]) // 3),
    )
    if is_whole and (are_few or _A_BATCH.fullmatch(name)):
        note(f"The covariate {quoted([name])} is taken as {len(values):,} categories, not as a number.")
        return True
    if is_whole and any(map(_A_BATCH.fullmatch, re.split(r"[\W_]+", name))):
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
            note(
                f"Left out, as they have no {quoted([name])}: {counted(len(lacking), 'sample')}, "
                f"{quoted(lacking, 20)}."
            )
            kept.difference_update(lacking)
    return sorted(kept)


def repeating_individuals(sheet: Sheet) -> str | None:
    """The name of a column such as patient in which several samples have one value, if there is one."""
    for name in filter(_AN_INDIVIDUAL.fullmatch, sheet):
        sizes = Counter(cell for cell in sheet[name] if cell not in MISSING)
        if len(sizes) > 2 and max(sizes.values()) > 1:
            return name
    return None
