"""Which method is steadier, and do two methods find the same features?"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from steadyrank import notes
from steadyrank.errors import UsageError, quoted
from steadyrank.measures import jackknife
from steadyrank.measures.canberra.curve import total_sums
from steadyrank.measures.canberra.pairs import distances_from
from steadyrank.measures.default_ks import default_ks
from steadyrank.measures.lists import Lists
from steadyrank.measures.overlap import shared_across, shared_by_two
from steadyrank.notes import note
from steadyrank.operations.catalogue import operation
from steadyrank.operations.columns import NUMBER, TEXT, Column
from steadyrank.operations.options import OfExperiments, SomeKs
from steadyrank.queries.cache.canberra_sums import sums_at
from steadyrank.queries.likeness import are_paired, names_meet, training_size, twins, universes_differ
from steadyrank.queries.lists import lists_of
from steadyrank.queries.stability import CANBERRA_NORM, INTERVAL, RUNS, K
from steadyrank.queries.universe import no_information, normalised
from steadyrank.store.snapshot import Snapshot

_TRAINING_SIZES_ALIKE = 0.05


@dataclass(frozen=True, eq=False)
class _Side:
    snapshot: Snapshot
    reach: NDArray[np.bool_]
    sums: NDArray[np.float64]
    expected: NDArray[np.float64]

    def at(self, column: int) -> tuple[list[str], NDArray[np.float64]]:
        """The names and normalised sums of the runs that reach one k."""
        runs = np.flatnonzero(self.reach[:, column])
        return [self.snapshot.run_names[run] for run in runs], normalised(
            self.sums[runs, column], self.expected[column]
        )


@operation(
    [
        K,
        Column("experiment", TEXT, "The experiment."),
        RUNS,
        CANBERRA_NORM,
        *INTERVAL,
        Column(
            "difference",
            NUMBER,
            "canberra_norm minus the first experiment's. Below 0 is steadier. Missing across universes.",
        ),
        Column("difference_low", NUMBER, "The low end of its 95% interval, paired where the splits match."),
        Column("difference_high", NUMBER, "Its high end."),
        Column("between", NUMBER, "The normalised mean distance to the first experiment's runs."),
        Column(
            "shared",
            NUMBER,
            "The mean number of features that a top k has in common with one of the first experiment's. "
            "The first's own row is the yardstick.",
        ),
    ],
    command="compare",
    example="compare limma lasso --k 10,50",
    route="/api/compare",
)
def compare(
    snapshots: OfExperiments,
    k: SomeKs = None,
) -> pd.DataFrame:
    """Whether experiments differ in stability, and whether they find the same features."""
    experiments = [each.name for each in snapshots]
    if len(set(experiments)) < max(2, len(experiments)):
        raise UsageError(f"compare takes two or more different experiments, not {quoted(experiments)}.")
    ks = _default_ks(snapshots) if k is None else np.array(k, np.int64)
    sides = [
        _Side(each, each.depths[:, None] >= ks, sums_at(each, ks.tolist())["sums"], no_information(each, ks))
        for each in snapshots
    ]
    _warn_of_training_sizes(snapshots)
    tables = [_against(sides[0], side, ks) for side in sides]
    return pd.concat(tables).sort_values("k", kind="stable")


def _default_ks(snapshots: Sequence[Snapshot]) -> NDArray[np.int64]:
    """Those of the shortest lists. An experiment with too few runs to be compared has no say."""
    every = [default_ks(each.depths) for each in snapshots]
    counting = [ks for ks, each in zip(every, snapshots, strict=True) if len(each) > 1 and len(ks)]
    return min(counting or every, key=lambda steps: steps.max(initial=0))


def _against(first: _Side, side: _Side, ks: NDArray[np.int64]) -> pd.DataFrame:
    mean, low, high = jackknife.intervals(normalised(side.sums, side.expected), side.reach)
    paired = are_paired(first.snapshot, side.snapshot)
    differences = [_difference(first, side, column, paired) for column in range(len(ks))]
    difference, half = np.reshape(differences, (-1, 2)).T
    if side is first:
        lists, runs = lists_of(first.snapshot, int(ks.max(initial=0))), first.reach.sum(axis=0)
        between, shared = mean, normalised(shared_across(lists, lists, ks) - runs * ks, runs * (runs - 1))
    else:
        between, shared = _across(first, side, ks)
    claims = pd.DataFrame(
        {
            "difference": difference,
            "difference_low": difference - half,
            "difference_high": difference + half,
            "between": between,
            "shared": shared,
        }
    )
    if side is not first:
        claims[_incomparable(first, side)] = np.nan
    if (few := 2 * side.reach.sum(axis=0) < len(side.snapshot)).any():
        note(
            f"From k = {ks[few][0]:,}, under half of the runs of {quoted([side.snapshot.name])} are long "
            "enough, so it is not compared there."
        )
    claims[few | (2 * first.reach.sum(axis=0) < len(first.snapshot))] = np.nan
    return claims.assign(
        k=ks,
        experiment=side.snapshot.name,
        runs=side.reach.sum(axis=0),
        canberra_norm=mean,
        ci_low=low,
        ci_high=high,
    )


def _incomparable(first: _Side, side: _Side) -> list[str]:
    """The columns that would mean nothing for these two, with a note of why, or of how they are compared."""
    ours, theirs = first.snapshot, side.snapshot
    both, columns = quoted([theirs.name, ours.name]), []
    if not names_meet(ours, theirs):
        columns += ["between", "shared"]
        notes.warn(
            f"The feature names of {both} do not meet: one has {quoted(theirs.features[:1])}, the other "
            f"{quoted(ours.features[:1])}. So nothing says whether they find the same features."
        )
    if universes_differ(ours, theirs):
        sizes = {each.name: each.universe for each in (ours, theirs) if each.universe}
        how = f" ({_listed(sizes)})" if len(set(sizes.values())) > 1 else f" between {both}"
        notes.warn(
            f"The universes differ{how}, so their stabilities are not on one scale, and no difference is "
            "given. Rank the same features in both."
        )
        return [*dict.fromkeys([*columns, "difference", "difference_low", "difference_high", "between"])]
    if theirs.run_names != ours.run_names:
        how = "different run names, and are taken as independent"
    elif not are_paired(ours, theirs):
        how = "the same run names but different training samples, and are taken as independent"
    elif np.array_equal(side.reach, first.reach):
        how = "the same run names, and are compared run by run"
    else:
        how = "the same run names, and are compared run by run where the same runs reach k"
    note(f"{both} have {how}.")
    return columns


def _difference(first: _Side, side: _Side, column: int, paired: bool) -> tuple[float, float]:
    (first_names, first_sums), (names, sums) = first.at(column), side.at(column)
    return jackknife.difference(first_sums, sums, paired=paired and names == first_names)


def _across(first: _Side, side: _Side, ks: NDArray[np.int64]) -> tuple[NDArray[np.float64], ...]:
    """The normalised distance and the features in common, as means over pairs of one run of each.

    The distance is all that the pooled runs' sums hold beyond their own. Twins saw the same samples, so
    their pair is left out.
    """
    top = int(ks.max(initial=0))
    ours, theirs = lists_of(first.snapshot, top), lists_of(side.snapshot, top)
    codes, names = pd.factorize(pd.Index(first.snapshot.dictionary + side.snapshot.dictionary))
    recoded = codes[ours.features :].astype(np.int32)
    orders = chain(
        (ours[run] for run in range(len(ours))), (recoded[theirs[run]] for run in range(len(theirs)))
    )
    pooled = Lists.gather(orders, np.append(ours.depths, theirs.depths), len(names))

    total = (total_sums(pooled, ks) - first.sums.sum(axis=0) - side.sums.sum(axis=0)) / 2
    common = shared_across(pooled.select(slice(len(ours))), pooled.select(slice(len(ours), None)), ks)
    pairs = first.reach.sum(axis=0) * side.reach.sum(axis=0)
    alike = twins(first.snapshot, side.snapshot)
    for one, other in notes.progress(alike, "Pairing runs", len(alike)):
        total -= distances_from(pooled[one], pooled.select([len(ours) + other]), ks)[0]
        common -= shared_by_two(pooled[one], pooled[len(ours) + other], ks)
        pairs -= first.reach[one] & side.reach[other]
    return normalised(np.maximum(total, 0.0), pairs * first.expected), normalised(common, pairs)


def _warn_of_training_sizes(snapshots: Sequence[Snapshot]) -> None:
    sizes = {each.name: size for each in snapshots if (size := training_size(each))}
    if sizes and min(sizes.values()) < (1 - _TRAINING_SIZES_ALIKE) * max(sizes.values()):
        notes.warn(
            f"The training sets differ in size ({_listed(sizes)}). "
            "Larger ones overlap more, which makes any method look steadier."
        )


def _listed(numbers: dict[str, int]) -> str:
    return ", ".join(f"{quoted([name])} {number:,}" for name, number in numbers.items())
