"""An experiment's changes, and what they did to its results."""

from collections.abc import Iterator
from typing import Annotated

import numpy as np
import pandas as pd

from steadyrank import notes
from steadyrank.errors import UsageError, counted, quoted
from steadyrank.measures.depths import common_depth
from steadyrank.operations import options
from steadyrank.operations.catalogue import operation
from steadyrank.operations.columns import COUNT, COUNT_OR_MISSING, NUMBER, TEXT, TIME, Column
from steadyrank.operations.options import OfExperiment, OneK, When
from steadyrank.queries.consensus import consensus
from steadyrank.queries.lists import DEFAULT_K
from steadyrank.queries.stability import stability
from steadyrank.spelling import command, option
from steadyrank.store.past.history import log, marks_by_version
from steadyrank.store.snapshot import Snapshot


@operation(
    [
        Column("version", COUNT, "The version that the change made."),
        Column("time", TIME, "When it was made."),
        Column("by", TEXT, "The login or the token that made it."),
        Column("change", TEXT, "Its kind, such as add, replace, exclude, configure or revert."),
        Column("detail", TEXT, "What changed."),
        Column("marks", TEXT, "The names of that version."),
    ],
    command="history",
    example="history golub",
    route="/api/experiments/{experiment}/history",
)
def history(snapshot: OfExperiment) -> pd.DataFrame:
    """Every change to an experiment, oldest first."""
    with snapshot.store.read() as connection:
        changes, marks = (
            log(connection, snapshot.id, snapshot.version),
            marks_by_version(connection, snapshot.id),
        )
    if forgotten := [each.version for each in changes if each.forgotten]:
        notes.note(
            f"Up to version {forgotten[-1]}, {command('db compact')} has forgotten the results of "
            f"{counted(len(forgotten), 'version')} that had no mark."
        )
    return pd.DataFrame(
        {
            "version": each.version,
            "time": each.time,
            "by": each.author or None,
            "change": each.change,
            "detail": each.detail or None,
            "marks": ", ".join(marks.get(each.version, [])) or None,
        }
        for each in changes
    )


@operation(
    [
        Column("feature", TEXT, "A feature in the consensus top k, then or now."),
        Column("rank_then", COUNT_OR_MISSING, "Its place in the consensus then; missing if no top k had it."),
        Column("rank_now", COUNT_OR_MISSING, "The same now."),
        Column("frequency_then", NUMBER, "The share of runs that had it in their top k then."),
        Column("frequency_now", NUMBER, "The same now."),
        Column("change", TEXT, "Whether it entered the consensus top k, left it, or stayed."),
    ],
    command="diff",
    example="diff golub --since submitted",
    route="/api/experiments/{experiment}/diff",
)
def diff(
    snapshot: OfExperiment,
    since: Annotated[When, options.when("The version, mark, or date or time to compare with.")],
    k: OneK = None,
) -> pd.DataFrame:
    """The features that have entered and left the consensus top k, with a note of how stability moved."""
    then = Snapshot(snapshot.store, snapshot.name, str(since))
    if then.version > snapshot.version:
        raise UsageError(
            f"{option('since')} is version {then.version}, later than {option('as_of')}, which is "
            f"{snapshot.version}. Swap them."
        )
    k = k or min(common_depth(each.depths, DEFAULT_K) for each in (then, snapshot))
    with notes.collected(progress=True):
        lists = [consensus(each, k).set_index("feature")[["rank", "frequency"]] for each in (then, snapshot)]
        steadiness = _steadiness(then, snapshot, k)
    table = lists[0].join(lists[1], how="outer", lsuffix="_then", rsuffix="_now")
    table = table.fillna({"frequency_then": 0.0, "frequency_now": 0.0}).rename_axis("feature").reset_index()
    was, now = table["rank_then"] <= k, table["rank_now"] <= k
    table["change"] = np.where(was & now, "stayed", np.where(now, "entered", "left"))
    marked = f" ({quoted(then.marks)})" * bool(then.marks)
    notes.note(
        f"From version {then.version}{marked} to {snapshot.version}: "
        f"{', '.join(_run_changes(then, snapshot)) or 'the same runs count'}."
    )
    notes.note(
        f"k = {k:,}. {counted(int((now & ~was).sum()), 'feature')} entered the consensus top k, "
        f"{(was & ~now).sum():,} left and {(was & now).sum():,} stayed."
    )
    notes.note(steadiness)
    order = table.assign(place=table["change"].map({"entered": 0, "left": 1, "stayed": 2}))
    order["rank"] = np.where(now, table["rank_now"], table["rank_then"])
    return table.loc[order[was | now].sort_values(["place", "rank"]).index]


def _run_changes(then: Snapshot, now: Snapshot) -> Iterator[str]:
    before, after = (dict(zip(each.run_names, each.run_ids.tolist(), strict=True)) for each in (then, now))
    counts = {
        "came in": len(after.keys() - before.keys()),
        "went out": len(before.keys() - after.keys()),
        "changed": sum(after.get(name, run_id) != run_id for name, run_id in before.items()),
    }
    return (f"{counted(count, 'run')} {what}" for what, count in counts.items() if count)


def _steadiness(then: Snapshot, now: Snapshot, k: int) -> str:
    """Without both universes, only the plain distances can be set side by side."""
    column = "canberra_norm" if then.universe and now.universe else "canberra"

    def said(snapshot: Snapshot) -> str:
        if np.count_nonzero(snapshot.depths >= k) < 2:
            return "unknown (fewer than 2 runs reach k)"
        row = stability(snapshot, k).iloc[0]
        has_interval = column == "canberra_norm" and pd.notna(row["ci_low"])
        interval = f"95% interval {row['ci_low']:.4f} to {row['ci_high']:.4f}; " * has_interval
        return f"{row[column]:.4f} ({interval}{counted(int(row['runs']), 'run')})"

    text = f"Stability, as {column}, went from {said(then)} to {said(now)}. Lower is steadier."
    if column == "canberra_norm" and then.universe != now.universe:
        text += f" The universe changed too, from {then.universe:,} to {now.universe:,}, which moves it."
    return text
