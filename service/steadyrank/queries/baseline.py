"""Stability against that of the same procedure on shuffled labels."""

import shlex

import pandas as pd

from steadyrank.errors import counted, quoted
from steadyrank.notes import note
from steadyrank.operations.catalogue import operation
from steadyrank.operations.columns import NUMBER, Column
from steadyrank.operations.options import OfExperiment
from steadyrank.queries.accuracy import RecordedKs, chosen
from steadyrank.queries.cache.catching_up import TOLERANCE
from steadyrank.queries.stability import CANBERRA_NORM, K, stability
from steadyrank.queries.universe import normalised
from steadyrank.store import recipes


@operation(
    [
        K,
        CANBERRA_NORM,
        Column("null_median", NUMBER, "Its median over the shuffles of the labels."),
        Column("null_low", NUMBER, "That of the most stable shuffle."),
        Column("null_high", NUMBER, "That of the least stable one."),
        Column("p_value", NUMBER, "(1 + the shuffles that are at least as stable) / (1 + the shuffles)."),
    ],
    command="baseline",
    example="baseline golub-svm",
    route="/api/experiments/{experiment}/baseline",
)
def baseline(snapshot: OfExperiment, k: RecordedKs = None) -> pd.DataFrame:
    """Whether the lists are steadier than the same procedure makes them on shuffled labels."""
    with snapshot.store.read() as connection:
        results = list(recipes.shuffled(connection, snapshot.id).values())
    again = f"steadyrank shuffle {shlex.quote(snapshot.name)}"
    if not results:
        elsewhere = "`steadyrank compare` it with an experiment of your own runs on shuffled labels"
        how = again if "scheme" in (snapshot.recipe or ()) else elsewhere
        note(f"{quoted([snapshot.name])} has no baseline yet. For one: {how}")
        return pd.DataFrame()
    note(
        f"{counted(len(results), 'shuffle')}: the smallest possible p_value is {1 / (len(results) + 1):.2g}."
    )
    if other := sorted({each["runs"] for each in results} - {len(snapshot)}):
        note(
            f"Some shuffles have {counted(other[0], 'run')}, and the experiment has {len(snapshot):,} that "
            f"count, so the p-values are approximate. Restore any excluded runs, and repeat: {again}"
        )
    curve = stability(snapshot).set_index("k")
    curve = curve.loc[chosen(k, curve.index.tolist(), "shuffles")]
    null = pd.DataFrame(
        [dict(zip(each["k"], each["canberra"], strict=True)) for each in results],
        columns=curve.index,
        dtype=float,
    )
    null = pd.DataFrame(
        normalised(null.to_numpy(), curve["canberra_expected"].to_numpy()), columns=curve.index
    )
    as_stable, counts = (null <= curve["canberra_norm"] + TOLERANCE).sum(), null.count()
    if len(short := counts[counts < len(results)]):
        note(f"From k = {short.index[0]:,}, shuffles whose lists are too short are left out.")
    return pd.DataFrame(
        {
            "canberra_norm": curve["canberra_norm"],
            "null_median": null.median(),
            "null_low": null.min(),
            "null_high": null.max(),
            "p_value": ((1 + as_stable) / (1 + counts)).where(curve["canberra_norm"].notna() & (counts > 0)),
        }
    ).reset_index()
