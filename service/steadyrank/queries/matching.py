"""Setting cohorts side by side: that they are apart and alike, and which features and classes go together."""

from collections.abc import Collection, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from steadyrank.errors import InputError, UsageError, counted, quoted
from steadyrank.model.labels import matched_sets, names_in_label
from steadyrank.model.outcome import KINDS, THE_REST, Kind
from steadyrank.model.recipe import Resampling
from steadyrank.notes import Caution, note, warn
from steadyrank.operations.renewing import refuse_out_of_date
from steadyrank.queries.cohort import asked_samples, names_are_withheld, question_of, shown_question
from steadyrank.queries.shared_samples import cohort_of, must_overlap, shared_individuals, shared_samples
from steadyrank.spelling import Blank, command, option
from steadyrank.store.snapshot import Snapshot

Sides = Sequence[str] | None
"""Where a feature with a negative effect is higher, and where one with a positive effect is."""


class Platform(NamedTuple):
    """What an experiment calls its features."""

    experiment: str
    features: Sequence[str]
    labels: Mapping[str, str]


def check_apart(snapshots: Sequence[Snapshot]) -> None:
    """Refuse experiments that share samples, and warn where that cannot be known."""
    names = [each.name for each in snapshots]
    if len(set(names)) < max(len(names), 2):
        raise UsageError(f"This takes at least two different experiments, each once; got {quoted(names)}.")
    for each in snapshots:
        refuse_out_of_date(each)
        if not len(each):
            raise InputError(f"{quoted([each.name])} has no runs that count.")
    withheld = [each.name for each in snapshots if names_are_withheld(each)]
    for first, second in combinations(snapshots, 2):
        if overlap := _overlap(first, second, by_digests=not {first.name, second.name}.isdisjoint(withheld)):
            cause, fix = overlap
            raise InputError(
                f"{quoted([first.name, second.name])} {cause}, so even noise would seem to replicate.\n{fix}"
            )
    if withheld:
        warn(
            f"The overlap of {quoted(names)} is unknown: the samples' names and data of {quoted(withheld)} "
            "are not here, and a digest shows only that the cohorts are not the very same. This holds only "
            "if they share no sample."
        )
    elif unknown := [each.name for each in snapshots if not cohort_of(each)]:
        warn(
            f"The samples of {quoted(unknown)} are not recorded. This holds only if {quoted(names)} share "
            "none."
        )


def check_alike(first: Snapshot, second: Snapshot) -> None:
    """Refuse an interaction beside a main effect, and say where the cohorts were chosen differently."""
    ours, theirs = question_of(first), question_of(second)
    if None not in (first.recipe, second.recipe) and bool(ours.interaction) != bool(theirs.interaction):
        raise other_kinds(first, second)
    if ours.where != theirs.where:
        among = (shown_question(each).among() or "no condition" for each in (first, second))
        note("The samples were chosen differently: by {}, and by {}.".format(*among))


def kind_of(snapshot: Snapshot) -> tuple[Kind | None, bool]:
    """The kind of its outcome, if that is known, and whether it asks about an interaction."""
    if isinstance(recipe := snapshot.recipe, Resampling):
        return recipe.outcome, bool(recipe.question.interaction)
    outcome = (asked := asked_samples(snapshot)) and asked.outcome.filled
    return outcome.kind if outcome else None, False


def other_kinds(first: Snapshot, second: Snapshot) -> InputError:
    (ours, is_interaction), (theirs, also) = kind_of(first), kind_of(second)
    both = quoted([first.name, second.name])
    if is_interaction == also and ours and theirs:
        return InputError(
            f"The outcomes of {both} are {KINDS[ours]} and {KINDS[theirs]}, so their effects mean different "
            "things.\nAsk both the same kind of question."
        )
    return InputError(
        f"Only one of {both} asks about an interaction, so their effects mean different things.\nAsk both "
        f"the same question, with {option('interaction')} or without."
    )


def matched_features(
    names: Collection[str], ours: Platform, theirs: Platform
) -> tuple[dict[str, list[str]], str]:
    """For some of our features, those of theirs that stand for each; and whether by "name" or by "label"."""
    known = set(theirs.features)
    meant = {name: [name] * (name in known) for name in names}
    if 2 * len(known.intersection(ours.features)) < min(len(known), len(ours.features)):
        wanted = {name: [name, *names_in_label(ours.labels.get(name, name))] for name in names}
        by_label = matched_sets(wanted, known, theirs.labels)
        if sum(map(bool, by_label.values())) > sum(map(bool, meant.values())):
            return by_label, "label"
    return meant, "name"


def no_match(example: str, ours: Platform, theirs: Platform) -> InputError:
    return InputError(
        f"No feature of {quoted([ours.experiment])}, such as {quoted([example])}, has a match by name or "
        f"label in {quoted([theirs.experiment])}, which has {quoted(theirs.features[:1])}.\nGive both the "
        f"same kind of labels: {command('configure', Blank('EXPERIMENT'), labels=Blank('FILE'))}"
    )


def of_the_best(p_values: NDArray[np.float64], matches: NDArray[np.integer]) -> NDArray[np.float64]:
    """Where several features match, the best one counts, with its p-value multiplied by their number."""
    return np.minimum(p_values * matches, 1.0)


def matched_levels(first: Snapshot, second: Snapshot, sides: tuple[Sides, Sides]) -> tuple[int, str]:
    """1 if a sign means the same in both, or else -1; and a sentence, which is a `Caution` for a guess."""
    questions = question_of(first), question_of(second)
    ours, theirs = (
        words and tuple(side.removesuffix(question.at_level()) for side in words)
        for words, question in zip(sides, questions, strict=True)
    )
    if not ours or not theirs:
        vague = [each.name for each, words in ((first, ours), (second, theirs)) if not words]
        return (
            1,
            f"What a positive effect means is not known for {quoted(vague)}. It is taken to mean the same "
            "in both.",
        )
    flip, said = _matched("outcomes", ours, theirs)
    if not all(each.interaction for each in questions):
        return flip, said
    turn, more = _matched("interactions' levels", *(each.interaction_levels for each in questions))
    is_guess = isinstance(said, Caution) or isinstance(more, Caution)
    return flip * turn, (Caution if is_guess else str)(f"{said} {more}")


def _overlap(first: Snapshot, second: Snapshot, by_digests: bool) -> tuple[str, str] | None:
    """What two experiments share, if anything, and what to do about it."""
    if shared := shared_samples(first, second):
        named = first.store.holder.quoted_samples(shared, 3)
        fix = "Run one of them again without those. If they only share names, rename them."
        return f"share {counted(len(shared), 'sample')} ({named})", fix
    is_independent = all(question_of(each).independent for each in (first, second))
    if not is_independent and (column := shared_individuals(first, second)):
        return (
            f"have samples of the same {quoted([column])}",
            "Take the second experiment from other individuals.",
        )
    if by_digests and must_overlap(first, second):
        return (
            "share samples, as the digests of their cohorts show",
            "Take the second experiment from another cohort.",
        )
    return None


def _matched(what: str, ours: Sequence[str], theirs: Sequence[str]) -> tuple[int, str]:
    """Two pairs of names, each with its reference first. "The rest" is no name that could match."""
    (down, up), (other_down, other_up) = ([side.casefold() for side in each] for each in (ours, theirs))
    flipped = down == other_up or up == other_down
    named = flipped or (down == other_down != THE_REST) or up == other_up
    pairs = zip(ours[::-1], theirs if flipped else theirs[::-1], strict=True)
    said = ", and ".join(f"{quoted([one])} with {quoted([other])}" for one, other in pairs)
    if named:
        return -1 if flipped else 1, f"The {what} were matched by name: {said}."
    return 1, Caution(
        f"The {what} share no name, so they were matched by position: {said}. Check that this is right."
    )
