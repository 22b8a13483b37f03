"""Which features to report, and how many of them are false."""

from dataclasses import replace
from typing import Annotated

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from steadyrank import limits
from steadyrank.analysis.selection import BY
from steadyrank.errors import UsageError, counted
from steadyrank.measures.depths import are_signature_depths, common_depth
from steadyrank.measures.overlap import extraction_counts
from steadyrank.model.recipe import what_is_ranked
from steadyrank.notes import Headline, note
from steadyrank.operations import options
from steadyrank.operations.catalogue import operation
from steadyrank.operations.columns import COUNT, FLAG, NUMBER, TEXT, Column
from steadyrank.operations.options import OfExperiment
from steadyrank.queries import effects
from steadyrank.queries.caveats import note_caveats
from steadyrank.queries.directions import HIGHER_IN, with_higher_in
from steadyrank.queries.evidence import DEFAULT_FDR, Evidence, evidence
from steadyrank.queries.lists import DEFAULT_K, lists_of
from steadyrank.queries.stabsel import ASSUMPTIONS, DEFAULT_CUTOFF, stable_features
from steadyrank.queries.universe import normalised, universe_of
from steadyrank.spelling import option
from steadyrank.store.experiment import stored_test

Fdr = Annotated[float, options.number("The share of false features to allow.", 0, 1)]

COLUMNS = [
    Column("rank", COUNT, "The place in the list."),
    Column("feature", TEXT, "The feature."),
    Column("selected", FLAG, "Whether to report it."),
    Column(
        "q_value", NUMBER, "The lowest false discovery rate at which it is selected. Missing for stabsel."
    ),
    Column(
        "expected_false",
        NUMBER,
        "The false features to expect down to this row. For stabsel, a bound on all.",
    ),
    Column("mean_rank", NUMBER, "Its mean rank over the runs. No rank counts as one past the universe."),
    Column(
        "frequency",
        NUMBER,
        "The share of runs that have it in a top list as long as the selection or, if that is empty, as the "
        "default k of `consensus`. For stabsel, as long as k.",
    ),
    Column("share_up", NUMBER, "The share of the runs that rank it in which its effect is positive."),
    replace(HIGHER_IN, help="Where it is higher, by the sign of its effect, if the outcome is known."),
    *effects.COLUMNS,
]


@operation(
    COLUMNS,
    route="/api/experiments/{experiment}/select",
    command="select",
    example="select golub-svm --fdr 0.1",
)
def select(
    snapshot: OfExperiment,
    fdr: Annotated[
        float | None, options.number(f"The share of false features to allow. By default {DEFAULT_FDR}.", 0, 1)
    ] = None,
    k: Annotated[
        int | None,
        options.integer(
            "Show the first so many features, selected or not. For stabsel, the length of the top lists.",
            1,
            limits.FEATURES,
        ),
    ] = None,
    all: Annotated[bool, options.flag("Show every feature, selected or not.")] = False,
    by: Annotated[
        str | None,
        options.choice(
            "What to set against the shuffles: the test on all samples, or the runs' mean rank or mean "
            "statistic. By default the test, where the ranker has one.",
            BY,
        ),
    ] = None,
    method: Annotated[
        str,
        options.choice(
            "A false discovery rate from shuffles, or stability selection's bound.", ["shuffles", "stabsel"]
        ),
    ] = "shuffles",
    cutoff: Annotated[
        float | None,
        options.number(
            f"For stabsel: the share of runs to ask for. By default {DEFAULT_CUTOFF}.", 0.5, 1, ends=True
        ),
    ] = None,
    assumption: Annotated[
        str | None, options.choice("For stabsel: what the bound may assume. By default none.", ASSUMPTIONS)
    ] = None,
) -> pd.DataFrame:
    """The features to report, best first, with a false discovery rate."""
    if method == "stabsel":
        if by is not None or fdr is not None:
            raise UsageError(
                f"{option('fdr')} and {option('by')} do not go with {option('method', method)}, which bounds "
                "the number of false features and gives no false discovery rate."
            )
        if k is None:
            raise UsageError(f"{option('method', method)} needs {option('k')}, the length of the top lists.")
        table = stable_features(snapshot, k, cutoff or DEFAULT_CUTOFF, assumption or "none")
        table = table if all else table[table["selected"]]
    else:
        if cutoff is not None or assumption is not None:
            raise UsageError(
                f"{option('cutoff')} and {option('assumption')} go with {option('method', 'stabsel')}."
            )
        if all and k is not None:
            raise UsageError(f"Give {option('k')} or {option('all')}, not both.")
        found = evidence(snapshot, by, fdr := fdr or DEFAULT_FDR)
        table = _table(found, fdr, limits.FEATURES if all else k or found.selected(fdr))
        universe_of(snapshot)
        note(Headline(_verdict(found, fdr)))
        note_caveats(found)
    if are_signature_depths(snapshot.depths):
        note(
            "The runs are short signatures, which keep few of any features that say the same. "
            "That a feature is not selected is no evidence against it."
        )
    measured = effects.effects_of(snapshot)
    if measured is None or np.all(measured.places(snapshot.dictionary) < 0):
        return with_higher_in(table, snapshot)
    if (test := stored_test.load(snapshot)) and test.leading_edges:
        note(f"nes is {measured.meaning.unit}.")
        return effects.with_enrichment(table, test)
    if len(table):
        note(f"The effect is {measured.meaning.unit}.")
    for remark in effects.remarks(measured.meaning):
        note(remark)
    return effects.with_effects(table, measured)


def best_first(found: Evidence, length: int) -> NDArray[np.intp]:
    """The codes of the first so many ranked features. Equal scores go by mean rank, then by name."""
    scores, codes = found.scores, found.candidates
    if length < len(codes):
        codes = codes[scores[codes] <= np.partition(scores[codes], length)[length]]
    names = np.array([found.snapshot.dictionary[code] for code in codes.tolist()], dtype=object)
    codes = codes[np.argsort(names)]
    return codes[np.lexsort([found.mean_ranks[codes], scores[codes]])][:length]


def _table(found: Evidence, fdr: float, length: int) -> pd.DataFrame:
    snapshot, arrays, codes = found.snapshot, found.arrays, best_first(found, length)
    names = [snapshot.dictionary[code] for code in codes.tolist()]
    if length > len(codes):
        names += sorted(set(snapshot.features).difference(names))[: length - len(codes)]
    if not names:
        return pd.DataFrame({"share_up": []})
    top = found.selected(fdr) or common_depth(snapshot.depths, DEFAULT_K)
    votes = extraction_counts(lists_of(snapshot, top), top)
    known = {
        "q_value": found.q_values[codes],
        "expected_false": found.expected_false(codes),
        "mean_rank": found.mean_ranks[codes],
        "share_up": normalised(arrays["up"][codes], arrays["signed"][codes]),
    }
    rest = {
        "q_value": 1.0,
        "expected_false": np.inf,
        "mean_rank": (snapshot.universe or 0) + 1.0,
        "share_up": np.nan,
    }
    columns = {name: np.append(known[name], np.full(len(names) - len(codes), rest[name])) for name in rest}
    ranks = np.arange(1, len(names) + 1)
    every = codes if len(codes) == len(names) else pd.Index(snapshot.dictionary).get_indexer(pd.Index(names))
    return pd.DataFrame(
        {
            **columns,
            "rank": ranks,
            "feature": pd.array(names, dtype=TEXT),
            "selected": columns["q_value"] <= fdr,
            "expected_false": np.minimum(ranks, columns["expected_false"]),
            "frequency": np.append(votes, 0)[every] / len(snapshot),
        }
    )


def _verdict(found: Evidence, fdr: float) -> str:
    against = f" against {counted(found.shuffles, 'shuffle')}" * bool(found.shuffles)
    how = (
        "the test on all samples"
        if found.by == "test"
        else f"{found.by}; {counted(len(found.snapshot), 'run')}"
    )
    basis = f"at a false discovery rate of {fdr:g} (by {how}{against})"
    noun = what_is_ranked(found.snapshot.recipe)
    if not (number := found.selected(fdr)):
        return f"No {noun} is selected {basis}. The lowest q_value is {found.q_values.min():.2g}."
    false = min(number, found.expected_false(best_first(found, number))[-1])
    said = (
        f"{counted(number, f'{noun} is', f'{noun}s are')} selected {basis}. Expect about {false:,.1f} to be "
        "false."
    )
    low, high = found.length_range(fdr) or (number, number)
    return said + f" Other shuffles would select from {low:,} to {high:,}." * (low < high)
