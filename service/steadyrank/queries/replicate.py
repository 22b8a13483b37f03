"""Which of one experiment's features hold in another cohort."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from steadyrank import limits
from steadyrank.analysis.standard_effects import standardised
from steadyrank.errors import counted, quoted
from steadyrank.measures.pooling import share_confirmed
from steadyrank.measures.selection.false_discoveries import benjamini_hochberg
from steadyrank.notes import Caution, note, warn
from steadyrank.operations import options
from steadyrank.operations.catalogue import operation
from steadyrank.operations.columns import COUNT, COUNT_OR_MISSING, FLAG_OR_MISSING, NUMBER, TEXT, Column
from steadyrank.queries import matching
from steadyrank.queries.caveats import note_caveats
from steadyrank.queries.cohort import cohort_size
from steadyrank.queries.directions import in_words, sides
from steadyrank.queries.effects import by_name, effects_of
from steadyrank.queries.evidence import DEFAULT_FDR, evidence, obstacle
from steadyrank.queries.lists import DEFAULT_K
from steadyrank.queries.select import Fdr, best_first
from steadyrank.queries.standing import standing_of
from steadyrank.spelling import option
from steadyrank.store.experiment import labels, stored_test
from steadyrank.store.snapshot import Snapshot
from steadyrank.wording import percent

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
        "The second's p-value, from its test or else its shuffles, adjusted over those tested by Benjamini "
        "and Hochberg. Missing if it was not tested there.",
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
    Column(
        "higher_in", TEXT, "Where the first finds it higher. With no known outcome, effect up or effect down."
    ),
    Column("other_higher_in", TEXT, "Where the second does."),
]
_ENOUGH_POWER, _HARDLY_ANY = 0.5, 0.2
_FEW_SAMPLES = 10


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
    power: float = np.nan
    """The share of the tested features that a cohort like the second would confirm, were all real."""
    other_samples: int = 0

    @property
    def tested(self) -> int:
        return int(self.table["q_value"].count())

    def caveats(self, second: str) -> Iterator[str]:
        """Why a feature that does not replicate may be real all the same."""
        if self.no_verdict:
            return
        if untested := len(self.table) - self.tested:
            yield (
                f"{second} cannot test the other {untested:,}, which it lacks or has too little of. "
                f"{'That one has' if untested == 1 else 'They have'} not failed."
            )
        if self.table["replicated"].dropna().all():
            return
        if self.power < _ENOUGH_POWER:
            can = (
                "could hardly have confirmed anything"
                if self.power < _HARDLY_ANY
                else "is too small to refute a feature"
            )
            yield (
                f"{second} {can}: were all of them real, such a cohort would confirm about "
                f"{percent(self.power)}."
            )
        elif np.isnan(self.power) and 0 < self.other_samples < _FEW_SAMPLES:
            yield (
                f"With {counted(self.other_samples, 'sample')}, {second} could hardly have confirmed "
                "anything."
            )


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
            f"Of the {found.tested:,} that could be tested there, "
            f"{counted(int(found.table['replicated'].sum()), 'replicates', 'replicate')} at a false "
            f"discovery rate of {fdr:g}."
        )
    for text in found.caveats(quoted([second.name])):
        note(text)
    return found.table


def replication(
    first: Snapshot, second: Snapshot, k: int | None = None, fdr: float = DEFAULT_FDR
) -> Replication:
    """The table of `replicate`, with the facts behind it."""
    matching.check_apart([first, second])
    matching.check_alike(first, second)
    codes, source = _taken(first, k, fdr)
    names = [first.dictionary[code] for code in codes]
    matches, matched_by = _matches(first, second, names)
    there = standing_of(second, len(names) or DEFAULT_K)
    lack = obstacle(second, None)
    p_values = np.full(second.dictionary_size, np.nan)
    if lack is None:
        tested = evidence(second)
        p_values = tested.p_values()
        note_caveats(tested)
    p_values, ranks = (
        np.append(p_values, np.nan),
        np.append(np.where(there["rank"] > 0, there["rank"], np.inf), np.inf),
    )
    order = np.nan_to_num(p_values, nan=2.0)
    best = np.array(
        [min(each, key=lambda code: (order[code], ranks[code]), default=-1) for each in matches], np.intp
    )
    matched = np.array(list(map(bool, matches)), np.bool_)
    counts = np.array([np.count_nonzero(~np.isnan(p_values[each])) for each in matches], np.intp)

    def at_best(values: NDArray[Any], rest: Any) -> NDArray[Any]:
        return np.append(values, rest)[best]

    flip, levels = matching.matched_levels(first, second, (_sides(first), _sides(second)))
    signs, other_signs = _signs(first, k or DEFAULT_K), _signs(second, len(names) or DEFAULT_K)
    agreement = flip * signs[codes] * at_best(other_signs, np.nan)
    ours, theirs = _contrasts(first), _contrasts(second)
    if ours is not None and theirs is not None:
        agreement[~np.isnan(agreement) & (ours[codes] != np.append(theirs, "")[best])] = -1
        levels = "A feature has the same direction only if it stands out in the same class, and the same way."
    elif ours is not None or theirs is not None:
        agreement[:] = np.nan
    q_values, judged = benjamini_hochberg(matching.of_the_best(p_values[best], counts)), counts > 0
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
            "higher_in": _in_words(first, signs)[codes],
            "other_higher_in": at_best(_in_words(second, other_signs), None),
        }
    )
    if matched_by == "label":
        table["other_feature"] = pd.array(
            [second.dictionary[code] if code >= 0 else None for code in best], dtype=TEXT
        )
    pairs = [(names[at], second.dictionary[best[at]]) for at in np.flatnonzero(judged & (best >= 0))]
    why, power = lack.message if lack else None, _power(first, second, pairs, fdr)
    return Replication(table, source, int(matched.sum()), matched_by, levels, why, power, cohort_size(second))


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
    ours, theirs = (matching.Platform(each.name, each.features, labels.of(each)) for each in (first, second))
    (meant, how), code = (
        matching.matched_features(names, ours, theirs),
        {name: at for at, name in enumerate(second.dictionary)},
    )
    if names and not any(meant.values()):
        raise matching.no_match(names[0], ours, theirs)
    return [[code.get(each, -1) for each in meant[name]] for name in names], how


def _power(first: Snapshot, second: Snapshot, pairs: list[tuple[str, str]], fdr: float) -> float:
    """Chosen features look larger than they are, so each effect is taken less one standard error."""
    ours, theirs = effects_of(first), effects_of(second)
    if not pairs or ours is None or theirs is None:
        return np.nan
    (names, others), (effect, variance, _) = zip(*pairs, strict=True), standardised(ours)
    sizes = by_name(ours, np.maximum(np.abs(effect) - np.sqrt(variance), 0), names)
    expected = sizes / np.sqrt(by_name(theirs, standardised(theirs).variance, others))
    return share_confirmed(known, fdr) if len(known := expected[~np.isnan(expected)]) else np.nan


def _sides(snapshot: Snapshot) -> matching.Sides:
    test = stored_test.about(snapshot)
    return test.meaning.sides if test else sides(snapshot)


def _in_words(snapshot: Snapshot, signs: NDArray[np.float64]) -> NDArray[np.object_]:
    """By feature code."""
    if test := stored_test.load(snapshot):
        return by_name(test.effects, test.effects.higher_in(), snapshot.dictionary, None)
    return in_words(0.5 + signs, sides(snapshot) or ("effect down", "effect up"))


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
