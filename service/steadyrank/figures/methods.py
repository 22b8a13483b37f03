"""A methods paragraph for a paper: what was done, with which settings, and whom to cite."""

import platform
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from steadyrank.errors import counted
from steadyrank.figures.results import Results, common_k
from steadyrank.figures.wording import listed
from steadyrank.measures.agreement.ranks import PERSISTENCE
from steadyrank.version import VERSION

_BOOKKEEPING = ("id", "data", "sets_content", "kept")
_REFERENCES = {
    "Bommert and Lang, 2021": "Bommert A, Lang M (2021). stabm: stability measures for feature selection. "
    "Journal of Open Source Software 6(59), 3010. doi:10.21105/joss.03010",
    "Jurman et al., 2008": "Jurman G, Merler S, Barla A, Paoli S, Galea A, Furlanello C (2008). Algebraic "
    "stability indicators for ranked lists in molecular profiling. Bioinformatics 24(2), 258–264. "
    "doi:10.1093/bioinformatics/btm550",
    "Jurman et al., 2012": "Jurman G, Riccadonna S, Visintainer R, Furlanello C (2012). Algebraic comparison "
    "of partial lists in bioinformatics. PLoS ONE 7(5), e36540. doi:10.1371/journal.pone.0036540",
    "Luke, 2007": "Luke BT (2007). Analysis Method: extreme.",
    "Nadeau and Bengio, 2003": "Nadeau C, Bengio Y (2003). Inference for the generalization error. "
    "Machine Learning 52(3), 239–281. doi:10.1023/A:1024068626366",
    "Webber et al., 2010": "Webber W, Moffat A, Zobel J (2010). A similarity measure for indefinite "
    "rankings. "
    "ACM Transactions on Information Systems 28(4), 20. doi:10.1145/1852102.1852106",
}


def methods(results: Sequence[Results], extreme: bool) -> tuple[str, list[str]]:
    """The paragraph, and the references that it cites. `extreme` is whether that score is reported."""
    sentences = [
        f"The stability of ranked feature lists was assessed with steadyrank {VERSION} "
        f"(Python {platform.python_version()}, NumPy {np.__version__}).",
        *(sentence for each in results for sentence in _experiment(each)),
        *_measures(results),
    ]
    if extreme:
        sentences.append(
            "Features were also given the extreme score (Luke, 2007), with steadyrank's exact p-value for "
            "each class and a Bonferroni level of 0.05."
        )
    paragraph = " ".join(sentences)
    return paragraph, [reference for cited, reference in _REFERENCES.items() if cited in paragraph]


def _experiment(results: Results) -> Iterator[str]:
    snapshot, runs = results.snapshot, results.runs
    rules = runs["ranked_by"][~runs["excluded"]].unique()
    among = f" among {snapshot.universe:,} features" if snapshot.universe else ""
    ranked = f", ranked{among} by {listed(rules)}" if len(rules) else ""
    excluded = f", after {runs['excluded'].sum():,} had been excluded" if runs["excluded"].any() else ""
    yield f"The experiment “{snapshot.name}” had {counted(len(snapshot), 'run')}{excluded}{ranked}."
    if snapshot.recipe:
        yield (
            f"Its runs were made by steadyrank with these settings: {', '.join(_settings(snapshot.recipe))}."
        )
    if snapshot.tied.any():
        yield "Tied scores were ordered by a reproducible draw that differs from run to run."
    if len(results.baseline):
        yield "As a baseline, its whole resampling was repeated on shuffled class labels."


def _settings(recipe: Mapping[str, Any]) -> Iterator[str]:
    for name, value in recipe.items():
        if name in _BOOKKEEPING:
            continue
        if name == "software":
            yield from (f"{package} {version}" for package, version in (value or {}).items())
        elif isinstance(value, Mapping):
            yield from _settings(value)
        elif name == "samples":
            yield counted(len(value), "sample")
        elif value not in (None, [], ""):
            yield f"{name} = {listed(value) if isinstance(value, list) else value}"


def _measures(results: Sequence[Results]) -> Iterator[str]:
    first = results[0]
    scaled = ", divided by its exact expectation for random lists" * all(
        each.snapshot.universe for each in results
    )
    yield (
        "For each list length k, stability was the mean Canberra distance between the top-k lists of all "
        f"pairs of runs that ranked at least k features (Jurman et al., 2008){scaled}."
    )
    if ranked := [each for each in results if not each.signatures]:
        yield f"Results for a single length use k = {ranked[0].k:,}."
    if any(each.signatures for each in results):
        yield "Signatures of different lengths were also compared whole."
    yield (
        "Overlap was measured as in stabm (Bommert and Lang, 2021), and by rank-biased overlap with "
        f"persistence {PERSISTENCE} (Webber et al., 2010)."
    )
    if any(each.snapshot.universe for each in results):
        yield "The Canberra distances for partial lists were also computed (Jurman et al., 2012)."
    yield (
        "The 95% intervals of these measures are jackknife intervals over runs: they reflect the number of "
        "runs on this data set, not the variation between cohorts."
    )
    if len(results) > 1:
        yield (
            f"Differences between experiments are at k = {common_k(results):,}, and were paired by run where "
            "the runs had the same names."
        )
    if first.modules:
        yield (
            f"For the module-corrected distance, features in exactly the same sets of “{first.modules}” were "
            "interchangeable, and the expectation was that of random lists with the same modules."
        )
    yield (
        "The consensus list orders features by the number of top lists that hold them, then by their mean "
        "rank there."
    )
    if any(each.accuracy["ci_low"].notna().any() for each in results):
        yield "Intervals of test errors allow for the overlap of training sets (Nadeau and Bengio, 2003)."
