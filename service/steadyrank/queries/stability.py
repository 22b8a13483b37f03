"""The stability indicators of Jurman et al. (2008), as a curve over k."""

from typing import cast

import numpy as np
import pandas as pd

from steadyrank.errors import counted, quoted
from steadyrank.measures import jackknife
from steadyrank.measures.canberra.curve import mean_distances
from steadyrank.measures.coverage import coverage
from steadyrank.measures.depths import are_signature_depths
from steadyrank.notes import note
from steadyrank.operations.catalogue import operation
from steadyrank.operations.columns import COUNT, NUMBER, Column
from steadyrank.operations.options import AnyKs, Modules, OfExperiment
from steadyrank.queries.cache.canberra_sums import sums_at, tied_places
from steadyrank.queries.cache.module_groups import resolve_modules
from steadyrank.queries.lists import lists_of
from steadyrank.queries.universe import no_information, normalised
from steadyrank.spelling import command, option
from steadyrank.store.cached_arrays import Arrays
from steadyrank.store.snapshot import Snapshot

K = Column("k", COUNT, "The length of the top lists.")
RUNS = Column("runs", COUNT, "The runs that rank at least k features. The row covers only these.")
CANBERRA_NORM = Column(
    "canberra_norm",
    NUMBER,
    "The mean distance over that of random lists: 0 for identical lists, about 1 for random ones.",
)
INTERVAL = [
    Column("ci_low", NUMBER, "The low end of the 95% interval of canberra_norm."),
    Column("ci_high", NUMBER, "Its high end."),
]
_TIED_SHARE_NOTED = 0.05


def _whole_curve(snapshot: Snapshot, module_set_id: int | None) -> Arrays:
    """The arrays of `Sums` at every k, with the `mean` over pairs in the place of the sums."""
    lists = lists_of(snapshot, None, module_set_id)
    mean = mean_distances(lists)
    ks = np.arange(1, len(mean) + 1)
    union, intersection = coverage(lists, ks)
    return {
        "ks": ks,
        "mean": mean,
        "union": union,
        "intersection": intersection,
        "tied": tied_places(snapshot, ks),
    }


@operation(
    [
        K,
        RUNS,
        Column("union", COUNT, "The features in any top-k list."),
        Column("intersection", COUNT, "The features in every top-k list."),
        Column("union_norm", NUMBER, "union, as a share of the universe."),
        Column("canberra", NUMBER, "The mean top-k Canberra distance over all pairs of runs."),
        Column("canberra_expected", NUMBER, "The same for random lists."),
        CANBERRA_NORM,
        *INTERVAL,
        Column("tied_share", NUMBER, "The share of top-k places that a draw among ties decided."),
    ],
    command="stability",
    example="stability golub --k 10,50,100",
    route="/api/experiments/{experiment}/stability",
)
def stability(snapshot: OfExperiment, k: AnyKs = None, modules: Modules = None) -> pd.DataFrame:
    """How alike the runs' top-k lists are, for each k. Lower canberra_norm is more stable."""
    module_set_id = resolve_modules(snapshot, modules)
    curve = _whole_curve(snapshot, module_set_id) if k == "all" else None
    state = sums_at(snapshot, None if curve else cast("list[int] | None", k), module_set_id)
    counts = curve or state
    ks = counts["ks"]
    runs = len(snapshot) - np.searchsorted(np.sort(snapshot.depths), ks)
    expected = no_information(snapshot, ks, module_set_id)

    summed = np.searchsorted(ks, state["ks"])
    reach = snapshot.depths[:, None] >= state["ks"]
    canberra = curve["mean"].copy() if curve else np.empty(len(ks))
    canberra[summed] = [
        jackknife.pair_mean(sums[mask]) for sums, mask in zip(state["sums"].T, reach.T, strict=True)
    ]
    interval = np.full((2, len(ks)), np.nan)
    interval[:, summed] = jackknife.intervals(normalised(state["sums"], expected[summed]), reach)[1:]

    table = pd.DataFrame(
        {
            "k": ks,
            "runs": runs,
            "union": counts["union"],
            "intersection": counts["intersection"],
            "union_norm": counts["union"] / (snapshot.universe or np.nan),
            "canberra": canberra,
            "canberra_expected": expected,
            "canberra_norm": normalised(canberra, expected),
            "ci_low": interval[0],
            "ci_high": interval[1],
            "tied_share": normalised(counts["tied"], ks * runs),
        }
    )
    _explain(snapshot, table)
    return table


def are_signatures(snapshot: Snapshot) -> bool:
    """Whether the runs are short lists of different lengths, as a lasso gives."""
    return are_signature_depths(snapshot.depths)


def _explain(snapshot: Snapshot, table: pd.DataFrame) -> None:
    if len(snapshot) < 2:
        note(f"{quoted([snapshot.name])} has {counted(len(snapshot), 'run')}; stability takes at least two.")
    elif table.empty:
        note(f"Over half of the runs rank no feature, so there is no default k. Give one with {option('k')}.")
    elif len(fewer := table[table["runs"] < len(snapshot)]):
        note(
            f"From k = {fewer['k'].iloc[0]:,}, runs that rank fewer than k features are left out; "
            f"the column runs counts those of the {len(snapshot):,} that remain."
        )
    if are_signatures(snapshot):
        whole = command("agreement", snapshot.name)
        note(f"These runs are signatures of different lengths. To compare them whole: {whole}")
    if len(drawn := table[table["tied_share"] > _TIED_SHARE_NOTED]):
        worst = drawn.iloc[int(np.argmax(drawn["tied_share"]))]
        note(
            f"A draw among tied scores decided {worst['tied_share']:.0%} of the places at "
            f"k = {worst['k']:,.0f}, and that shows as instability. See the column tied_share."
        )
