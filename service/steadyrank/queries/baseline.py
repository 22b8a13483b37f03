"""Stability against that of the same procedure on shuffles of the outcome."""

import pandas as pd

from steadyrank import notes
from steadyrank.errors import counted, quoted
from steadyrank.measures.canberra.curve import mean_distances
from steadyrank.measures.canberra.few_runs import mean_distances_at
from steadyrank.measures.default_ks import default_ks
from steadyrank.measures.lists import Lists
from steadyrank.notes import note
from steadyrank.operations.catalogue import operation
from steadyrank.operations.columns import NUMBER, Column
from steadyrank.operations.options import OfExperiment
from steadyrank.operations.renewing import out_of_date, warn_if_out_of_date
from steadyrank.queries.accuracy import RecordedKs, chosen
from steadyrank.queries.cache.catching_up import TOLERANCE
from steadyrank.queries.lists import lists_of
from steadyrank.queries.shuffles import for_baseline, how_to_shuffle, note_those_left_out
from steadyrank.queries.stability import CANBERRA_NORM, K, stability
from steadyrank.queries.universe import normalised
from steadyrank.store.experiment import shuffle_rows, stored_test
from steadyrank.store.experiment.shuffle_rows import Stored
from steadyrank.store.snapshot import Snapshot


@operation(
    [
        K,
        CANBERRA_NORM,
        Column("null_median", NUMBER, "Its median over the shuffles of the outcome."),
        Column("null_low", NUMBER, "That of the most stable shuffle."),
        Column("null_high", NUMBER, "That of the least stable one."),
        Column("p_value", NUMBER, "(1 + the shuffles that are at least as stable) / (1 + the shuffles)."),
    ],
    command="baseline",
    example="baseline golub-svm",
    route="/api/experiments/{experiment}/baseline",
)
def baseline(snapshot: OfExperiment, k: RecordedKs = None) -> pd.DataFrame:
    """Whether the lists are steadier than the same procedure makes them on shuffles of the outcome."""
    if out_of_date(snapshot):
        warn_if_out_of_date(snapshot)
        return pd.DataFrame()
    note_those_left_out(snapshot)
    if not (shuffles := for_baseline(snapshot)):
        note(f"{quoted([snapshot.name])} has no baseline yet. For one: {how_to_shuffle(snapshot)}")
        return pd.DataFrame()
    note(
        f"{counted(len(shuffles), 'shuffle')}: the smallest possible p_value is "
        f"{1 / (len(shuffles) + 1):.2g}."
    )
    runs_each = {each.runs for each in shuffles}
    first = min(runs_each) if stored_test.about(snapshot) and max(runs_each) < len(snapshot) else None
    if first:
        note(
            f"Each shuffle has {first:,} runs, so the p-values set those against the first {first:,} real "
            "ones."
        )
    elif other := sorted(runs_each - {len(snapshot)}):
        again = (
            ""
            if shuffles[0].outside
            else f" Restore any excluded runs, and repeat: {how_to_shuffle(snapshot)}"
        )
        note(
            f"Some shuffles have {counted(other[0], 'run')}, and the experiment has {len(snapshot):,} that "
            f"count, so the p-values are approximate.{again}"
        )
    curve = stability(snapshot).set_index("k")
    curve = curve.loc[chosen(k, curve.index.tolist(), "shuffles")]
    null = pd.DataFrame(
        [_curve(snapshot, each) for each in notes.progress(shuffles, "Shuffles", len(shuffles))]
    )
    null = pd.DataFrame(
        normalised(null.reindex(columns=curve.index).to_numpy(float), curve["canberra_expected"].to_numpy()),
        columns=curve.index,
    )
    real = curve["canberra_norm"]
    if first:  # Fewer runs hold a greater share of complementary pairs, and would look less steady.
        ks = curve.index.to_numpy()
        means = mean_distances_at(lists_of(snapshot, int(ks.max())).select(slice(first)), ks)
        real = pd.Series(normalised(means, curve["canberra_expected"].to_numpy()), curve.index)
    as_stable, counts = (null <= real + TOLERANCE).sum(), null.count()
    if len(short := counts[counts < len(shuffles)]):
        note(f"From k = {short.index[0]:,}, shuffles whose lists are too short are left out.")
    return pd.DataFrame(
        {
            "canberra_norm": curve["canberra_norm"],
            "null_median": null.median(),
            "null_low": null.min(),
            "null_high": null.max(),
            "p_value": ((1 + as_stable) / (1 + counts)).where(real.notna() & (counts > 0)),
        }
    ).reset_index()


def _curve(snapshot: Snapshot, stored: Stored) -> dict[int, float]:
    """The mean distance between a shuffle's runs at each default k of the real runs."""
    if stored.canberra or not stored.depths:
        return stored.canberra
    shuffle = next(shuffle_rows.load(snapshot, [stored]))
    lists = Lists.gather((each.features for each in shuffle.tallies), shuffle.depths, shuffle.features)
    means = mean_distances(lists)
    return {k: means[k - 1] for k in default_ks(snapshot.depths).tolist() if k <= len(means)}
