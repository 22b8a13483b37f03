"""How an experiment's runs were made, in sentences."""

from collections import Counter
from collections.abc import Iterator
from itertools import compress

import numpy as np

from steadyrank.analysis.cohort import FEWEST_IN_A_CLASS
from steadyrank.analysis.rankers.built_in import RANKERS
from steadyrank.errors import counted
from steadyrank.figures.results import Results
from steadyrank.figures.wording import level, spanned
from steadyrank.model.column_names import COMBINED
from steadyrank.model.outcome import Classes, Kind, Outcome, Survival
from steadyrank.model.recipe import Enrichment, RankerSpec, Resampling
from steadyrank.queries.cohort import cohort_size, dropped_samples
from steadyrank.store.freshness import samples_of
from steadyrank.wording import listed

_CITED = {
    "limma": "steadyrank's implementation of Ritchie et al., 2015",
    "voom": "Law et al., 2014",
    "edger": "Robinson et al., 2010",
    "deseq2": "Love et al., 2014",
}
_STRATA: dict[Kind, str] = {"classes": "class", "number": "quantile of the outcome", "survival": "event"}
_LOG_CPM = "log₂ counts per million"
_TMM = "TMM factors (Robinson and Oshlack, 2010)"
_HELD = {
    "counts": "read counts of ",
    "intensities": "intensities of ",
    "relative": "relative amounts of ",
    "measured": "",
}
_BY_MEDIANS = "each sample's median difference from the features' medians was subtracted"
_CENTRED = {
    "intensities": f"An intensity of 0 was taken as missing and, on the log scale, {_BY_MEDIANS}.",
    "relative": (
        f"On the logarithms of the positive values, {_BY_MEDIANS}; the values were then taken as log₂(x + "
        "c), where c was the greatest of the samples' least positive values."
    ),
}
_MOST_LISTED = 20


def described(results: Results) -> Iterator[str]:
    snapshot = results.snapshot
    if results.resampling:
        yield from _resampled(results, results.resampling)
    elif isinstance(snapshot.recipe, Enrichment):
        yield _enriched(results, snapshot.recipe)
    elif len(snapshot):
        yield from _from_elsewhere(results)
    if excluded := int(results.runs["excluded"].sum()):
        yield f"A further {counted(excluded, 'run was', 'runs were')} excluded."
    if snapshot.tied.any():
        yield "Tied scores were ordered by a reproducible draw that differed from run to run."


def _resampled(results: Results, recipe: Resampling) -> Iterator[str]:
    question, spec, cohort = recipe.question, recipe.ranker, results.cohort
    held = _HELD[cohort.kind] if cohort else ""
    features = (
        f"{held}{counted(results.snapshot.universe, 'feature')} in " if results.snapshot.universe else ""
    )
    dropped, among = (
        dropped_samples(results.snapshot),
        f" with {results.question.among()}" * bool(question.where),
    )
    left = f", after {counted(dropped, 'sample')} had been left out" * bool(dropped)
    yield f"The data were {features}{counted(cohort_size(results.snapshot), 'sample')}{among}{left}."
    if cohort and COMBINED in cohort.sheet and cohort.sheet.kind(COMBINED) == "number":
        sizes = np.nan_to_num(cohort.sheet.numbers(COMBINED)).astype(int).tolist()
        yield f"Each was the {'sum' if cohort.counts else 'mean'} of {spanned(sizes, 'cell')} or replicates."
    if cohort and (lacking := _lacking_a_covariate(results, recipe)):
        yield (
            f"A further {counted(lacking, 'sample')} lacked a covariate, and "
            f"{'was' if lacking == 1 else 'were'} not used."
        )
    if cohort:
        yield f"The outcome was {_outcome(cohort.outcome)}."
    elif question.case:
        yield f"The class {question.case} was set against {question.reference or 'the rest'}."
    if cohort and (small := _small_classes(results, recipe)):
        yield f"Classes that were too small to test were left out: {listed(small, _MOST_LISTED)}."
    if question.interaction:
        other, level_ = question.interaction_levels
        yield (
            f"The question was its interaction with “{question.interaction}”: its effect at {level_}, less "
            f"that at {other}, in a model with both main effects."
        )
    if cohort and cohort.kind in _CENTRED:
        yield _CENTRED[cohort.kind]
    ranker = RANKERS.get(spec.name) if spec.origin == "built-in" else None
    if cohort and cohort.counts and ranker and not ranker.needs_counts:
        yield f"Counts were taken as {_LOG_CPM}" + ("." if cohort.own_sizes else f" with {_TMM}.")
    if cohort and cohort.own_sizes and ranker:
        yield "The counts were normalised by the library sizes or offsets that came with them."
    covariates = listed(question.covariates, _MOST_LISTED)
    adjusted = f", adjusted for {covariates}" if covariates and ranker and ranker.adjusts else ""
    yield (
        f"Features were ranked by {_ranker(spec, results)}{adjusted}, on each of "
        f"{_splits(recipe, len(results.snapshot))}."
    )
    together = f", with the samples of each {question.group} kept together" * bool(question.group)
    yield (
        f"The training sets were drawn from the seed {recipe.splitting.seed} and stratified by "
        f"{_STRATA[recipe.outcome]}{f' and {question.interaction}' * bool(question.interaction)}{together}."
    )
    if covariates and not adjusted:
        whether = "did not adjust for" if ranker else "was to allow for"
        yield f"The ranker {whether} the covariate{'s' * bool(question.covariates[1:])} {covariates}."
    if software := [f"{name} {version}" for name, version in spec.software.items() if name != "steadyrank"]:
        yield f"The runs also used {listed(software, _MOST_LISTED)}."


def _lacking_a_covariate(results: Results, recipe: Resampling) -> int:
    every = samples_of(results.snapshot)
    if every is None or not recipe.question.covariates:
        return 0
    every = recipe.question.put_to(every)
    lacking = np.any([every.sheet.missing(name) for name in recipe.question.covariates], axis=0)
    return len(set(compress(every.names, lacking)).difference(recipe.question.drop_samples))


def _small_classes(results: Results, recipe: Resampling) -> list[str]:
    """Those that have samples which were not dropped by name, and of which the recipe has none."""
    every = samples_of(results.snapshot)
    if every is None or not recipe.levels:
        return []
    asked, dropped = recipe.question.put_to(every), set(recipe.question.drop_samples)
    sizes = Counter(
        level for name, level in zip(asked.names, asked.outcome.texts(), strict=True) if name not in dropped
    )
    return sorted(
        name for name, size in sizes.items() if name not in recipe.levels and size < FEWEST_IN_A_CLASS
    )


def _outcome(outcome: Outcome) -> str:
    if isinstance(outcome, Classes):
        sizes = zip(outcome.levels, np.bincount(outcome.codes).tolist(), strict=True)
        reference, *others = (f"{name} (n = {size:,})" for name, size in sizes)
        if len(others) > 1:
            return f"“{outcome.name}”, with the classes {listed([reference, *others], _MOST_LISTED)}"
        return (
            f"“{outcome.name}”, with "
            + (f"{listed(others, _MOST_LISTED)} set against " * bool(others))
            + reference
        )
    if isinstance(outcome, Survival):
        events, censored = counted(int(outcome.event.sum()), "event"), (~outcome.event).sum()
        return f"the survival time “{outcome.name}”, with {events} and {censored:,} censored"
    (values,) = outcome.columns().values()
    return f"“{outcome.name}”, a number from {values.min():g} to {values.max():g}"


def _ranker(spec: RankerSpec, results: Results) -> str:
    name, settings = spec.name, spec.settings
    if spec.origin == "external":
        return f"an outside pipeline ({_rules(results)})"
    if spec.origin != "built-in" or name not in RANKERS:
        language = "R" if spec.origin == "r" else "Python"
        return f"the {language} routine {name}" if name else f"a custom {language} function"
    details = [
        _CITED.get(name),
        f"{'inverse penalty' if name == 'lasso' else 'cost'} {settings['C']:g}" if "C" in settings else None,
        f"{settings['trees']:,} trees" if "trees" in settings else None,
    ]
    inside = "; ".join(filter(None, details))
    title = RANKERS[name].title
    if name == "t" and results.outcome is not None:
        title = "Welch's t" if results.outcome.higher_in(1) else "the one-way F statistic"
    return title + (inside and f" ({inside})")


def _splits(recipe: Resampling, runs: int) -> str:
    splitting = recipe.splitting
    if splitting.scheme == "pairs":
        return f"{counted(runs, 'half', 'halves')} of the samples, drawn in complementary pairs"
    if splitting.scheme == "bootstrap":
        return counted(runs, "bootstrap sample")
    if splitting.scheme == "cv":
        return (
            f"{counted(runs, 'training set')} from "
            f"{'repeated ' * (runs > (splitting.folds or 0))}{splitting.folds}-fold cross-validation"
        )
    return f"{counted(runs, 'random subsample')} of {level(splitting.fraction or 0)} of the samples"


def _enriched(results: Results, recipe: Enrichment) -> str:
    return (
        f"For each of {counted(len(results.snapshot), 'run')} of “{recipe.enrich}”, the "
        f"{counted(len(recipe.kept), 'set')} of “{recipe.sets}” with {recipe.min_size:,} to "
        f"{recipe.max_size:,} members were ranked by pre-ranked gene set enrichment analysis, with a weight "
        f"of {recipe.weight:g} and {counted(recipe.permutations, 'permutation')}."
    )


def _from_elsewhere(results: Results) -> Iterator[str]:
    snapshot = results.snapshot
    among = f" of {counted(snapshot.universe, 'feature')}" if snapshot.universe else ""
    yield (
        f"The analysis took {counted(len(snapshot), 'ranking')}{among} from another program, ordered by "
        f"{_rules(results)}."
    )
    if sizes := [each.trained for each in snapshot.annotations() if each.trained]:
        which = "Each" if len(sizes) == len(snapshot) else f"Each of {len(sizes):,} of them"
        yield f"{which} was made from {spanned(sizes, 'sample')}" + (
            f" of {len(results.cohort.names):,}." if results.cohort else "."
        )
    if results.outcome is not None:
        yield f"The data set's outcome was {_outcome(results.outcome)}."


def _rules(results: Results) -> str:
    return listed(results.runs["ranked_by"][~results.runs["excluded"]].unique()) or "no runs yet"
