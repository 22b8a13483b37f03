"""What the sample sheet means for a design: which samples take part, their groups and their covariates."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from steadyrank.errors import InputError, counted, quoted, unknown
from steadyrank.model.outcome import Outcome
from steadyrank.model.recipe import NO_GROUP
from steadyrank.model.sheet import MISSING, Sheet
from steadyrank.notes import note
from steadyrank.resampling.designs import Cohort
from steadyrank.spelling import option

_SUFFIX = r"s?[\W_]*(id|identifier|no|nr|num|number|code|name|barcode)?([\W_]*ch1)?"
_INDIVIDUAL = "patient|subject|subj|donor|individual|participant|person|volunteer|animal|mouse|pair"
# Scanpy calls the donor "sample", and Seurat "orig.ident". A second column of one name ends in ".1".
_AN_INDIVIDUAL = re.compile(rf"({_INDIVIDUAL}|sample|orig\.ident){_SUFFIX}(\.1)?", re.IGNORECASE)
_A_BATCH = re.compile(
    rf"(.*[\W_])?({_INDIVIDUAL}|batch|plate|lane|run|site|centre|center|slide|chip|pool|block){_SUFFIX}",
    re.IGNORECASE,
)
_MOST_CODES = 6


def names_among(kind: str, given: Iterable[str], known: Sequence[str]) -> list[str]:
    """Names that were given one by one or parted by commas, sorted. One that holds a comma stays whole."""
    whole = set(known)
    names = {part.strip() for each in given for part in ([each] if each in whole else each.split(","))} - {""}
    if strange := sorted(names - whole):
        raise unknown(kind, strange[0], known)
    return sorted(names)


def covariates_among(given: Iterable[str], outcome: Outcome, sheet: Sheet) -> tuple[str, ...]:
    names = names_among("sample sheet column", given, [*sheet, *outcome.columns()])
    if own := [name for name in names if name not in sheet]:
        raise InputError(f"{quoted(own)} is the outcome, so it cannot be a covariate too.")
    return tuple(names)


def complete(samples: Sequence[str], sheet: Sheet, covariates: Sequence[str], among: set[str]) -> list[str]:
    """Those of `among` that have every covariate, sorted. The others are named."""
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


def categorical(sheet: Sheet, covariates: Sequence[str], group: str | None) -> tuple[str, ...]:
    """The covariates that are categories: text, and numbers that only stand for a batch or a stage."""
    found = []
    for name in covariates:
        if sheet.kind(name) == "number":
            values = np.unique(sheet.numbers(name))
            whole = bool(np.all(values == np.round(values)))
            few = len(values) <= min(_MOST_CODES, len(sheet[name]) // 3)
            if not (len(values) <= 2 or name == group or (whole and (few or _A_BATCH.fullmatch(name)))):
                continue
            if len(values) > 2:
                note(
                    f"The covariate {quoted([name])} is taken as {len(values):,} categories, not as a number."
                )
        found.append(name)
    return tuple(found)


def repeating_individuals(sheet: Sheet) -> str | None:
    """A column such as patient, in which several samples have one value."""
    for name in filter(_AN_INDIVIDUAL.fullmatch, sheet):
        sizes = Counter(cell for cell in sheet[name] if cell not in MISSING)
        if len(sizes) > 2 and max(sizes.values()) > 1:
            return name
    return None


def ask_for_group(sheet: Sheet, column: str) -> InputError:
    cell, size = Counter(cell for cell in sheet[column] if cell not in MISSING).most_common(1)[0]
    return InputError(
        f"The sample sheet's column {quoted([column])} repeats: {size:,} samples have {quoted([cell])}. "
        "With one of them on each side of a split, the test error is too low and shuffles are no fair test.\n"
        f"Keep them together with {option('group', column)}, "
        f"or give {option('group', NO_GROUP)} if the samples are independent."
    )


def check_covariates(cohort: Cohort) -> None:
    """Refuse covariates that leave nothing of the outcome to explain, or to shuffle."""
    design = cohort.design
    for name in design.covariates:
        if len(cohort.sheet.levels(name)) < 2:
            raise InputError(f"The covariate {quoted([name])} is the same in every sample. Leave it out.")
    if design.covariates and _explained(cohort):
        raise InputError(
            f"The outcome {quoted([cohort.outcome.name])} follows from {quoted(design.covariates)}, so no "
            f"feature's effect can be told from theirs.\nLeave out of {option('covariates')} what repeats "
            "the outcome. If a batch does, the study cannot tell the two apart."
        )
    if design.strata and not cohort.varies_in_a_block(np.arange(len(cohort.samples))):
        raise InputError(
            f"Samples that share {quoted(design.strata)} all share the outcome too, so it cannot be shuffled "
            f"among them.\nGive fewer {option('covariates')}."
        )


def suggest_pairing(cohort: Cohort) -> None:
    """Where each group holds several outcomes, comparing within groups is the stronger test."""
    group = cohort.design.group
    if group is None or group in cohort.design.covariates:
        return
    outcomes = pd.Series(cohort.outcome.texts()).groupby(list(cohort.groups)).nunique()
    if (outcomes > 1).all():
        note(
            f"The study is paired by {quoted([group])}. A ranker that adjusts, such as limma, finds more "
            f"with {option('covariates', [*cohort.design.covariates, group])}."
        )


def typed_sheet(cohort: Cohort) -> pd.DataFrame:
    """The sheet as rankers get it: a group or a batch is a category, even where it is written 1, 2, 3."""
    table = cohort.sheet.frame(cohort.samples)
    for name in {*cohort.design.strata, *filter(None, [cohort.design.group])}:
        if cohort.sheet.kind(name) == "number":
            table[name] = pd.Categorical(np.array(cohort.sheet[name], dtype=object))
    return table


def _explained(cohort: Cohort) -> bool:
    covariates = pd.get_dummies(typed_sheet(cohort)[list(cohort.design.covariates)].convert_dtypes())
    known = np.column_stack([np.ones(len(covariates)), covariates.to_numpy(float)])
    asked = pd.get_dummies(pd.DataFrame(cohort.outcome.columns())).to_numpy(float)
    left = asked - known @ np.linalg.lstsq(known, asked)[0]
    return bool(np.all(np.sum(left**2, axis=0) <= 1e-16 * np.sum(asked**2, axis=0)))
