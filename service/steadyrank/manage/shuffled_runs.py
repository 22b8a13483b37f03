"""Storing, excluding and restoring the runs that an outside pipeline made on a shuffle of the outcome."""

from collections.abc import Iterable, Sequence
from typing import Annotated

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from steadyrank import limits, notes
from steadyrank.errors import InputError, counted
from steadyrank.inputs.rankings.carried_statistic import carried_statistic
from steadyrank.measures.selection.totals import fixed_sizes
from steadyrank.model.ranking import Ranking
from steadyrank.operations import options
from steadyrank.store.database import Store
from steadyrank.store.experiment import outside_shuffles
from steadyrank.store.experiment.batch import PackedRun, batch_of
from steadyrank.store.packing import NUMBER

Permutation = Annotated[
    int | None,
    options.integer(
        "The runs were made on this shuffle of the outcome. They count only in `select` and `baseline`.",
        1,
        limits.SHUFFLES,
    ),
]


def add_shuffled(
    store: Store, experiment: str, rankings: Iterable[Ranking], permutation: int, *, replace: bool
) -> pd.DataFrame:
    """Store runs of one shuffle, all or none. The table is that of `add`."""
    with batch_of(rankings) as batch:
        if not len(batch):
            raise InputError("There are no runs to add.")
        with store.write(create=True) as connection:
            statuses = outside_shuffles.add(
                connection, experiment, batch, permutation, _sizes, replace=replace
            )
        table = pd.DataFrame(
            {
                "run": run.name,
                "status": statuses[run.name],
                "ranked_by": run.ranked_by,
                "depth": run.depth,
                "unranked": len(run.numbers) - run.depth,
                "tied": int(run.tied.sum()),
            }
            for run in batch
        )
    for rule, count in table["ranked_by"].value_counts().items():
        notes.note(f"{counted(count, 'run')} on shuffle {permutation}: ranked by {rule}")
    return table


def set_excluded(
    store: Store, experiment: str, permutation: int, runs: Sequence[str], excluded: bool
) -> dict[str, bool]:
    with store.write() as connection:
        return outside_shuffles.set_excluded(connection, experiment, permutation, runs, excluded)


def _sizes(run: PackedRun) -> NDArray[np.int64] | None:
    blobs = (run.score_blobs[part] for part in ("scores", "statistics"))
    scores, statistics = (None if blob is None else np.frombuffer(blob, NUMBER) for blob in blobs)
    statistic = carried_statistic(run.ranked_by, scores, statistics)
    return None if statistic is None else fixed_sizes(statistic)
