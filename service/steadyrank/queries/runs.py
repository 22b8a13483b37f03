"""The stored runs, and their ranks."""

from collections.abc import Iterable
from typing import Annotated, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from steadyrank import limits
from steadyrank.errors import LimitError, unknown
from steadyrank.operations import options
from steadyrank.operations.catalogue import operation
from steadyrank.operations.columns import COUNT, COUNT_OR_MISSING, FLAG, NUMBER, TEXT, TIME, Column
from steadyrank.operations.options import OfExperiment
from steadyrank.spelling import option

RUN = Column("run", TEXT, "The run's name.")
RUN_COLUMNS = [
    RUN,
    Column("depth", COUNT, "Its ranked features."),
    Column("tied", COUNT, "The places that a draw among ties decided."),
    Column("ranked_by", TEXT, "The rule that it was ranked by."),
    Column("source", TEXT, "The file that it came from."),
    Column("added", TIME, "When it was added."),
    Column("excluded", FLAG, "Whether it is left out of every result."),
    Column("reason", TEXT, "Why it was excluded."),
    Column("added_by", TEXT, "The login or the token that added it."),
]


@operation(RUN_COLUMNS, command="runs", example="runs golub", route="/api/experiments/{experiment}/runs")
def runs(snapshot: OfExperiment) -> pd.DataFrame:
    """An experiment's runs, excluded ones too, with a column for each metadata key."""
    own = [column.name for column in RUN_COLUMNS[1:]]
    return pd.DataFrame(
        [{"run": row.name, **{name: getattr(row, name) for name in own}, **row.meta} for row in snapshot.runs]
    )


@operation(
    [
        RUN,
        Column("feature", TEXT, "A feature that the run names."),
        Column("rank", COUNT_OR_MISSING, "Its rank, from 1; missing if it is unranked."),
        Column("score", NUMBER, "The value that it was ranked by."),
        Column("direction", COUNT_OR_MISSING, "The sign of its effect, where the input had one."),
    ],
    command="ranks",
    example="ranks golub --run run-01",
    route="/api/experiments/{experiment}/ranks",
)
def ranks(
    snapshot: OfExperiment,
    run: Annotated[str | None, options.name("run", "Only this run, even if it is excluded.")] = None,
) -> pd.DataFrame:
    """The stored lists, a row for each feature of each run."""
    rows = [each for each in snapshot.runs if (not each.excluded if run is None else each.name == run)]
    if run is not None and not rows:
        raise unknown("run", run, [each.name for each in snapshot.runs])
    sizes = np.array([each.size for each in rows], np.int64)
    if sizes.sum() > limits.ROWS:
        raise LimitError(
            f"That is {sizes.sum():,} rows; the limit is {limits.ROWS:,}.\n"
            f"Ask for one run with {option('run')}."
        )
    ids = [each.id for each in rows]

    def spread(by_run: Iterable[NDArray[Any] | None]) -> NDArray[np.float64]:
        """Each run's values for its ranked features, then NaN for the others."""
        column = np.full(sizes.sum(), np.nan)
        for start, values in zip(np.cumsum(sizes) - sizes, by_run, strict=True):
            if values is not None:
                column[start : start + len(values)] = values
        return column

    codes = np.concatenate([np.empty(0, np.int32), *snapshot.codes(ids)])
    directions = spread(snapshot.by_place("directions", ids))
    return pd.DataFrame(
        {
            "run": pd.Index([each.name for each in rows], dtype=TEXT).repeat(sizes),
            "feature": pd.Index(snapshot.dictionary, dtype=TEXT).take(codes),
            "rank": spread(np.arange(1, each.depth + 1) for each in rows),
            "score": spread(snapshot.by_place("scores", ids)),
            "direction": np.where(directions == 0, np.nan, directions),
        }
    )
