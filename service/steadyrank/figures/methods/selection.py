"""The sentences of the methods paragraph on shuffles, the false discovery rate and the effects."""

from collections.abc import Iterator

from steadyrank.errors import counted
from steadyrank.figures.results import Results
from steadyrank.figures.wording import level, spanned
from steadyrank.model.effects import Meaning
from steadyrank.queries.shuffles import for_baseline
from steadyrank.wording import listed


def described(results: Results) -> Iterator[str]:
    by = None if results.obstacle else results.evidence.by
    if by in (None, "test"):
        runs_each = [each.runs for each in for_baseline(results.snapshot)] if len(results.baseline) else []
    else:
        runs_each = results.evidence.runs_each
    question = results.question
    strata = [name for name in question.strata if not (question.interaction and name == question.group)]
    strata += [question.interaction] if question.interaction and not question.group else []
    within = f" among samples of the same {listed(strata, len(strata))}" * bool(strata)
    if runs_each:
        yield (
            "The outcome was shuffled "
            f"{'once' if len(runs_each) == 1 else f'{len(runs_each):,} times'}{within}, and the ranking was "
            f"repeated in {spanned(runs_each, 'run')} on each shuffle."
        )
    if by is None:
        yield "No false discovery rate was estimated."
        return
    number = len(results.selection)
    selected = (
        f"{counted(number, 'feature was', 'features were') if number else 'none was'} selected at "
        f"{level(results.fdr)}."
    )
    if "nes" in results.selection and results.meaning:
        yield (
            "For the selection, each set was tested on all samples by gene set enrichment analysis "
            f"(Subramanian et al., 2005). Its score was {results.meaning.unit}. The false discovery rate "
            f"was estimated from {results.evidence.shuffles:,} shuffles of the outcome, and was not taken "
            f"below the permutation p-value of the whole list; {selected.replace('feature', 'set')}"
        )
        return
    if by == "test":
        yield "For the selection, each feature was tested once on all samples by the ranker's statistic."
    if results.meaning:
        yield from _effects(results.meaning, is_limmas_test=by == "test" and _is_limma(results))
    if by != "test":
        yield (
            "Features were ordered by their "
            f"{'mean rank' if by == 'rank' else 'mean absolute test statistic'} over the runs. The false "
            "discovery rate of each cut was estimated from the features that passed it under the shuffles, "
            f"and was not taken below the permutation p-value of the whole list; {selected}"
        )
    elif shuffles := results.evidence.shuffles:
        yield (
            "A feature's q-value was the larger of its adjusted p-value (Benjamini and Hochberg, 1995) and "
            f"the false discovery rate estimated from {shuffles:,} shuffles of the outcome{within}, which "
            f"was not taken below the permutation p-value of the whole list; {selected}"
        )
    else:
        yield (
            "As the study had too few shuffles, q-values were adjusted p-values (Benjamini and Hochberg, "
            f"1995); {selected}"
        )


def _is_limma(results: Results) -> bool:
    return results.resampling is not None and results.resampling.ranker.name == "limma"


def _effects(meaning: Meaning, is_limmas_test: bool) -> Iterator[str]:
    if meaning.merged_into:
        yield f"Samples of one group and outcome were combined, which left {meaning.merged_into:,}."
    if meaning.too_few_reads and meaning.kind != "counts":
        yield (
            f"{counted(meaning.too_few_reads, 'feature was', 'features were')} not above c in three "
            "samples, and not tested."
        )
    elif meaning.too_few_reads:
        yield (
            f"By the rule of edgeR's filterByExpr, {counted(meaning.too_few_reads, 'feature')} had too few "
            "reads to be tested."
        )
    if meaning.contrasts:
        yield (
            "Each class was set against the rest, and a feature's least p-value was multiplied by their "
            "number."
        )
    model = (
        "a Cox model with Breslow's ties"
        if meaning.is_cox
        else "a linear model with moderated variances (Smyth, 2004)"
    )
    yield f"The effect was {meaning.unit}, from {model}."
    if meaning.unequal_variances:
        what = "Its p-value and 95% interval" if is_limmas_test else "Its 95% interval"
        skewed = ", and for skewness" * bool(meaning.skewness)
        yield f"{what} allowed for unequal variances of the classes{skewed}, by steadyrank's own rule."
    if meaning.sometimes_missing:
        joined = (
            "the smaller of the two p-values was doubled"
            if meaning.kind == "intensities"
            else "the two p-values were joined by Bonferroni's rule, with a tenth of the weight on that one"
        )
        yield (
            f"For the {counted(meaning.sometimes_missing, 'feature')} missing in at least three samples and "
            "seen in three, whether it was seen was tested too, adjusted for each sample's number of seen "
            f"features; {joined}."
        )
    if meaning.is_shifted:
        yield (
            f"The mode of all effects, {round(meaning.shift, 2) + 0:g}, was subtracted from each (Zhou et "
            "al., 2022)."
        )
