"""Set and rank measures of agreement, for lists of any lengths."""

from collections.abc import Sequence
from dataclasses import astuple, replace
from functools import partial
from typing import Annotated, Literal, cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from steadyrank import notes
from steadyrank.errors import LimitError, UsageError, counted, quoted
from steadyrank.measures.agreement import estimates as measures
from steadyrank.measures.agreement.adjusted import LONGEST_LIST
from steadyrank.measures.agreement.estimates import ADJUSTED, EVERY_MEASURE, MEASURES, Estimate
from steadyrank.model.dataset import DatasetVersion
from steadyrank.operations import options
from steadyrank.operations.catalogue import operation
from steadyrank.operations.columns import COUNT, COUNT_OR_MISSING, NUMBER, TEXT, Column
from steadyrank.operations.options import OfExperiment
from steadyrank.queries.feature_similarity import candidates_of, check_fit
from steadyrank.queries.lists import lists_of, single_k
from steadyrank.queries.stability import are_signatures
from steadyrank.queries.universe import universe_of
from steadyrank.spelling import Blank, option
from steadyrank.store.snapshot import Snapshot

_K = options.or_all(
    options.k_values(
        "The lengths of the top lists, or all for each list whole. By default all for short lists of "
        "different lengths; otherwise 50, or the depth that all but a few short runs reach."
    )
)
_ONE_MEASURE = options.choice(f"Only these, parted by commas: {', '.join(EVERY_MEASURE)}.", EVERY_MEASURE)
_MEASURES = options.series(replace(_ONE_MEASURE, metavar="NAME"), len(EVERY_MEASURE))
_SIMILARITY = replace(
    options.title("data set", "Add seven measures in which features that correlate in this data set match."),
    metavar="DATASET",
)
_THRESHOLD = options.number("The least size of correlation at which features are similar.", 0, 1, ends=True)
_USUAL_THRESHOLD = 0.9


def _plain(snapshot: Snapshot, k: int | None, names: list[str]) -> NDArray[np.float64]:
    """A row for each measure: its value, the ends of its interval, and its pairs."""
    lists = lists_of(snapshot, k).select(snapshot.depths >= (k or 0))
    found = measures.agreement(lists, snapshot.universe, names)
    return np.array([astuple(found[name]) for name in names])


def _adjusted(
    snapshot: Snapshot, k: int | None, names: list[str], version: DatasetVersion, threshold: float
) -> NDArray[np.float64]:
    """The same rows as `_plain` gives, for the measures that allow for similar features."""
    candidates = candidates_of(snapshot, version, threshold)
    lists = candidates.numbered(lists_of(snapshot, k).select(snapshot.depths >= (k or 0)))
    possible = [name for name in names if candidates.are_universe or not ADJUSTED[name].needs_universe]
    found = measures.adjusted_agreement(lists, candidates.similarity, possible)
    return np.array([astuple(found.get(name, Estimate())) for name in names])


@operation(
    [
        Column("measure", TEXT, "Higher is more stable, except for the two canberra distances."),
        Column("k", COUNT_OR_MISSING, "The length of the top lists; missing where each list is taken whole."),
        Column("value", NUMBER, "Missing where it is 0/0, or needs a universe that is unknown."),
        Column("ci_low", NUMBER, "The low end of its 95% interval."),
        Column("ci_high", NUMBER, "Its high end."),
        Column("pairs", COUNT, "The pairs of runs for which the measure is defined."),
    ],
    command="agreement",
    example="agreement golub --k 20 --measure jaccard,nogueira",
    route="/api/experiments/{experiment}/agreement",
)
def agreement(
    snapshot: OfExperiment,
    k: Annotated[int | Sequence[int] | Literal["all"] | None, _K] = None,
    measure: Annotated[str | Sequence[str] | None, _MEASURES] = None,
    similarity: Annotated[str | None, _SIMILARITY] = None,
    threshold: Annotated[float, _THRESHOLD] = _USUAL_THRESHOLD,
) -> pd.DataFrame:
    """How far the runs' lists overlap, by 16 measures or more. It suits signatures of different lengths."""
    wanted = measure or (MEASURES if similarity is None else MEASURES | ADJUSTED)
    plain = [name for name in EVERY_MEASURE if name in wanted and name not in ADJUSTED]
    adjusted = [name for name in ADJUSTED if name in wanted]
    if similarity is None and (adjusted or threshold != _USUAL_THRESHOLD):
        raise UsageError(
            f"{quoted(adjusted) or option('threshold')} goes with a data set that tells which features are "
            f"similar. Give {option('similarity', Blank('DATASET'))}."
        )
    ks: list[int | None]
    if k == "all" or (k is None and are_signatures(snapshot)):
        ks = [None]
        if len(snapshot):
            notes.note(
                f"Each list is taken whole: {snapshot.depths.min():,} to {snapshot.depths.max():,} features."
            )
    else:
        ks = [single_k(snapshot, each) for each in cast("list[int | None]", k or [None])]
    if any(EVERY_MEASURE[name].needs_universe for name in plain):
        universe_of(snapshot)
    kinds = [partial(_plain, names=plain)] if plain else []
    if similarity is not None:
        version = snapshot.dataset_version(similarity)
        if adjusted:
            _check_length(int(min(ks[-1] or np.inf, snapshot.depths.max(initial=0))))
            check_fit(snapshot, version, threshold)
            kinds.append(partial(_adjusted, names=adjusted, version=version, threshold=threshold))

    # The longest lists come first, so that one reading serves every k.
    steps = notes.progress(reversed(ks), "Agreement at each k", len(ks))
    by_k = [[estimates(snapshot, each) for estimates in kinds] for each in steps]
    estimates, names = np.concatenate([part for parts in by_k[::-1] for part in parts]), plain + adjusted
    table = pd.DataFrame(estimates, columns=["value", "ci_low", "ci_high", "pairs"])
    table = table.assign(measure=names * len(ks), k=pd.array(ks, dtype="Int64").repeat(len(names)))
    _explain(snapshot, table)
    return table


def _check_length(longest: int) -> None:
    if longest > LONGEST_LIST:
        raise LimitError(
            f"The measures that allow for similar features take lists of at most {LONGEST_LIST:,} features, "
            f"not {longest:,}.\nGive a shorter length, such as {option('k', 100)}."
        )


def _explain(snapshot: Snapshot, table: pd.DataFrame) -> None:
    if len(snapshot) < 2:
        notes.note(
            f"{quoted([snapshot.name])} has {counted(len(snapshot), 'run')}; agreement takes at least two."
        )
        return
    given = table.dropna(subset="value")
    if given["k"].isna().any() and (empty := int(np.count_nonzero(snapshot.depths == 0))):
        notes.note(
            f"{counted(empty, 'run')} selected nothing. A measure leaves out the pairs for which it is 0/0; "
            "the column pairs counts the rest."
        )
    if given["ci_low"].isna().any():
        notes.note("An interval is missing where the runs are too few, or too alike, to show a spread.")
