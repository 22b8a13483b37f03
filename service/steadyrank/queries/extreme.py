"""Luke's extreme score of each feature in a data set."""

from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from steadyrank.errors import InputError, counted, quoted
from steadyrank.measures.extreme.chance import LUKES_FEATURES, least_log_p_class, noise_threshold
from steadyrank.measures.extreme.score import HIGH, LOW, Scores, is_significant, score
from steadyrank.model.dataset import LabelledMatrix
from steadyrank.notes import note
from steadyrank.operations import options
from steadyrank.operations.catalogue import operation
from steadyrank.operations.columns import COUNT, COUNT_OR_MISSING, FLAG, NUMBER, TEXT, Column
from steadyrank.operations.options import DatasetName
from steadyrank.queries.cache.extreme_totals import run_columns, scored_matrix
from steadyrank.queries.cohort import lacks_outcome
from steadyrank.spelling import command
from steadyrank.store.data import datasets
from steadyrank.store.moment import Moment
from steadyrank.store.snapshot import Snapshot

_CLASSES_LISTED = 20
_COLUMNS = [
    Column("feature", TEXT, "The feature."),
    Column("score", COUNT, "The larger of low_count and high_count."),
    Column("end", TEXT, "The end that gives the score: low or high."),
    Column("class", TEXT, "The class at that end."),
    Column("class_share", NUMBER, "The score, as a share of that class's samples with a value."),
    Column("low_count", COUNT, "The samples of one class that lie below all of any other."),
    Column("low_class", TEXT, "Their class."),
    Column("high_count", COUNT, "The samples of one class that lie above all of any other."),
    Column("high_class", TEXT, "Their class."),
    Column("p_value", NUMBER, "The exact chance of such a score under shuffled labels."),
    Column("p_class", NUMBER, "A p-value that is fair to small classes. The table is sorted by it."),
    Column("significant", FLAG, "Whether p_class, times the number of features, is at most alpha."),
    Column("marker_of", TEXT, "The class that gives p_class, where the feature is significant."),
    Column("marker_end", TEXT, "Whether that class lies at the low or the high end."),
    Column("high_in", TEXT, "The class with the high values: of two classes, the other one at a low end."),
    Column("runs", COUNT, "The runs that were scored.", optional=True),
    Column("mean_score", NUMBER, "The mean score, each run on its own training samples.", optional=True),
    Column("min_score", COUNT_OR_MISSING, "The lowest of those scores.", optional=True),
    Column("max_score", COUNT_OR_MISSING, "The highest.", optional=True),
    Column("share_significant", NUMBER, "The share of runs in which it is significant.", optional=True),
]


@operation(
    _COLUMNS,
    command="extreme",
    example="extreme golub --experiment golub",
    route="/api/datasets/{dataset}/extreme",
)
def extreme(
    moment: Moment,
    dataset: DatasetName,
    snapshot: Annotated[
        Snapshot | None,
        options.snapshot("experiment", "Also score each of its runs on that run's training samples."),
    ] = None,
    alpha: Annotated[
        float, options.number("The accepted chance of any falsely significant feature.", 0, 1)
    ] = 0.05,
) -> pd.DataFrame:
    """Luke's extreme score: for each feature, how many samples of one class lie past all the others."""
    version = moment.dataset_version(dataset) if snapshot is None else snapshot.dataset_version(dataset)
    if snapshot is None:
        with moment.store.read() as connection:
            matrix = datasets.load(connection, version)
        return extreme_table(matrix.with_outcome(), dataset, alpha)
    matrix = scored_matrix(snapshot, version)
    _check_classes(matrix, dataset)
    return extreme_table(matrix, dataset, alpha, run_columns(snapshot, version, alpha))


def extreme_table(
    matrix: LabelledMatrix,
    dataset: str,
    alpha: float = 0.05,
    by_run: Mapping[str, NDArray[Any]] | None = None,
) -> pd.DataFrame:
    """The rows of `extreme`, for a data set that has been read."""
    _check_classes(matrix, dataset)
    names, classes, sizes = np.unique(
        np.array(matrix.classes, object), return_inverse=True, return_counts=True
    )
    found = score(matrix.measured, classes)
    table = pd.DataFrame({"feature": matrix.features, **_columns(found, names, alpha), **(by_run or {})})
    _explain(table, names, sizes, alpha)
    order = table[["feature"]].assign(key=found.key, p_value=found.log_p_value.round(8))
    return table.loc[order.sort_values(["key", "p_value", "feature"]).index].reset_index(drop=True)


def _check_classes(matrix: LabelledMatrix, dataset: str) -> None:
    if matrix.outcome.filled is None:
        raise lacks_outcome(dataset)
    if len(levels := matrix.outcome.classes("The extreme score").levels) < 2:
        raise InputError(
            f"Every sample of {quoted([dataset])} is of the class {quoted(levels)}, and the score compares "
            f"classes.\nAdd samples of another with {command('dataset append')}."
        )


def _columns(found: Scores, names: NDArray[np.object_], alpha: float) -> dict[str, NDArray[Any]]:
    rows = np.arange(len(found.counts))
    labels = np.append(names, np.array([None]))[found.classes]
    significant = is_significant(found.log_p_class, len(rows), alpha)
    end, nothing = found.end, np.array([None])
    marked, is_high = found.classes[rows, found.rarer_end], found.rarer_end == HIGH
    other = names[1 - marked.clip(0)] if len(names) == 2 else nothing
    return {
        "score": found.score,
        "end": np.array(["low", "high", None])[np.where(found.score > 0, end, -1)],
        "class": labels[rows, end],
        "class_share": found.shares[rows, end],
        "low_count": found.counts[:, LOW],
        "low_class": labels[:, LOW],
        "high_count": found.counts[:, HIGH],
        "high_class": labels[:, HIGH],
        "p_value": np.exp(found.log_p_value),
        "p_class": np.exp(found.log_p_class),
        "significant": significant,
        "marker_of": np.where(significant, names[marked], nothing),
        "marker_end": np.where(significant, np.where(is_high, "high", "low"), nothing),
        "high_in": np.where(significant, np.where(is_high, names[marked], other), nothing),
    }


def _explain(table: pd.DataFrame, names: NDArray[np.object_], sizes: NDArray[np.int64], alpha: float) -> None:
    listed = [f"{name} ({size:,})" for name, size in zip(names, sizes, strict=True)]
    more = f" and {len(listed) - _CLASSES_LISTED:,} more" * (len(listed) > _CLASSES_LISTED)
    note(
        f"Classes: {', '.join(listed[:_CLASSES_LISTED])}{more}. Noise reaches a score of about "
        f"{noise_threshold(sizes, len(table)):,} among {counted(len(table), 'feature')} "
        f"(Luke's threshold, among {LUKES_FEATURES:,}, is {noise_threshold(sizes):,}). "
        f"Significant at alpha = {alpha:g}: {table['significant'].sum():,}."
    )
    if len(hopeless := names[~is_significant(least_log_p_class(sizes), len(table), alpha)]):
        note(f"With so few samples, even a perfect marker of {quoted(hopeless)} would not be significant.")
    if (table["p_class"] == 0).any() or (table["p_value"] == 0).any():
        note(
            "A p-value of 0 stands for one below 1e-323. The rows are still in the order of the true values."
        )
