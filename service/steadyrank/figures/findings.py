"""What the result tables say, as answers to a lab's questions."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from steadyrank.errors import counted
from steadyrank.figures.results import PRECISION, Results, Row
from steadyrank.figures.wording import estimate, listed, percent
from steadyrank.queries.stability import are_signatures

_OFTEN = 0.8
_PRACTICAL_LENGTHS = (5, 200)
_LEVEL = 0.05
_SUSPECT_IF_IDENTICAL = 20


@dataclass(frozen=True)
class Finding:
    question: str
    answer: str


def findings(results: Results) -> list[Finding]:
    """The answers that this experiment's results allow."""
    if (runs := len(results.snapshot)) < 2:
        answer = f"Stability takes at least two runs, and there {'is one' if runs else 'are none'} so far."
        return [Finding("How stable is it?", answer)]
    answers = {question: " ".join(answer(results)) for question, answer in _QUESTIONS.items()}
    return [Finding(question, answer) for question, answer in answers.items() if answer]


def comparison_findings(results: Sequence[Results], compare: pd.DataFrame) -> list[Finding]:
    """Each experiment against the first. `compare` has a row for each, at one k."""
    (reference, first), *others = zip(results, compare.to_dict("records"), strict=True)
    return [
        Finding(
            f"{each.name} or {reference.name}?",
            " ".join([*_whole_against(each, reference), *_against(row, first)]),
        )
        for each, row in others
    ]


def _whole_against(results: Results, reference: Results) -> Iterator[str]:
    """The k that all signatures reach can be as low as 1, so a verdict there must not stand alone."""
    if not (results.signatures or reference.signatures):
        return
    if not (results.signatures and reference.signatures):
        yield "One of them gives signatures, so only the first places of the lists can be compared."
        return
    both = [each.agreement.set_index("measure").to_dict("index") for each in (results, reference)]
    for measure, words in (("nogueira", "Nogueira's stability"), ("jaccard", "the mean Jaccard index")):
        ours, theirs = (each[measure] for each in both)
        if pd.notna(ours["value"]) and pd.notna(theirs["value"]):
            one, other = (estimate(row["value"], row["ci_low"], row["ci_high"]) for row in (ours, theirs))
            yield (
                f"Over their whole lists, {words} is {one} for {results.name} and {other} for "
                f"{reference.name}; higher is more stable."
            )
            return


def _against(row: Row, first: Row) -> Iterator[str]:
    name, reference, at = row["experiment"], first["experiment"], f"At k = {row['k']:,}"
    if pd.isna(row["difference"]):
        yield (
            f"{at} they cannot be compared: each needs a known universe, and two runs that rank so many "
            "features."
        )
        return
    if pd.isna(row["difference_low"]):
        yield f"{at} there are too few runs to tell which is more stable."
    elif row["difference_low"] <= 0 <= row["difference_high"]:
        yield f"{at}, neither is clearly more stable."
    else:
        yield f"{at}, {name if row['difference'] < 0 else reference} is more stable."
    difference = estimate(row["difference"], row["difference_low"], row["difference_high"])
    yield (
        f"The normalised Canberra distance is {row['canberra_norm']:.2f} for {name} and "
        f"{first['canberra_norm']:.2f} for {reference}, a difference of {difference}."
    )
    if pd.notna(row["between"]):
        yield (
            f"A run of one is at {row['between']:.2f} from a run of the other: the nearer that is to their "
            "own values, the more they find the same features."
        )


def _stability(results: Results) -> Iterator[str]:
    measures = results.agreement.set_index("measure").dropna(subset="value").to_dict("index")
    if results.signatures:
        depths = results.snapshot.depths
        yield (
            f"The {len(depths):,} runs select from {depths.min():,} to {depths.max():,} features "
            f"(median {np.median(depths):g}), so their lists are compared whole."
        )
        for name, words, scale in (
            ("nogueira", "Nogueira's stability", "1 means identical lists and 0 random ones"),
            ("jaccard", "The mean Jaccard index", "1 means identical lists and 0 no shared feature"),
        ):
            if row := measures.get(name):
                yield f"{words} is {estimate(row['value'], row['ci_low'], row['ci_high'])}, where {scale}."
    elif (row := results.stability_at_k())["runs"] > 1:
        yield (
            f"Two runs share {measures['dice']['value'] * results.k:,.1f} of their top {results.k:,} on "
            "average."
        )
        if pd.notna(row["canberra_norm"]):
            yield (
                f"Over {row['runs']:,} runs, the normalised Canberra distance of those lists is "
                f"{estimate(row['canberra_norm'], row['ci_low'], row['ci_high'])}, where 0 means identical "
                "lists and 1 random ones."
            )
        if row["canberra"] == 0 and results.k >= _SUSPECT_IF_IDENTICAL:
            yield "The lists are identical, so check that the runs had different samples or seeds."
        if row["tied_share"] > 0.05:
            yield f"A draw among tied scores decided {percent(row['tied_share'])} of those places."
    else:
        yield (
            f"Fewer than two runs rank {counted(results.k, 'feature')}, so there is nothing to compare at "
            "that k."
        )
    if results.snapshot.universe is None:
        yield (
            "There is no comparison with random lists, since the number of candidate features is unknown; "
            "“steadyrank configure --universe” declares it."
        )


def _baseline(results: Results) -> Iterator[str]:
    row = results.nearest(results.baseline, "p_value")
    if not row:
        yield (
            "Not tested. Resamples overlap, so even noise ranks more alike than random lists do. The fair "
            "baseline is the same procedure on shuffled labels"
            + (
                ", which “steadyrank shuffle” runs."
                if "scheme" in (results.snapshot.recipe or ())
                else "; compare with such an experiment."
            )
        )
        return
    if row["p_value"] <= _LEVEL:
        yield "Yes."
    elif row["canberra_norm"] < row["null_low"]:
        yield "It is steadier than every shuffle, but they are too few to be sure."
    else:
        yield "Not clearly."
    yield (
        f"With shuffled labels, the same procedure gives {row['null_median']:.2f} at k = {row['k']:,} "
        f"(from {row['null_low']:.2f} to {row['null_high']:.2f}), against {row['canberra_norm']:.2f} with "
        f"the true ones (p = {row['p_value']:.2g})."
    )


def _features(results: Results) -> Iterator[str]:
    table = results.consensus
    if table.empty:
        return
    held = "selected in" if results.signatures else f"in the top {results.k:,} of"
    always, often = int((table["frequency"] == 1).sum()), table[table["frequency"] >= _OFTEN]
    if often.empty:
        top = table.iloc[0]
        yield f"No feature is {held} {_OFTEN:.0%} of the runs."
        yield f"The most frequent is {top['feature']}, at {percent(top['frequency'])}."
        return
    runs = "every run" if always == len(often) else f"at least {_OFTEN:.0%} of the runs"
    yield f"{counted(len(often), 'feature is', 'features are')} {held} {runs}: {listed(often['feature'])}."
    if 0 < always < len(often):
        yield "The first is in every run." if always == 1 else f"The first {always:,} are in every run."


def _cut(results: Results) -> Iterator[str]:
    table = results.stability.dropna(subset="ci_high")
    table = table[table["k"].between(*_PRACTICAL_LENGTHS) & (table["runs"] == table["runs"].max())]
    # Towards k = p every list holds the same features, which is no reason to cut there.
    table = table[table["k"] <= (results.snapshot.universe or 0) / 2]
    if results.signatures or len(table) < 3:
        return
    best = min(table.to_dict("records"), key=lambda row: row["canberra_norm"])
    span = f"From k = {table['k'].min():,} to {table['k'].max():,}"
    if table["canberra_norm"].max() <= best["ci_high"] or best["ci_high"] >= 1:
        yield f"{span}, no list length is clearly more stable than the rest."
    elif best["k"] == table["k"].max():
        yield (
            f"{span}, the longest lists are the most stable ({best['canberra_norm']:.2f}), so stability "
            "suggests no cut."
        )
    else:
        yield f"{span}, the lists are most stable at k = {best['k']:,} ({best['canberra_norm']:.2f})."


def _enough(results: Results) -> Iterator[str]:
    if results.signatures or results.convergence.empty:
        return
    last = results.convergence.to_dict("records")[-1]
    if pd.isna(last["runs_needed"]) or last["canberra_norm"] == 0:
        return
    yield (
        f"With {last['runs']:,} runs the distance is known to ±{last['ci_high'] - last['canberra_norm']:.3f}."
    )
    if last["runs_needed"] > last["runs"]:
        yield f"Narrowing that to ±{PRECISION} would take about {int(last['runs_needed']):,} runs."
    else:
        yield f"That is within ±{PRECISION}, so more runs would change little."


def _odd(results: Results) -> Iterator[str]:
    if results.signatures:
        return
    depths, judged = results.snapshot.depths, results.outliers.dropna(subset="outlier")
    odd, short = judged[judged["outlier"].astype(bool)], depths < np.median(depths) / 2
    if short.any() and not are_signatures(results.snapshot):
        names = np.array(results.snapshot.run_names)[short]
        yield (
            f"{listed(names)} {'ranks' if len(names) == 1 else 'rank'} far fewer features than the rest: "
            f"down to {depths.min():,}, where {np.median(depths):,.0f} is typical."
        )
    elif len(judged) and odd.empty:
        yield "No run stands apart from the rest."
    if len(odd):
        yield (
            f"{listed(odd['run'])} {'stands' if len(odd) == 1 else 'stand'} apart, at a mean distance of "
            f"{odd['mean_distance'].mean():.2f} from the other runs, where "
            f"{judged['mean_distance'].median():.2f} is typical. “steadyrank exclude” takes a faulty run out "
            "of every result."
        )


def _modules(results: Results) -> Iterator[str]:
    if results.modules is None:
        return
    plain, row = results.stability_at_k(), results.stability_at_k(results.modules)
    if pd.notna(row["canberra_norm"]):
        yield (
            f"When swaps within the modules “{results.modules}” are ignored, the distance at k = "
            f"{results.k:,} is {estimate(row['canberra_norm'], row['ci_low'], row['ci_high'])}, against "
            f"{plain['canberra_norm']:.2f} when they count."
        )


def _accuracy(results: Results) -> Iterator[str]:
    if row := results.nearest(results.accuracy, "error"):
        error = estimate(row["error"], row["ci_low"], row["ci_high"], "%")
        yield (
            f"With the top {counted(row['k'], 'feature')}, the average error on held-out samples is {error}."
        )
        comparable = results.accuracy[results.accuracy["runs"] >= row["runs"]]
        best = min(comparable.to_dict("records"), key=lambda each: each["error"])
        if f"{best['error']:.1%}" != f"{row['error']:.1%}":
            yield (
                f"The lowest is {best['error']:.1%} at k = {best['k']:,}, which is optimistic as the best of "
                "several."
            )


_QUESTIONS: dict[str, Callable[[Results], Iterator[str]]] = {
    "How stable is it?": _stability,
    "Steadier than noise?": _baseline,
    "Which features recur?": _features,
    "Where to cut the list?": _cut,
    "Enough runs?": _enough,
    "Is a run odd?": _odd,
    "Do modules matter?": _modules,
    "Does it predict?": _accuracy,
}
