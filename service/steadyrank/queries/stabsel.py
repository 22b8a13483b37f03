"""Stability selection: the features that most top lists hold, with a bound on the false ones."""

import numpy as np
import pandas as pd

from steadyrank.errors import InputError, UsageError, counted, quoted
from steadyrank.measures.selection import bounds
from steadyrank.model.pairing import disjoint_pairs
from steadyrank.model.ranking import Annotation
from steadyrank.model.recipe import Resampling
from steadyrank.notes import note, warn
from steadyrank.operations.columns import TEXT
from steadyrank.operations.renewing import halves_command, refuse_out_of_date
from steadyrank.queries.cohort import cohort_size
from steadyrank.queries.standing import standing_of
from steadyrank.queries.universe import how_to_declare, universe_of
from steadyrank.spelling import Blank, command, option
from steadyrank.store.snapshot import Snapshot

ASSUMPTIONS = ("none", "unimodal", "r-concave")
DEFAULT_CUTOFF = 0.8


def stable_features(snapshot: Snapshot, k: int, cutoff: float, assumption: str) -> pd.DataFrame:
    """The columns of `select`, for every feature that the runs name."""
    refuse_out_of_date(snapshot)
    _check_training_sets(snapshot, paired=assumption != "none")
    if (p := universe_of(snapshot)) is None:
        raise InputError(
            f"The bound needs the number of features that {quoted([snapshot.name])} was ranked from.\n"
            f"Declare it: {how_to_declare(snapshot.name)}"
        )
    bound = _bound(p, float(np.minimum(snapshot.depths, k).mean()), cutoff, len(snapshot) // 2, assumption)
    arrays = standing_of(snapshot, k)
    codes = np.flatnonzero(arrays["named"])
    table = pd.DataFrame(
        {
            "feature": pd.Index(snapshot.dictionary, dtype=TEXT).take(codes),
            "frequency": arrays["extraction"][codes] / len(snapshot),
            "mean_rank": (arrays["ranks"] + (len(snapshot) - arrays["counts"].astype(int)) * (p + 1))[codes]
            / len(snapshot),
            "share_up": arrays["share_up"][codes],
        }
    ).sort_values(["frequency", "mean_rank", "feature"], ascending=[False, True, True])
    selected = table["frequency"] >= cutoff - 1e-12
    number = int(selected.sum())
    note(
        f"{counted(number, 'feature is', 'features are') if number else 'No feature is'} in the top {k:,} "
        f"of at least {cutoff * 100:g}% of the runs. At most {bound:.3g} false ones are expected by chance."
    )
    if number and bound >= number / 2:
        warn(f"That bound is too high to vouch for them. A smaller {option('k')} lowers it.")
    return table.assign(
        rank=range(1, len(table) + 1), selected=selected, q_value=np.nan, expected_false=bound
    )


def _bound(p: int, q: float, cutoff: float, pairs: int, assumption: str) -> float:
    lowest = bounds.lowest_unimodal_cutoff(p, q, pairs) if assumption == "unimodal" else 0.5
    if cutoff <= lowest:
        raise UsageError(f"This bound holds only for a {option('cutoff')} above {lowest:.4g}.")
    if assumption == "none" or not q:
        return bounds.plain(p, q, cutoff)
    return (bounds.unimodal if assumption == "unimodal" else bounds.r_concave)(p, q, cutoff, pairs)


def _check_training_sets(snapshot: Snapshot, *, paired: bool) -> None:
    name, recipe, annotations = quoted([snapshot.name]), snapshot.recipe, snapshot.annotations()
    if len(snapshot) < 2:
        raise InputError(f"{name} has {counted(len(snapshot), 'run')}; stability selection takes many.")
    if unknown := [
        run for run, each in zip(snapshot.run_names, annotations, strict=True) if not each.trained
    ]:
        raise InputError(
            f"The bound holds only for runs on half of the samples, and those of {quoted(unknown)} are not "
            f"recorded.\nAttach them: {command('annotate', snapshot.name, samples=Blank('FILE'))}"
        )
    cohort = max(
        cohort_size(snapshot),
        len(frozenset().union(*(each.named for each in annotations))),
        *(each.trained + each.held_out(set()) for each in annotations),
    )
    halves = "Train on disjoint halves, two at a time."
    if isinstance(recipe, Resampling):
        halves = f"Train on disjoint halves: {halves_command(snapshot, recipe)}"
    # The halves of a pair differ a little where the samples, or their groups, do not part evenly.
    in_pairs = isinstance(recipe, Resampling) and recipe.splitting.scheme == "pairs"
    largest = max(each.drawn for each in annotations)
    if 2 * largest > cohort + cohort % 2 and not in_pairs:
        raise InputError(
            f"The bound holds only for runs on at most half of the samples, and {name} has runs on "
            f"{largest:,} of {cohort:,}.\n{halves}"
        )
    if 2 * len({each.training_set for each in annotations}) <= len(annotations):
        raise InputError(
            f"The runs of {name} repeat a few training sets, so the bound does not hold.\n{halves}"
        )
    if paired and 2 * len(disjoint_pairs(annotations, _share_none)) < len(annotations):
        raise InputError(
            f"This bound holds only for runs in pairs that share no sample, and those of {name} do not all "
            f"pair up.\nGive {option('assumption', 'none')}. Or else: {halves}"
        )


def _share_none(one: Annotation, other: Annotation) -> bool:
    if one.outline or other.outline:
        return bool(one.outline and other.training_set in one.outline.apart_from)
    return set(one.samples or ()).isdisjoint(other.samples or ())
