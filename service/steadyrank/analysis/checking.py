"""Refusing, before any work, a study that cannot be made or whose results would mislead."""

import re
from collections import Counter

import numpy as np
import pandas as pd

from steadyrank.analysis import design_matrix
from steadyrank.analysis.cohort import FEWEST_IN_A_CLASS, Cohort
from steadyrank.analysis.interaction_hints import hint
from steadyrank.analysis.rankers import built_in
from steadyrank.errors import InputError, counted, quoted
from steadyrank.model.column_names import A_CELL_TYPE, NORMAL, SAMPLE_TYPE, repeating_individuals
from steadyrank.model.dataset import Samples
from steadyrank.model.outcome import Classes, Survival
from steadyrank.model.question import NO_GROUP
from steadyrank.model.recipe import RankerSpec, Splitting
from steadyrank.model.sheet import MISSING, ColumnType, Sheet
from steadyrank.notes import note, warn
from steadyrank.spelling import option

_DATE = re.compile(r"\d{1,4}([-/.])\w{1,3}\1\d{2,4}([ T].*)?")
_MOST_CODES = 6
_CELLS_OF_ONE = 10


def check_splittable(cohort: Cohort, splitting: Splitting) -> None:
    """Refuse samples that are too few to split, or that lack their group."""
    group, outcome = cohort.question.group, cohort.outcome
    if group is not None and (gaps := cohort.sheet.missing(group)).any():
        raise InputError(
            f"The column {quoted([group])} is empty for {quoted(np.array(cohort.samples)[gaps])}. "
            f"Give every sample a group, or leave these out with {option('drop_samples')}."
        )
    unit = "sample" if group is None else "group"
    if isinstance(outcome, Classes):
        _check_classes(cohort, outcome, unit)
    elif lack := outcome.lack(np.arange(len(cohort.samples))):
        raise InputError(
            f"Any split of these {counted(len(cohort.samples), 'sample')}{_among(cohort)} leaves {lack}."
        )
    if (splitting.folds or 0) > len(cohort.units.names):
        raise InputError(f"{counted(len(cohort.units.names), unit)} cannot fill {splitting.folds} folds.")


def check_question(cohort: Cohort) -> None:
    """Refuse repeated individuals without a group, and covariates that leave nothing to explain."""
    question = cohort.question
    types = cohort.sheet.levels(SAMPLE_TYPE) if SAMPLE_TYPE in cohort.sheet.keys() - question.columns else []
    if NORMAL in types and len(types) > 1:
        raise InputError(
            "By their barcodes, some samples are of normal tissue and others of tumours. All have their "
            f"patient's outcome.\nKeep the tumours with {option('where', f'{SAMPLE_TYPE}!={NORMAL}')}, or "
            f"set them against the others with {option('class', SAMPLE_TYPE)}."
        )
    if not (question.group or question.independent) and (column := repeating_individuals(cohort.sheet)):
        raise _ask_for_group(cohort.sheet, column)
    for name in question.covariates:
        if len(cohort.sheet.levels(name)) < 2:
            raise InputError(f"The covariate {quoted([name])} is the same in every sample. Leave it out.")
        if name != question.group:
            check_not_spoilt(cohort.sheet, name)
    if question.interaction:
        _check_interaction(cohort)
        return
    is_explained = bool(question.covariates) and _is_explained(cohort)
    if is_explained or (question.strata and not cohort.varies_in_a_block(range(len(cohort.samples)))):
        raise _too_many_categories(cohort) or (_follows(cohort) if is_explained else _unshufflable(cohort))
    _suggest_pairing(cohort)


def check_ranker(ranker: RankerSpec, cohort: Cohort, known: Samples) -> None:
    """Refuse a ranker that does not suit the outcome, the values, the covariates or the interaction."""
    numeric, interaction = cohort.question.numeric_covariates, cohort.question.interaction
    if ranker.origin == "built-in":
        built_in.check(ranker.name, cohort.outcome, known.counts, numeric, bool(interaction))
    elif (numeric or interaction) and ranker.origin != "external" and not ranker.settings.get("takes_sheet"):
        need = (
            f"The ranker must fit the interaction with {quoted([interaction])} itself"
            if interaction
            else f"The covariate {quoted(numeric)} is a number, so the ranker must adjust for it"
        )
        raise InputError(
            f"{need}.\nGive it a third argument, for the training samples' rows of the sample sheet."
        )
    if known.own_sizes and (ranker.origin == "r" or "takes_sheet" in ranker.settings):
        warn(
            "The data set has a normalisation of its own, but your function gets the raw counts. Let it "
            "apply the factors, by the samples' names, or use a built-in ranker."
        )


def _among(cohort: Cohort) -> str:
    return f" with {cohort.question.among()}" * bool(cohort.question.where)


def _check_classes(cohort: Cohort, outcome: Classes, unit: str) -> None:
    if len(outcome.levels) < 2:
        raise InputError(
            f"Resampling needs two classes or more; the samples{_among(cohort)} have "
            f"{quoted(outcome.levels) or 'none'}."
        )
    sizes = cohort.class_sizes()
    for name, size in sizes.items():
        if size < FEWEST_IN_A_CLASS:
            raise InputError(
                f"Class {quoted([name])} has {counted(size, unit)}{_among(cohort)}. Resampling needs 3: two "
                "to train on and one to test.\nThe classes are "
                f"{quoted((f'{each} ({size:,})' for each, size in sizes.items()), 20)}."
            )


def _check_interaction(cohort: Cohort) -> None:
    question, outcome = cohort.question, cohort.outcome
    if isinstance(outcome, Survival):
        raise InputError(
            f"An interaction takes two classes or a number as the outcome.\nStudy survival in each level of "
            f"{quoted([question.interaction])} by itself, with {option('where')}."
        )
    if isinstance(outcome, Classes) and len(outcome.levels) > 2:
        raise InputError(
            f"An interaction takes two classes, and {quoted([outcome.name])} has "
            f"{quoted(outcome.levels, 20)}.\nChoose them with {option('case')} and {option('reference')}."
        )
    classes = cohort.outcome_texts if isinstance(outcome, Classes) else [""] * len(outcome)
    held = set(zip(cohort.groups, classes, cohort.sheet.labels(str(question.interaction)), strict=True))
    sizes = Counter(each[1:] for each in held)
    cells = {
        f"{name} at {level}".removeprefix(" at "): sizes[name, level]
        for name in dict.fromkeys(classes)
        for level in question.interaction_levels
    }
    if min(cells.values()) < 2:
        raise InputError(
            f"An interaction needs two {'groups' if question.group else 'samples'} of each "
            f"kind{_among(cohort)}, and there are "
            f"{quoted(f'{name} ({size:,})' for name, size in cells.items())}."
        )
    if not cohort.can_test_interaction(np.arange(len(cohort.samples))):
        raise _too_many_categories(cohort) or InputError(
            f"The interaction of {quoted([outcome.name, question.interaction])} cannot be told from "
            f"{quoted(question.covariates) or 'those two'}.\nLeave out of {option('covariates')} what "
            "repeats it."
        )


def check_not_spoilt(sheet: Sheet, name: str) -> None:
    """A few cells such as ">89" turn a column of numbers into text, and each number into a category."""
    levels = sheet.levels(name) if sheet.kind(name) == "text" else []
    words = ColumnType("number").misfits(levels)
    if words and len(levels) - len(words) > max(_MOST_CODES, 2 * len(words)):
        raise InputError(
            f"The covariate {quoted([name])} holds {quoted(words)}, which is no number, so each of its "
            f"{len(levels):,} values would be a category of its own.\nIn the sample sheet, put a number in "
            "its place or leave the cell empty, and add the data set again."
        )


def _too_many_categories(cohort: Cohort) -> InputError | None:
    """The refusal of a covariate, such as a date, that has a value of its own for most samples."""
    for name in cohort.question.strata:
        levels = cohort.sheet.levels(name)
        if name != cohort.question.group and len(levels) > max(_MOST_CODES, len(cohort.samples) / 2):
            are_dates = all(map(_DATE.fullmatch, levels))
            fix = "the days since the first date, or the year" if are_dates else "a number, or a few groups"
            return InputError(
                f"The covariate {quoted([name])} holds {'dates' if are_dates else 'text or codes'}, so "
                f"each of its {len(levels):,} values is a category. That is too many for "
                f"{len(cohort.samples):,} samples.\n"
                f"Give the sample sheet a column with {fix}, and adjust for that."
            )
    return None


def _follows(cohort: Cohort) -> InputError:
    return InputError(
        f"The outcome {quoted([cohort.outcome.name])} follows from {quoted(cohort.question.covariates)}, "
        f"so no feature's effect can be told from theirs.\nLeave out of {option('covariates')} what repeats "
        f"the outcome. If a batch does, the study cannot tell the two apart.{hint(cohort)}"
    )


def _unshufflable(cohort: Cohort) -> InputError:
    return InputError(
        f"Samples that share {quoted(cohort.question.strata)} all share the outcome too, so it cannot be "
        "shuffled among them.\n" + (hint(cohort).strip() or f"Give fewer {option('covariates')}.")
    )


def _is_explained(cohort: Cohort) -> bool:
    known, asked = (
        design_matrix.with_intercept(cohort.covariate_columns),
        design_matrix.outcome_columns(cohort.outcome),
    )
    left = asked - known @ np.linalg.lstsq(known, asked)[0]
    return bool(np.all(np.sum(left**2, axis=0) <= 1e-16 * np.sum(asked**2, axis=0)))


def _ask_for_group(sheet: Sheet, column: str) -> InputError:
    cell, size = Counter(cell for cell in sheet[column] if cell not in MISSING).most_common(1)[0]
    kinds = [column, *filter(A_CELL_TYPE.fullmatch, sheet)][:2]
    return InputError(
        f"The sample sheet's column {quoted([column])} repeats: {size:,} samples have {quoted([cell])}. "
        "With one of them on each side of a split, the test error is too low and shuffles are no fair test.\n"
        f"Keep them together with {option('group', column)}, "
        f"or give {option('group', NO_GROUP)} if the samples are independent."
        + f" If they are single cells, sum them: store the matrix with {option('combine', kinds)}."
        * (size >= _CELLS_OF_ONE)
    )


def _suggest_pairing(cohort: Cohort) -> None:
    """Where each group holds several outcomes, comparing within groups is the stronger test."""
    group = cohort.question.group
    if group is None or group in cohort.question.covariates:
        return
    outcomes = pd.Series(cohort.outcome.texts()).groupby(list(cohort.groups)).nunique()
    if (outcomes > 1).all():
        note(
            f"The study is paired by {quoted([group])}. A ranker that adjusts, such as limma, finds more "
            f"with {option('covariates', [*cohort.question.covariates, group])}."
        )
