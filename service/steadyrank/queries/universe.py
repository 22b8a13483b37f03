"""The universe p, and the no-information distance that depends on it."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from steadyrank.errors import quoted
from steadyrank.measures.canberra.expected import expected_distance
from steadyrank.notes import note
from steadyrank.queries.cache.module_groups import Grouping, ModuleBaseline
from steadyrank.spelling import Blank, command
from steadyrank.store.snapshot import Snapshot


def how_to_declare(experiment: str, what: str = "N") -> str:
    return command("configure", experiment, universe=Blank(what))


def unknown_universe(experiment: str) -> str:
    return (
        f"The number of features that {quoted([experiment])} was ranked from is unknown, so results that "
        f"need it are missing. Declare it: {how_to_declare(experiment)}"
    )


def universe_of(snapshot: Snapshot) -> int | None:
    """p, with a note unless the user declared it."""
    if snapshot.universe is None:
        if len(snapshot):
            note(unknown_universe(snapshot.name))
    elif not snapshot.universe_declared:
        note(
            f"The universe of {quoted([snapshot.name])} is taken as the {snapshot.universe:,} features that "
            f"every run names. If there were more: {how_to_declare(snapshot.name)}"
        )
    return snapshot.universe


def no_information(
    snapshot: Snapshot, ks: ArrayLike, module_set_id: int | None = None
) -> NDArray[np.float64]:
    """E_k for each k; NaN where it cannot be known."""
    steps = np.asarray(ks, dtype=np.int64)
    expected = np.full(len(steps), np.nan)
    p = universe_of(snapshot)
    if p is None or not (possible := steps <= p).any():
        return expected
    if module_set_id is None:
        expected[possible] = expected_distance(p, steps[possible])
    elif (grouping := Grouping(module_set_id).of(snapshot))["known"] == p:
        expected[possible] = ModuleBaseline(module_set_id).of(snapshot)["expected"][steps[possible]]
    else:
        note(
            f"With modules, the baseline needs all {p:,} features by name, and the runs name "
            f"{int(grouping['known']):,}. Declare them: {how_to_declare(snapshot.name, 'FILE')}"
        )
    return expected


def normalised(distances: ArrayLike, expected: ArrayLike) -> NDArray[np.float64]:
    """Missing where even random lists could not differ."""
    return np.divide(distances, np.where(np.greater(expected, 0), expected, np.nan))
