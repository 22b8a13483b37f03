"""The signs of an experiment's effects, in the words of its outcome."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from steadyrank.errors import NotFoundError
from steadyrank.measures.association import log_rank_scores
from steadyrank.model.dataset import DatasetVersion
from steadyrank.model.outcome import Classes, Number, Outcome
from steadyrank.model.recipe import Enrichment, Resampling
from steadyrank.operations.columns import TEXT, Column
from steadyrank.queries.cache.catching_up import Cache
from steadyrank.store.cached_arrays import Arrays
from steadyrank.store.data import datasets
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
        return (recipe.levels[0], recipe.levels[1]) if len(recipe.levels) == 2 else None
    if (version := linked_version(snapshot)) is None:
        return None
    with snapshot.store.read() as connection:
        cohort = datasets.cohort(connection, version)
    outcome = cohort.outcome.take(_used(snapshot, cohort.names))
    down, up = outcome.higher_in(-1), outcome.higher_in(1)
    if down is None or up is None:
        return None
    if is_own and not isinstance(outcome, Classes):
        return down, up
    # Another program may have set its contrast the other way round. The data tell.
    signs = EffectSigns().of(snapshot)["signs"]
    ids, votes = snapshot.run_ids[:_RUNS_COMPARED], np.zeros(3)
    given = snapshot.by_place("directions", ids, _PLACES_COMPARED)
    for codes, directions in zip(snapshot.codes(ids, _PLACES_COMPARED), given, strict=True):
        if directions is not None:
            votes += np.bincount(1 + signs[codes[: len(directions)]] * directions, minlength=3)
    against, _, along = votes
    if max(against, along) <= _CLEAR_SHARE * (against + along):
        return None
    return (down, up) if along > against else (up, down)


@dataclass(frozen=True)
class EffectSigns(Cache):
    """By feature code, the sign of its association with the outcome in the linked data set."""

    def build(self, snapshot: Snapshot) -> Arrays:
        signs = np.zeros(snapshot.dictionary_size, np.int8)
        if linked_version(snapshot) is None:
            return {"signs": signs, "source": _source(snapshot)}
        matrix = datasets.matrix_of(snapshot)
        matrix = matrix.take([matrix.samples[at] for at in _used(snapshot, matrix.samples)])
        values = np.where(np.isfinite(matrix.measured), matrix.measured, np.nan)
        means = np.nansum(values, axis=1) / np.maximum(np.sum(~np.isnan(values), axis=1), 1)
        effects = np.nan_to_num(values - means[:, None]) @ _excess(matrix.outcome)
        rows = pd.Index(list(matrix.features), dtype=object).get_indexer(
            pd.Index(snapshot.dictionary, dtype=object)
        )
        signs[rows >= 0] = np.sign(effects[rows[rows >= 0]])
        return {"signs": signs, "source": _source(snapshot)}

    def update(self, snapshot: Snapshot, earlier: Arrays) -> Arrays:
        return earlier if earlier["source"] == _source(snapshot) else self.build(snapshot)


def linked_version(snapshot: Snapshot) -> DatasetVersion | None:
    """None also where a past version's data set has been deleted since."""
    try:
        return snapshot.dataset_version()
    except NotFoundError:
        return None


def _source(snapshot: Snapshot) -> NDArray[np.str_]:
    version, recipe = linked_version(snapshot), snapshot.recipe
    return np.array(
        repr([version and (version.id, version.samples), recipe and recipe.id, snapshot.dictionary_size])
    )


def _used(snapshot: Snapshot, samples: Sequence[str]) -> list[int]:
    """The positions of the recipe's samples, or of all."""
    wanted = set(snapshot.recipe.samples if isinstance(snapshot.recipe, Resampling) else samples)
    return [at for at, sample in enumerate(samples) if sample in wanted] or list(range(len(samples)))


def _excess(outcome: Outcome) -> NDArray[np.float64]:
    """For each sample, a number that a feature with a positive effect rises with."""
    if isinstance(outcome, Classes | Number):
        return np.asarray(outcome.codes if isinstance(outcome, Classes) else outcome.values, float)
    return log_rank_scores(*outcome.columns().values())
