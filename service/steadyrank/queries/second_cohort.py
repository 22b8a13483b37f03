"""Putting an experiment's question to another data set, which a model is to be tested on."""

from dataclasses import replace

from steadyrank.errors import InputError, counted, quoted
from steadyrank.model.column_names import repeating_individuals
from steadyrank.model.dataset import LabelledMatrix, Samples
from steadyrank.model.outcome import KINDS, Classes, Outcome, Survival
from steadyrank.model.question import Question
from steadyrank.notes import note, warn
from steadyrank.queries.cohort import lacks_outcome
from steadyrank.spelling import option
from steadyrank.store.privacy.rights import Holder


def individuals(matrix: LabelledMatrix, question: Question) -> list[str]:
    """For each sample, whom it is of. Without a column that says so, each is of its own."""
    column = question.group if question.group in matrix.sheet else repeating_individuals(matrix.sheet)
    cells = matrix.samples if column is None else matrix.sheet.labels(column)
    return [cell or name for cell, name in zip(cells, matrix.samples, strict=True)]


def asked_of(other: LabelledMatrix, question: Question, ours: Outcome, name: str) -> LabelledMatrix:
    """The other cohort under the same question, as far as its sheet has the columns."""
    known = other.without_values()
    if lacking := sorted({each.column for each in question.where}.difference(known.whole_sheet)):
        warn(
            f"{quoted([name])} has no column {quoted(lacking)}, so its samples are taken whatever that "
            "would be."
        )
    where = tuple(each for each in question.where if each.column not in lacking)
    asked = replace(question, where=where, case=None, reference=None, interaction=None, interaction_levels=())
    if not set(question.outcome_columns).issubset(known.whole_sheet):
        asked = Question(where=where)
    if (
        known.outcome.filled is None and not asked.outcome_columns
    ):  # Its sheet may hold the first one's own outcome.
        if ours.name not in known.sheet or isinstance(ours, Survival):
            raise lacks_outcome(name)
        asked = (
            replace(asked, class_column=ours.name)
            if isinstance(ours, Classes)
            else replace(asked, number_column=ours.name)
        )
    posed = asked.put_to(known)
    if question.case and question.case in posed.outcome.texts():
        posed = replace(
            asked,
            case=question.case,
            reference=question.reference if question.reference in posed.outcome.texts() else None,
        ).put_to(known)
    if not posed.names:
        raise InputError(
            f"No sample of {quoted([name])} has the outcome{f' and {asked.among()}' * bool(where)}."
        )
    return other.described_by(posed)


def check_apart(first: Samples, second: LabelledMatrix, names: list[str], holder: Holder) -> None:
    named, measured = set(first.names), set(first.digests)
    both = zip(second.samples, second.without_values().digests, strict=True)
    if shared := [sample for sample, digest in both if sample in named or digest in measured]:
        raise InputError(
            f"{quoted(names)} share {counted(len(shared), 'sample')} ({holder.quoted_samples(shared, 3)}), "
            "so the model would look better than it is.\n"
            "Store the second without those. If they only share names, rename them."
        )


def like(ours: Outcome, second: LabelledMatrix, name: str) -> LabelledMatrix:
    """Give the second cohort with its classes under the first one's names."""
    theirs = second.outcome
    if ours.kind != theirs.kind:
        raise InputError(
            f"The outcome of {quoted([name])} is {KINDS[theirs.kind]}, and the experiment's is "
            f"{KINDS[ours.kind]}."
        )
    if not (isinstance(ours, Classes) and isinstance(theirs, Classes)):
        if ours.name.casefold() != theirs.name.casefold():
            note(f"The outcome {quoted([theirs.name])} of {quoted([name])} stands for {quoted([ours.name])}.")
        return second
    known = {level.casefold(): level for level in ours.levels}
    meant = {level: known[level.casefold()] for level in theirs.levels if level.casefold() in known}
    if len(meant) < len(known):
        if len(known) != 2 or len(theirs.levels) != 2:
            raise InputError(
                f"The classes of {quoted([name])} are {quoted(theirs.levels)}, and the experiment's are "
                f"{quoted(ours.levels)}.\nGive them the same names."
            )
        by_name = bool(meant)
        rest = [level for level in ours.levels if level not in meant.values()]
        meant |= zip([level for level in theirs.levels if level not in meant], rest, strict=True)
        said = ", and ".join(f"{quoted([one])} as {quoted([other])}" for one, other in meant.items())
        if by_name:
            note(f"The classes of {quoted([name])} are taken so: {said}.")
        else:
            warn(
                f"the classes share no name, so they are matched by their references: {said}. "
                f"If that is wrong, store {quoted([name])} with another {option('reference')}."
            )
    kept = [sample for sample, level in zip(second.samples, theirs.values, strict=True) if level in meant]
    if len(kept) < len(second.samples):
        note(f"Left out, as they are of other classes: {counted(len(second.samples) - len(kept), 'sample')}.")
    renamed = Classes(ours.name, [meant[level] for level in theirs.values if level in meant], ours.levels)
    return replace(second.take(kept), outcome=renamed)
