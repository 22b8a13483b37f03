"""The signs of an experiment's effects, in the words of its outcome."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from steadyrank.model.recipe import Enrichment, Resampling
from steadyrank.operations.columns import TEXT, Column
from steadyrank.queries.effects import by_name, effects_of
from steadyrank.store.snapshot import Snapshot

HIGHER_IN = Column(
    "higher_in", TEXT, "Where most of those runs find it higher, if the outcome is known.", optional=True
)

_PLACES_COMPARED = 20
_RUNS_COMPARED = 100
_CLEAR_SHARE = 0.75


def with_higher_in(table: pd.DataFrame, snapshot: Snapshot) -> pd.DataFrame:
    """Put the table's share_up in words, where that can be done."""
    words = sides(snapshot)
    return table if words is None else table.assign(higher_in=in_words(table["share_up"].to_numpy(), words))


def in_words(share_up: NDArray[np.float64], words: tuple[str, str] | None) -> NDArray[np.object_]:
    down, up = words or (None, None)
    return np.array([down, None, up], dtype=object)[1 + (share_up > 0.5) - (share_up < 0.5)]


def sides(snapshot: Snapshot) -> tuple[str, str] | None:
    """Where a feature with a negative effect is higher, and where one with a positive effect is."""
    return snapshot.once("sides", lambda: _sides(snapshot))


def _sides(snapshot: Snapshot) -> tuple[str, str] | None:
    recipe = snapshot.recipe
    if isinstance(recipe, Enrichment):
        return None
    is_own = isinstance(recipe, Resampling) and recipe.ranker.origin == "built-in"
    if is_own and isinstance(recipe, Resampling) and recipe.levels:
        at_level = recipe.question.at_level()
        return (recipe.levels[0] + at_level, recipe.levels[1] + at_level) if len(recipe.levels) == 2 else None
    if (effects := effects_of(snapshot)) is None or not effects.meaning.sides:
        return None
    down, up = effects.meaning.sides
    if is_own and isinstance(recipe, Resampling) and recipe.outcome != "classes":
        return down, up
    # Another program may have set its contrast the other way round. The data tell.
    signs = np.nan_to_num(by_name(effects, effects.signs, snapshot.dictionary)).astype(np.int8)
    ids, votes = snapshot.run_ids[:_RUNS_COMPARED], np.zeros(3)
    given = snapshot.by_place("directions", ids, _PLACES_COMPARED)
    for codes, directions in zip(snapshot.codes(ids, _PLACES_COMPARED), given, strict=True):
        if directions is not None:
            votes += np.bincount(1 + signs[codes[: len(directions)]] * directions, minlength=3)
    against, _, along = votes
    if max(against, along) <= _CLEAR_SHARE * (against + along):
        return None
    return (down, up) if along > against else (up, down)
