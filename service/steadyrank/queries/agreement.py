"""Set and rank measures of agreement, for lists of any lengths."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from typing import Annotated, Literal, cast

import numpy as np
import pandas as pd

from steadyrank import notes
from steadyrank.errors import counted, quoted
from steadyrank.measures.agreement import estimates as measures
from steadyrank.measures.agreement.estimates import MEASURES
from steadyrank.operations import options
from steadyrank.operations.catalogue import operation
from steadyrank.operations.columns import COUNT, COUNT_OR_MISSING, NUMBER, TEXT, Column
from steadyrank.operations.options import OfExperiment
from steadyrank.queries.cache.catching_up import Cache
from steadyrank.queries.lists import lists_of, single_k
from steadyrank.queries.stability import are_signatures
from steadyrank.queries.universe import universe_of
from steadyrank.store.cached_arrays import Arrays
from steadyrank.store.snapshot import Snapshot

_K = options.or_all(
    options.k_values(
        "The lengths of the top lists, or all for each list whole. By default all for short lists of "
        "different lengths; otherwise 50, or the shortest run's depth if that is less."
    )
)
_ONE_MEASURE = options.choice(f"Only these, parted by commas: {', '.join(MEASURES)}.", MEASURES)
_MEASURES = options.series(replace(_ONE_MEASURE, metavar="NAME"), len(MEASURES))


@dataclass(frozen=True)
class Agreement(Cache):
    """`estimates`: a row for each measure, of its value, the ends of its interval, and its pairs."""

    k: int | None
    names: list[str]

    def build(self, snapshot: Snapshot) -> Arrays:
        lists = lists_of(snapshot, self.k).select(snapshot.depths >= (self.k or 0))
        found = measures.agreement(lists, snapshot.universe, self.names)
        return {"estimates": np.array([astuple(found[name]) for name in self.names])}


@operation(
    [
        Column("measure", TEXT, "Higher is more stable, except for the two canberra distances."),
        Column("k", COUNT_OR_MISSING, "The length of the top lists; missing where each list is taken whole."),
        Column("value", NUMBER, "Missing where it is 0/0, or needs a universe that is unknown."),
        Column("ci_low", NUMBER, "The low end of its 95% interval."),
        Column("ci_high", NUMBER, "Its high end."),
        Column("pairs", COUNT, "The pairs of runs for which the measure is defined."),
    ],
    command="agreement",
    example="agreement golub --k 20 --measure jaccard,nogueira",
    route="/api/experiments/{experiment}/agreement",
)
def agreement(
    snapshot: OfExperiment,
    k: Annotated[int | Sequence[int] | Literal["all"] | None, _K] = None,
    measure: Annotated[str | Sequence[str] | None, _MEASURES] = None,
) -> pd.DataFrame:
    """How far the runs' lists overlap, by 16 measures. It suits signatures of different lengths."""
    names = [name for name in MEASURES if measure is None or name in measure]
    ks: list[int | None]
    if k == "all" or (k is None and are_signatures(snapshot)):
        ks = [None]
        if len(snapshot):
            notes.note(
                f"Each list is taken whole: {snapshot.depths.min():,} to {snapshot.depths.max():,} features."
            )
    else:
        ks = [single_k(snapshot, each) for each in cast("list[int | None]", k or [None])]
    if any(MEASURES[name].needs_universe for name in names):
        universe_of(snapshot)

    # The longest lists come first, so that one reading serves every k.
    steps = notes.progress(reversed(ks), "Agreement at each k", len(ks))
    estimates = np.concatenate([Agreement(each, names).of(snapshot)["estimates"] for each in steps][::-1])
    table = pd.DataFrame(estimates, columns=["value", "ci_low", "ci_high", "pairs"])
    table = table.assign(measure=names * len(ks), k=pd.array(ks, dtype="Int64").repeat(len(names)))
    _explain(snapshot, table)
    return table


def _explain(snapshot: Snapshot, table: pd.DataFrame) -> None:
    if len(snapshot) < 2:
        notes.note(
            f"{quoted([snapshot.name])} has {counted(len(snapshot), 'run')}; agreement takes at least two."
        )
        return
    given = table.dropna(subset="value")
    if given["k"].isna().any() and (empty := int(np.count_nonzero(snapshot.depths == 0))):
        notes.note(
            f"{counted(empty, 'run')} selected nothing. A measure leaves out the pairs for which it is 0/0; "
            "the column pairs counts the rest."
        )
    if given["ci_low"].isna().any():
        notes.note("An interval is missing where the runs are too few, or too alike, to show a spread.")
