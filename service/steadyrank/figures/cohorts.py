"""The forest plot of one feature, from the same pooling as `meta`."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from matplotlib.figure import Figure

from steadyrank import notes
from steadyrank.errors import SteadyrankError, quoted, unknown
from steadyrank.figures.drawing import forest as drawing
from steadyrank.figures.plots import NothingToPlot
from steadyrank.figures.wording import feature_name, level
from steadyrank.model.labels import names_in_label
from steadyrank.queries import matching
from steadyrank.queries.effects import effects_of
from steadyrank.queries.meta import Pool, pool_of
from steadyrank.store.experiment import labels
from steadyrank.store.snapshot import Snapshot


def forest(snapshots: Sequence[Snapshot], name: str, fdr: float) -> Figure:
    pool = pool_of(snapshots)
    at, found = _place(pool, snapshots, name), pool.together
    feature, is_not = pool.features[at], " not" * bool(found.q_value[at] > fdr)
    subtitle = (
        f"The effect is {pool.unit}. Pooled, it is{is_not} selected at an FDR of {level(fdr)}: q = "
        f"{found.q_value[at]:.2g}, and at most {found.q_without_one[at]:.2g} with one cohort left out. I² is "
        f"{found.i2[at]:.0f}%."
    )
    return drawing.forest(
        [each.name for each in snapshots],
        pool.effects[:, at],
        pool.variances[:, at],
        (found.effect[at], found.ci_low[at], found.ci_high[at]),
        f"{feature_name(feature, pool.labels.get(feature))} in each cohort",
        subtitle,
        pool.meaning.sides,
    )


def forest_of_its_like(snapshots: Sequence[Snapshot], name: str, fdr: float) -> Figure:
    """Of the first experiment that has any like it: those of other samples, whose outcomes match by name."""
    usable = [each for each in dict.fromkeys(snapshots) if (its := effects_of(each)) and its.meaning.sides]
    with notes.collected():
        for at, first in enumerate(usable):
            chosen = [first]
            for other in usable[at + 1 :]:
                with suppress(SteadyrankError):
                    if _asks_the_same(first, other):
                        for each in chosen:
                            matching.check_apart([each, other])
                        chosen.append(other)
            if chosen[1:]:
                with suppress(SteadyrankError):
                    return forest(chosen, name, fdr)
    raise NothingToPlot("No two cohorts ask the same question of this feature.")


def _asks_the_same(first: Snapshot, other: Snapshot) -> bool:
    ours, theirs = (
        {side.casefold() for side in its.meaning.sides} if (its := effects_of(each)) else set()
        for each in (first, other)
    )
    return ours == theirs and matching.kind_of(first) == matching.kind_of(other)


def _place(pool: Pool, snapshots: Sequence[Snapshot], name: str) -> int:
    """A name or a label, in any case. Of several features, the best is taken."""
    wanted = {name}
    if pool.matched_by == "label":
        wanted |= {gene for each in snapshots for gene in names_in_label(labels.of(each).get(name, ""))}
    folded = {each.casefold() for each in wanted}
    places = np.flatnonzero(pool.features == name).tolist() or [
        at
        for at, feature in enumerate(pool.features)
        if not folded.isdisjoint(map(str.casefold, [feature, *names_in_label(pool.labels.get(feature, ""))]))
    ]
    if not places:
        raise unknown("tested feature", name, [*pool.features, *pool.labels.values()])
    best = min(places, key=lambda at: pool.together.p_value[at])
    if places[1:]:
        notes.note(f"{quoted([name])} stands for {quoted(pool.features[places])}. The plot is of the best.")
    return best
