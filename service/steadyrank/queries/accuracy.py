"""Test errors: their average at each k, and the samples that keep being misclassified."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Annotated

import numpy as np
import pandas as pd

from steadyrank import limits
from steadyrank.errors import InputError, counted, quoted
from steadyrank.measures.average_error import average_error
from steadyrank.model.ranking import Annotation
from steadyrank.notes import note
from steadyrank.operations import options
from steadyrank.operations.catalogue import operation
from steadyrank.operations.columns import COUNT, FLAG_OR_MISSING, NUMBER, TEXT, Column
from steadyrank.operations.options import OfExperiment
from steadyrank.queries.lists import DEFAULT_K
from steadyrank.queries.stability import CANBERRA_NORM, K, stability
from steadyrank.store import datasets
from steadyrank.store.snapshot import Snapshot

RecordedKs = Annotated[
    int | Sequence[int] | None, options.k_values("Only these k. By default all that are recorded.")
]


@operation(
    [
        K,
        Column("runs", COUNT, "The runs that have a test error at this k."),
        Column(
            "error", NUMBER, "The average test error of a classifier that uses each run's top k features."
        ),
        Column(
            "ci_low", NUMBER, "The low end of its 95% interval, which allows for the runs sharing samples."
        ),
        Column("ci_high", NUMBER, "Its high end."),
        CANBERRA_NORM,
    ],
    command="accuracy",
    example="accuracy golub-svm",
    route="/api/experiments/{experiment}/accuracy",
)
def accuracy(snapshot: OfExperiment, k: RecordedKs = None) -> pd.DataFrame:
    """The test error beside the stability, for each k. A good signature is low in both."""
    cohort = set(held_samples(snapshot))
    by_k = defaultdict(list)
    for annotation in snapshot.annotations():
        sizes = _sizes(annotation, cohort)
        for length, error in (annotation.errors or {}).items():
            by_k[length].append((error, *sizes))
    if not by_k:
        note(f"No run of {quoted([snapshot.name])} has test errors. {_how_to_measure(snapshot.name)}")
        return pd.DataFrame()
    ks = chosen(k, sorted(by_k), "test errors")
    rows = []
    for length in ks:
        errors, trained, tested = np.array(by_k[length]).T
        rows.append((length, len(errors), *average_error(errors, trained.mean(), tested.mean())))
    table = pd.DataFrame(rows, columns=["k", "runs", "error", "ci_low", "ci_high"])
    if (table["ci_low"].isna() & (table["runs"] > 1)).any():
        note(
            "The interval needs the number of samples on each side. Record every run's training samples "
            "(steadyrank annotate --samples), and link the data set (steadyrank configure --dataset)."
        )
    if snapshot.recipe and snapshot.recipe.get("drop_samples"):
        note("Samples were dropped. If they were chosen for being misclassified, this error is optimistic.")
    curve = stability(snapshot, k=ks if len(ks) <= options.MOST_KS else "all")
    return table.merge(curve[["k", "canberra_norm"]], how="left")


@operation(
    [
        Column("sample", TEXT, "A sample."),
        Column("class", TEXT, "Its class."),
        Column("tested", COUNT, "The runs that held it out."),
        Column("error_rate", NUMBER, "The share of those that misclassified it."),
        Column("outlier", FLAG_OR_MISSING, "Whether that is over a half."),
    ],
    command="samples",
    example="samples golub-svm --k 50",
    route="/api/experiments/{experiment}/samples",
)
def samples(
    snapshot: OfExperiment,
    k: Annotated[
        int | None,
        options.integer(
            "The classifier's features. By default 50, or fewer for short runs.", 1, limits.FEATURES
        ),
    ] = None,
) -> pd.DataFrame:
    """How often each sample is misclassified when it is held out, worst first."""
    annotations = [each for each in snapshot.annotations() if each.missed]
    if not annotations:
        note(f"No run of {quoted([snapshot.name])} records its misclassified samples. {_HOW_TO_ASSESS}")
        return pd.DataFrame()
    recorded = sorted({length for each in annotations for length in each.missed or ()})
    shortest = min(DEFAULT_K, *(max(each.missed or ()) for each in annotations))
    default = max((length for length in recorded if length <= shortest), default=recorded[0])
    (k,) = chosen([k or default], recorded, "misclassified samples")
    tested, missed = Counter[str](), Counter[str]()
    reaching = [each for each in annotations if k in (each.missed or ())]
    for each in reaching:
        tested.update(each.tested)
        missed.update((each.missed or {})[k])
    note(f"k = {k:,}, in {len(reaching):,} of {counted(len(snapshot), 'run')}.")

    classes = held_samples(snapshot)
    table = pd.DataFrame(
        {"sample": sorted({*tested, *(name for each in reaching for name in each.samples or ())})}
    )
    table["class"], table["tested"] = table["sample"].map(classes), table["sample"].map(tested)
    table["error_rate"] = table["sample"].map(missed) / table["tested"]
    table["outlier"] = (table["error_rate"] > 0.5).astype("boolean").mask(table["tested"] == 0)
    table = table.sort_values("error_rate", ascending=False, kind="stable")
    if outliers := table.loc[table["error_rate"] > 0.5, "sample"].tolist():
        note(
            f"Misclassified in most of their tests: {quoted(outliers)}. Check their labels and quality. "
            "`resample --drop-samples` shows the lists without them, but its test error is then optimistic."
        )
    return table


def held_samples(snapshot: Snapshot) -> dict[str, str]:
    """The samples that the experiment's runs draw from, with their classes; none if that is not known."""
    if snapshot.dataset is None:
        return {}
    with snapshot.store.read() as connection:
        classes = datasets.classes(connection, snapshot.dataset)
    among = (snapshot.recipe or {}).get("samples", classes)
    return {sample: classes[sample] for sample in among if sample in classes}


def chosen(k: int | Sequence[int] | None, recorded: list[int], what: str) -> list[int]:
    """The k that were asked for, or all that are recorded."""
    ks = recorded if k is None else np.atleast_1d(k).tolist()
    if lacking := sorted(set(ks).difference(recorded)):
        closest = sorted(sorted(recorded, key=lambda each: abs(each - lacking[0]))[:2])
        raise InputError(
            f"No {what} are recorded at k = {lacking[0]:,}. Closest: {' and '.join(map(str, closest))}."
        )
    return ks


_HOW_TO_ASSESS = "`steadyrank assess` finds them, from the runs' training samples and the data set."


def _how_to_measure(experiment: str) -> str:
    return f"{_HOW_TO_ASSESS} To attach your own: steadyrank annotate {shlex.quote(experiment)} --errors FILE"


def _sizes(annotation: Annotation, cohort: set[str]) -> tuple[float, float]:
    """The distinct samples that a run trained on, and those that it was tested on; NaN if not known."""
    trained = set(annotation.samples or ())
    tested = set(annotation.tested or ()) or (cohort - trained if trained <= cohort else set())
    return (len(trained), len(tested)) if trained and tested else (np.nan, np.nan)
