"""A data set's correlations, restricted to one experiment's features."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from steadyrank.errors import InputError, LimitError, counted, quoted
from steadyrank.measures import correlation
from steadyrank.measures.agreement.similarity import Similarity
from steadyrank.measures.lists import Lists
from steadyrank.model.dataset import DatasetVersion
from steadyrank.notes import note, warn
from steadyrank.queries.universe import how_to_declare
from steadyrank.store.data import datasets
from steadyrank.store.snapshot import Snapshot

MOST_FEATURES = 100_000


@dataclass(frozen=True, eq=False)
class Candidates:
    """The features that random lists are drawn from, in the order of their names."""

    similarity: Similarity
    numbers: NDArray[np.int32]
    """Each code's number among them."""
    are_universe: bool
    lacking: list[str]
    """Those that the data set does not have."""

    def numbered(self, lists: Lists) -> Lists:
        orders = (self.numbers[lists[run]] for run in range(len(lists)))
        return Lists.gather(orders, lists.depths, self.similarity.features)


def candidates_of(snapshot: Snapshot, version: DatasetVersion, threshold: float) -> Candidates:
    """The universe if it is known by name, and else the data set's features with any others of the runs."""

    def make() -> Candidates:
        matrix, names = datasets.matrix_of(snapshot, version), set(snapshot.features)
        if len(names) != snapshot.universe:
            names.update(matrix.features)
        if len(names) > MOST_FEATURES:
            raise LimitError(
                f"There are {len(names):,} features; similarities take at most {MOST_FEATURES:,}, as their "
                "time grows with the square of that number."
            )
        ordered = pd.Index(sorted(names), dtype=object)
        rows = pd.Index(list(matrix.features), dtype=object).get_indexer(ordered)
        return Candidates(
            Similarity.of_values(matrix.measured, rows, threshold),
            ordered.get_indexer(pd.Index(snapshot.dictionary, dtype=object)).astype(np.int32),
            snapshot.universe in (None, len(names)),
            ordered[rows < 0].tolist(),
        )

    return snapshot.once((Candidates, version, threshold), make)


def check_fit(snapshot: Snapshot, version: DatasetVersion, threshold: float) -> None:
    """Refuse a data set that cannot tell which features are similar, and note what is doubtful."""
    dataset = quoted([version.name])
    if version.samples < (fewest := correlation.least_shared(version.samples)):
        raise InputError(f"{dataset} has {counted(version.samples, 'sample')}; correlating takes {fewest}.")
    found = candidates_of(snapshot, version, threshold)
    if found.lacking and len(found.lacking) == len(snapshot.features):
        theirs = datasets.matrix_of(snapshot, version).features
        raise InputError(
            f"No feature of {quoted([snapshot.name])} is in the data set {dataset}. The runs have "
            f"{quoted(found.lacking[:3])}; the data set has {quoted(theirs[:3])}.\n"
            "Give the data set that the runs were ranked on."
        )
    note(f"Features are similar where the size of their correlation in {dataset} is at least {threshold:g}.")
    if found.lacking:
        warn(
            f"{dataset} lacks {counted(len(found.lacking), 'feature')}, which count as similar to no other: "
            f"{quoted(found.lacking)}."
        )
    if snapshot.universe is None:
        note(f"For these measures, random lists are drawn from the features of {dataset}.")
    elif not found.are_universe:
        note(
            f"The universe has {snapshot.universe:,} features and {dataset} has others, so the measures that "
            f"allow for chance need them by name. Declare them: {how_to_declare(snapshot.name, 'FILE')}"
        )
