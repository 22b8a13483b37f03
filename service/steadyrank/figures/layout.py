"""The order of the report and of an experiment's page: what goes in a paper, and then the diagnostics."""

from collections.abc import Mapping, Sequence

from steadyrank.figures.results import Results

Sections = Mapping[str, Sequence[str]]
"""By heading, the ids of the parts under it."""

FEATURES = "Which features to report"
STABILITY = "How stable the list is"
HALVES = ("pca-plot", "volcano-plot", "roc-plot", "survival-plot", "calibration-plot")
"""The plots that take half of a report's width."""


def main(results: Results) -> Sections:
    """The one table of features is the selection, or the consensus where there can be none."""
    return {
        "The samples and the effects": ["pca-plot", "volcano-plot", "heatmap-plot"],
        FEATURES: ["consensus" if results.obstacle else "selection"],
        "A signature for the next patient": [
            "roc-plot",
            "calibration-plot",
            "survival-plot",
            "performance",
            "signature",
        ],
        STABILITY: ["stability-plot", "signatures-plot"],
    }


def diagnostics(results: Results) -> Sections:
    recurring = ["consensus-plot"] if results.obstacle else ["consensus-plot", "consensus"]
    return {
        "The selection against shuffled outcomes": ["selection-plot", "values-plot"],
        "Features that recur from run to run": recurring,
        "Stability at each length of the list": ["union-plot", "stability", "corrected", "baseline"],
        "Other measures of agreement": ["agreement-plot", "agreement"],
        "Test errors at each length of the list": ["accuracy-plot", "accuracy"],
        "The runs": ["convergence-plot", "distances-plot", "outliers", "runs", "convergence"],
    }


def suits(results: Results, id: str) -> bool:
    """Signatures share only a very short k, and values that are not selected would pass for findings."""
    if id in ("heatmap-plot", "values-plot"):
        return not results.selection.empty
    return not (results.signatures and id in ("distances-plot", "outliers", "convergence"))
