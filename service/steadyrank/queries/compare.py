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
from steadyrank.notes import note
from steadyrank.operations.catalogue import operation
from steadyrank.operations.columns import NUMBER, TEXT, Column
from steadyrank.operations.options import OfExperiments, SomeKs
from steadyrank.queries.cache.canberra_sums import sums_at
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
        Column("difference", NUMBER, "canberra_norm minus the first experiment's. Below 0 is steadier."),
        Column(
            "difference_low", NUMBER, "The low end of its 95% interval, paired where the run names match."
        ),
        Column("difference_high", NUMBER, "Its high end."),
        Column("between", NUMBER, "The normalised mean distance to the first experiment's runs."),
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
    shortest = min((default_ks(each.depths) for each in snapshots), key=lambda steps: steps.max(initial=0))
    ks = shortest if k is None else np.array(k, np.int64)
    sides = [
        _Side(each, each.depths[:, None] >= ks, sums_at(each, ks.tolist())["sums"], no_information(each, ks))
        for each in snapshots
    ]
    _warn_if_unalike(snapshots)
    tables = [_against(sides[0], side, ks) for side in sides]
    return pd.concat(tables).sort_values("k", kind="stable")


def _against(first: _Side, side: _Side, ks: NDArray[np.int64]) -> pd.DataFrame:
    mean, low, high = jackknife.intervals(normalised(side.sums, side.expected), side.reach)
    differences = [_difference(first, side, column) for column in range(len(ks))]
    difference, half = np.reshape(differences, (-1, 2)).T
    if side is not first:
        if side.snapshot.run_names != first.snapshot.run_names:
            how = "different run names, and are taken as independent"
        elif np.array_equal(side.reach, first.reach):
            how = "the same run names, and are compared run by run"
        else:
            how = "the same run names, and are compared run by run where the same runs reach k"
        note(f"{quoted([side.snapshot.name, first.snapshot.name])} have {how}.")
    return pd.DataFrame(
        {
            "k": ks,
            "experiment": side.snapshot.name,
            "runs": side.reach.sum(axis=0),
            "canberra_norm": mean,
            "ci_low": low,
            "ci_high": high,
            "difference": difference,
            "difference_low": difference - half,
            "difference_high": difference + half,
            "between": mean if side is first else normalised(_between(first, side, ks), first.expected),
        }
    )


def _difference(first: _Side, side: _Side, column: int) -> tuple[float, float]:
    (first_names, first_sums), (names, sums) = first.at(column), side.at(column)
    return jackknife.difference(first_sums, sums, paired=names == first_names)


def _between(first: _Side, side: _Side, ks: NDArray[np.int64]) -> NDArray[np.float64]:
    """The mean distance across the two experiments: all that the pooled runs' sums hold beyond their own.

    Two runs of one name saw the same samples, so their pair is left out.
    """
    top = int(ks.max(initial=0))
    ours, theirs = lists_of(first.snapshot, top), lists_of(side.snapshot, top)
    codes, names = pd.factorize(pd.Index(first.snapshot.dictionary + side.snapshot.dictionary))
    recoded = codes[ours.features :].astype(np.int32)
    orders = chain(
        (ours[run] for run in range(len(ours))), (recoded[theirs[run]] for run in range(len(theirs)))
    )
    pooled = Lists.gather(orders, np.append(ours.depths, theirs.depths), len(names))

    whole = total_sums(pooled, ks)
    total = (whole - first.sums.sum(axis=0) - side.sums.sum(axis=0)) / 2
    pairs = first.reach.sum(axis=0) * side.reach.sum(axis=0)
    places = {name: run for run, name in enumerate(first.snapshot.run_names)}
    twins = [(places[name], run) for run, name in enumerate(side.snapshot.run_names) if name in places]
    for one, other in notes.progress(twins, "Pairing runs", len(twins)):
        total -= distances_from(pooled[one], pooled.select([len(ours) + other]), ks)[0]
        pairs -= first.reach[one] & side.reach[other]
    return normalised(np.maximum(total, 0.0), pairs)


def _warn_if_unalike(snapshots: Sequence[Snapshot]) -> None:
    universes = {each.name: each.universe for each in snapshots if each.universe}
    if len(set(universes.values())) > 1:
        note(
            f"Warning: the universes differ ({_listed(universes)}), so the experiments are not on one scale."
        )
    sizes = {}
    for snapshot in snapshots:
        if recorded := [len(set(each.samples)) for each in snapshot.annotations() if each.samples]:
            sizes[snapshot.name] = round(np.median(recorded))
    if sizes and min(sizes.values()) < (1 - _TRAINING_SIZES_ALIKE) * max(sizes.values()):
        note(
            f"Warning: the training sets differ in size ({_listed(sizes)}). "
            "Larger ones overlap more, which makes any method look steadier."
        )


def _listed(numbers: dict[str, int]) -> str:
    return ", ".join(f"{quoted([name])} {number:,}" for name, number in numbers.items())
