"""What the result tables say, as answers to a lab's questions.

A finding is a value that holds its facts: the k, the runs that it rests on, and its yardstick. Its sentences
are made from those alone.
"""

from steadyrank.figures.findings.cautions import OutOfDate, Repeats
from steadyrank.figures.findings.comparison import comparison_findings
from steadyrank.figures.findings.confounders import Confounders
from steadyrank.figures.findings.features import Replicated, selection_finding
from steadyrank.figures.findings.finding import Finding
from steadyrank.figures.findings.prediction import prediction_finding
from steadyrank.figures.findings.runs import EnoughRuns, OddRuns
from steadyrank.figures.findings.stability import AgainstNoise, WithModules, stability_finding
from steadyrank.figures.results import Results

__all__ = ["Finding", "Replicated", "comparison_findings", "findings"]


def findings(results: Results) -> list[Finding]:
    """The answers that this experiment's results allow. What undermines them all comes first."""
    if results.out_of_date:
        return [OutOfDate(results.out_of_date)]
    if not len(results.snapshot):
        return [stability_finding(results)]
    found = [
        Repeats.of(results),
        selection_finding(results),
        Confounders.of(results),
        stability_finding(results),
    ]
    if len(results.snapshot) > 1:
        later = (AgainstNoise.of, prediction_finding, WithModules.of, EnoughRuns.of, OddRuns.of)
        found += [find(results) for find in later]
    return [each for each in found if each is not None]
