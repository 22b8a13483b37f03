"""Which of one experiment's features hold in another cohort."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from steadyrank import limits
from steadyrank.errors import InputError, UsageError, counted, quoted
from steadyrank.measures.selection.false_discoveries import benjamini_hochberg
from steadyrank.model.labels import matched_sets, names_in_label
from steadyrank.model.outcome import THE_REST
from steadyrank.notes import Caution, note, warn
from steadyrank.operations import options
from steadyrank.operations.catalogue import operation
from steadyrank.operations.columns import COUNT, COUNT_OR_MISSING, FLAG_OR_MISSING, NUMBER, TEXT, Column
from steadyrank.operations.renewing import refuse_out_of_date
from steadyrank.queries.caveats import note_caveats
from steadyrank.queries.cohort import names_are_withheld, question_of, shown_question
from steadyrank.queries.directions import sides
from steadyrank.queries.effects import by_name
from steadyrank.queries.evidence import DEFAULT_FDR, evidence, obstacle
from steadyrank.queries.lists import DEFAULT_K
from steadyrank.queries.select import Fdr, best_first
from steadyrank.queries.shared_samples import cohort_of, must_overlap, shared_individuals, shared_samples
from steadyrank.queries.standing import standing_of
from steadyrank.spelling import Blank, command, option
from steadyrank.store.experiment import labels, stored_test
from steadyrank.store.snapshot import Snapshot

Codes = NDArray[np.intp]

_COLUMNS = [
    Column("feature", TEXT, "A feature that the first experiment selects, or of its consensus top k."),
    Column("rank", COUNT, "Its place in that list."),
    Column(
        "other_rank", COUNT_OR_MISSING, "Its place in the second's consensus, which goes on by mean rank."
    ),
    Column(
        "other_frequency",
        NUMBER,
        "The share of the second's runs that have it in a top list as long as this table. "
        "Missing if it has no match.",
    ),
    Column("same_direction", FLAG_OR_MISSING, "Whether its effect goes the same way in both."),
    Column(
        "q_value",
        NUMBER,
        "The second's p-value, from its test or else its shuffles, adjusted over this table by Benjamini and "
        "Hochberg.",
    ),
    Column(
        "replicated",
        FLAG_OR_MISSING,
        "Whether q_value is within the level and the direction is not opposite.",
    ),
    Column(
        "other_feature",
        TEXT,
        "The second's best feature of that label, where they are matched by label.",
        optional=True,
    ),
]


@dataclass(frozen=True, eq=False)
class Replication:
    table: pd.DataFrame
    source: str
    """Where the first's features come from: "selection" or "consensus"."""
    matched: int
    matched_by: str
    """By "name" or by "label"."""
    levels: str
    """A sentence on how the two outcomes were matched. It is a `Caution` where that is a guess."""
    no_verdict: str | None
    """Why the second cannot give one."""


@operation(_COLUMNS, route="/api/replicate", command="replicate", example="replicate discovery validation")
def replicate(
    first: Annotated[
        Snapshot, options.positional(options.snapshot("first", "The experiment that found the features."))
    ],
    second: Annotated[
        Snapshot,
        options.positional(options.snapshot("second", "An experiment on other samples, with shuffles.")),
    ],
    k: Annotated[
        int | None,
        options.integer("Take the first's consensus top k, and not its selection.", 1, limits.FEATURES),
    ] = None,
    fdr: Fdr = DEFAULT_FDR,
) -> pd.DataFrame:
    """Which of an experiment's features hold in another cohort, in the same direction."""
    found = replication(first, second, k, fdr)
    if not (taken := len(found.table)):
        note(
            f"{quoted([first.name])} selects no feature at a false discovery rate of {fdr:g}, "
            "so there is none to replicate."
            if found.source == "selection"
            else f"{quoted([first.name])} ranks no feature."
        )
        return found.table
    source = (
        f"that {quoted([first.name])} selects"
        if found.source == "selection"
        else f"at the top of the consensus of {quoted([first.name])}"
    )
    note(
        f"Of the {counted(taken, 'feature')} {source}, {found.matched:,} could be matched in "
        f"{quoted([second.name])}, by {found.matched_by}."
    )
    (warn if isinstance(found.levels, Caution) else note)(found.levels)
    if found.no_verdict:
        note(f"There is no verdict. {found.no_verdict}")
    else:
        note(
            f"At a false discovery rate of {fdr:g}, "
            f"{counted(int(found.table['replicated'].sum()), 'replicates', 'replicate')}."
        )
    return found.table


def replication(
    first: Snapshot, second: Snapshot, k: int | None = None, fdr: float = DEFAULT_FDR
) -> Replication:
    """The table of `replicate`, with the facts behind it."""
    _check_apart(first, second)
    _check_alike(first, second)
    codes, source = _taken(first, k, fdr)
    names = [first.dictionary[code] for code in codes]
    matches, matched_by = _matches(first, second, names)
    there = standing_of(second, len(names) or DEFAULT_K)
    lack = obstacle(second, None)
    p_values = np.ones(second.dictionary_size)
    if lack is None:
        tested = evidence(second)
        p_values = tested.p_values()
        note_caveats(tested)
    p_values, ranks = (
        np.append(p_values, 1.0),
        np.append(np.where(there["rank"] > 0, there["rank"], np.inf), np.inf),
    )
    best = np.array(
        [min(each, key=lambda code: (p_values[code], ranks[code]), default=-1) for each in matches], np.intp
    )
    counts = np.array(list(map(len, matches)))
    matched = counts > 0

    def at_best(values: NDArray[np.generic], rest: float) -> NDArray[np.float64]:
        return np.append(values, rest)[best]

    flip, levels = _matched_levels(first, second)
    agreement = (
        flip * _signs(first, k or DEFAULT_K)[codes] * at_best(_signs(second, len(names) or DEFAULT_K), np.nan)
    )
    ours, theirs = _contrasts(first), _contrasts(second)
    if ours is not None and theirs is not None:
        agreement[~np.isnan(agreement) & (ours[codes] != np.append(theirs, "")[best])] = -1
        levels = "A feature has the same direction only if it stands out in the same class, and the same way."
    elif ours is not None or theirs is not None:
        agreement[:] = np.nan
    q_values = benjamini_hochberg(np.minimum(p_values[best] * np.maximum(counts, 1), 1.0))
    judged = matched & (lack is None)
    table = pd.DataFrame(
        {
            "feature": pd.array(names, dtype=TEXT),
            "rank": np.arange(1, len(names) + 1),
            "other_rank": pd.Series(ranks[best]).replace(np.inf, np.nan),
            "other_frequency": np.where(
                matched, at_best(there["extraction"], 0) / max(len(second), 1), np.nan
            ),
            "same_direction": pd.Series(agreement > 0, dtype=FLAG_OR_MISSING).mask(np.isnan(agreement)),
            "q_value": np.where(judged, q_values, np.nan),
            "replicated": pd.Series((q_values <= fdr) & ~(agreement <= 0), dtype=FLAG_OR_MISSING).where(
                judged
            ),
        }
    )
    if matched_by == "label":
        table["other_feature"] = pd.array(
            [second.dictionary[code] if code >= 0 else None for code in best], dtype=TEXT
        )
    return Replication(table, source, int(matched.sum()), matched_by, levels, lack.message if lack else None)


def _check_apart(first: Snapshot, second: Snapshot) -> None:
    both = quoted([first.name, second.name])
    if first.id == second.id:
        raise UsageError(f"{command('replicate')} takes two different experiments.")
    for each in (first, second):
        refuse_out_of_date(each)
        if not len(each):
            raise InputError(f"{quoted([each.name])} has no runs that count.")
    if shared := shared_samples(first, second):
        named = first.store.holder.quoted_samples(shared, 3)
        raise InputError(
            f"{both} share {counted(len(shared), 'sample')} ({named}), "
            "so even noise would seem to replicate.\nRun one of them again without those. If they only share "
            "names, rename them."
        )
    is_independent = all(question_of(each).independent for each in (first, second))
    if not is_independent and (column := shared_individuals(first, second)):
        raise InputError(
            f"{both} have samples of the same {quoted([column])}, so even noise would seem to replicate.\n"
            "Take the second experiment from other individuals."
        )
    if withheld := [each.name for each in (first, second) if names_are_withheld(each)]:
        if must_overlap(first, second):
            raise InputError(
                f"{both} share samples, as the digests of their cohorts show, so even noise would seem to "
                "replicate.\nTake the second experiment from another cohort."
            )
        warn(
            f"The overlap of {both} is unknown: the samples' names and data of {quoted(withheld)} are not "
            "here, and a digest shows only that the cohorts are not the very same. This holds only if they "
            "share no sample."
        )
    elif unknown := [each.name for each in (first, second) if not cohort_of(each)]:
        warn(f"The samples of {quoted(unknown)} are not recorded. This holds only if {both} share none.")


def _taken(first: Snapshot, k: int | None, fdr: float) -> tuple[Codes, str]:
    if k is None:
        lack = obstacle(first, fdr)
        if lack is None or lack.kind != "no shuffles":
            found = evidence(first, fdr=fdr)
            return best_first(found, found.selected(fdr)), "selection"
        k = DEFAULT_K
        note(f"{quoted([first.name])} has no shuffles to select by, so it is taken with {option('k', k)}.")
    standing = standing_of(first, k)
    codes = np.flatnonzero((standing["rank"] > 0) & (standing["rank"] <= k))
    return codes[np.argsort(standing["rank"][codes])], "consensus"


def _matches(first: Snapshot, second: Snapshot, names: list[str]) -> tuple[list[list[int]], str]:
    """For each name, the codes of the second's features that stand for it. -1 is one that no run names."""
    known, code = set(second.features), {name: at for at, name in enumerate(second.dictionary)}
    meant, how = {name: [name] * (name in known) for name in names}, "name"
    if 2 * len(known.intersection(first.features)) < min(len(known), len(first.features)):
        ours = labels.of(first)
        wanted = {name: [name, *names_in_label(ours.get(name, name))] for name in names}
        by_label = matched_sets(wanted, known, labels.of(second))
        if sum(map(bool, by_label.values())) > sum(map(bool, meant.values())):
            meant, how = by_label, "label"
    if names and not any(meant.values()):
        raise InputError(
            f"No feature of {quoted([first.name])}, such as {quoted(names[:1])}, has a match by name or "
            f"label in {quoted([second.name])}, which has {quoted(second.features[:1])}.\n"
            f"Give both the same kind of labels: "
            f"{command('configure', Blank('EXPERIMENT'), labels=Blank('FILE'))}"
        )
    return [[code.get(each, -1) for each in meant[name]] for name in names], how


def _signs(snapshot: Snapshot, k: int) -> NDArray[np.float64]:
    """By feature code, the sign of the effect on all samples, or else of that in most runs."""
    if test := stored_test.load(snapshot):
        return by_name(test.effects, test.effects.signs, snapshot.dictionary)
    return np.sign(standing_of(snapshot, k)["share_up"] - 0.5)


def _contrasts(snapshot: Snapshot) -> NDArray[np.object_] | None:
    """By feature code, the class that its effect is of. None unless each was set against the rest."""
    if (test := stored_test.load(snapshot)) is None or not test.effects.meaning.contrasts:
        return None
    names = np.array([(each or "").casefold() for each in test.effects.contrast_names()], object)
    return by_name(test.effects, names, snapshot.dictionary, "")


def _check_alike(first: Snapshot, second: Snapshot) -> None:
    """Refuse an interaction beside a main effect, and say where the cohorts were chosen differently."""
    ours, theirs = question_of(first), question_of(second)
    if None not in (first.recipe, second.recipe) and bool(ours.interaction) != bool(theirs.interaction):
        raise InputError(
            f"Only one of {quoted([first.name, second.name])} asks about an interaction, so their effects "
            f"mean different things.\nAsk both the same question, with {option('interaction')} or without."
        )
    if ours.where != theirs.where:
        among = (shown_question(each).among() or "no condition" for each in (first, second))
        note("The samples were chosen differently: by {}, and by {}.".format(*among))


def _matched_levels(first: Snapshot, second: Snapshot) -> tuple[int, str]:
    """1 if a sign means the same in both, or else -1; and a sentence that says why."""
    questions = question_of(first), question_of(second)
    ours, theirs = (
        words and tuple(side.removesuffix(question.at_level()) for side in words)
        for words, question in zip((sides(first), sides(second)), questions, strict=True)
    )
    if ours is None or theirs is None:
        vague = [each.name for each, words in ((first, ours), (second, theirs)) if words is None]
        return (
            1,
            f"What a positive effect means is not known for {quoted(vague)}. "
            "It is taken to mean the same in both.",
        )
    flip, said = _matched("outcomes", ours, theirs)
    if not all(each.interaction for each in questions):
        return flip, said
    turn, more = _matched("interactions' levels", *(each.interaction_levels for each in questions))
    is_guess = isinstance(said, Caution) or isinstance(more, Caution)
    return flip * turn, (Caution if is_guess else str)(f"{said} {more}")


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
