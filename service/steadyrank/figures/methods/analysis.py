"""What was computed from the runs, in sentences. Each is said only if the report holds its result."""

from collections.abc import Iterator, Sequence

from steadyrank.analysis.classifiers import MODELS
from steadyrank.figures.findings import Finding, Replicated
from steadyrank.figures.findings.comparison import Comparison
from steadyrank.figures.findings.finding import Basis
from steadyrank.figures.methods import selection
from steadyrank.figures.results import Results, comparable
from steadyrank.figures.wording import spanned
from steadyrank.queries.cache.module_groups import groups_of, resolve_modules
from steadyrank.wording import listed


def of_one(results: Results) -> Iterator[str]:
    yield from selection.described(results)
    if results.signatures:
        yield (
            f"The runs kept {spanned(results.snapshot.depths.tolist(), 'feature')} each, so their overlap "
            "and consensus are of whole lists; results for a single list length use k = "
            f"{results.k:,}{_reach(results)}."
        )
    elif len(results.snapshot) > 1:
        yield f"Results for a single list length use k = {results.k:,}{_reach(results)}."
    if len(results.accuracy):
        yield from _test_errors(results)


def of_all(results: Sequence[Results], across: Sequence[Finding], extreme: bool) -> Iterator[str]:
    if usable := comparable(results):
        scaled = ", divided by its exact expectation for random lists" * all(
            each.snapshot.universe for each in usable
        )
        yield (
            "For each list length k, stability was the mean Canberra distance between the top-k lists of all "
            f"pairs of runs that ranked at least k features (Jurman et al., 2008){scaled}."
        )
        yield "Overlap was measured as in stabm (Bommert and Lang, 2021)."
        yield (
            "The 95% intervals of these measures are jackknife intervals over runs: they reflect the number "
            "of runs on this data set, not the variation between cohorts."
        )
        if modules := usable[0].modules:
            yield (
                "For the module-corrected distance, swaps among features in exactly the same sets of "
                f"“{modules}” were discounted, and the expectation was that of random lists with the same "
                "modules."
            )
            module_set_id = resolve_modules(usable[0].snapshot, modules)
            if module_set_id is not None and groups_of(usable[0].snapshot, module_set_id).costs.any():
                yield "Such a swap counted at its module's cost, from 0 to 1."
    if pairs := [each for each in across if isinstance(each, Comparison) and each.difference.is_known]:
        ks, paired = sorted({each.first.basis.k for each in pairs}), {each.paired for each in pairs}
        how = "run by run, on the same splits" if paired == {True} else "as independent"
        yield f"Experiments were compared at k = {listed(ks, len(ks))}, " + (
            f"{how}." if len(paired) == 1 else "run by run where they had the same splits."
        )
    for each in (
        each for each in across if isinstance(each, Replicated) and each.taken and not each.no_verdict
    ):
        yield (
            f"The features of “{each.first}” were matched by {each.matched_by} in “{each.second}”, and given "
            "p-values from that cohort; one replicated if its direction, where known, was the same and its "
            f"adjusted p-value (Benjamini and Hochberg, 1995) was at most {each.fdr:g}."
        )
    if extreme:
        yield (
            "Features were also given the extreme score (Luke, 2007), with steadyrank's exact p-value for "
            "each class and a Bonferroni level of 0.05."
        )


def _reach(results: Results) -> str:
    basis = Basis.of(results)
    return "" if basis.runs == basis.among else f", which {basis} reached"


def _test_errors(results: Results) -> Iterator[str]:
    procedure = results.resampling and results.resampling.ranker
    if procedure and procedure.classifier and results.outcome is not None:
        cost = procedure.settings.get("classifier_C")
        model = MODELS.get(procedure.classifier, f"the model {procedure.classifier}")
        yield (
            f"For each k, {model}{f' (cost {cost:g})' if cost else ''} was fitted to each run's top k "
            f"features on its training samples; the test error was {results.outcome.error_name}."
        )
    else:
        yield "Test errors were those recorded with the runs."
    if results.accuracy["ci_low"].notna().any():
        yield "Intervals of test errors allow for the overlap of training sets (Nadeau and Bengio, 2003)."
