"""A methods paragraph that an author can paste: what was computed, with what, and whom to cite."""

from collections.abc import Iterator, Sequence

from steadyrank.figures.findings import Finding
from steadyrank.figures.methods import analysis, procedure, signature
from steadyrank.figures.methods.references import REFERENCES
from steadyrank.figures.results import Results
from steadyrank.figures.wording import version_of
from steadyrank.version import VERSION
from steadyrank.wording import listed


def methods(
    results: Sequence[Results], across: Sequence[Finding], extreme: bool, again: str
) -> tuple[list[str], list[str]]:
    """The paragraphs, and the references that they cite.

    `across` has the findings on pairs, `extreme` is whether that score is shown, and `again` is the command
    that makes the report.
    """
    own = [
        paragraph
        for each in results
        for paragraph in (
            [*_introduced(each, len(results) > 1), *procedure.described(each), *analysis.of_one(each)],
            list(signature.described(each)),
        )
    ]
    versions = listed((f"“{each.name}” ({version_of(each.snapshot)})" for each in results), len(results))
    shared = [
        *analysis.of_all(results, across, extreme),
        f"The analysis was made with steadyrank {VERSION}, from the stored "
        f"{'experiments' if results[1:] else 'experiment'} {versions}.",
        f"This command repeats it: {again}",
    ]
    paragraphs = [" ".join(each) for each in [*own, shared] if each]
    return paragraphs, [
        text for cited, text in REFERENCES.items() if any(cited in each for each in paragraphs)
    ]


def _introduced(results: Results, among_others: bool) -> Iterator[str]:
    if among_others:
        yield f"Experiment “{results.name}”."
    if results.out_of_date:
        yield "[These runs are out of date. Make them again before using this text.]"
