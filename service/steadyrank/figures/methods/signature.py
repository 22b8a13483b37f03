"""How a signature was made and validated, in sentences. They hold what TRIPOD asks of a model's report."""

from collections.abc import Iterator

from steadyrank.analysis.classifiers import MODELS, RIDGES
from steadyrank.analysis.signature.locking import FOLDS, ROUNDS
from steadyrank.errors import counted
from steadyrank.figures.results import Results
from steadyrank.measures.prediction.tuning import AS_GOOD, DRAWS
from steadyrank.model.signature import Validation
from steadyrank.queries import verdicts
from steadyrank.store.experiment import stored_signature
from steadyrank.wording import estimate, listed, percent

_POOLED = {
    "counts": "by TMM against the training samples' mean proportions",
    "intensities": "by its median difference from the training samples' mean logarithms",
    "relative": "by its median difference from the training samples' mean logarithms",
}
_MOST_LISTED = 50


def described(results: Results) -> Iterator[str]:
    if (found := results.validation) is None:
        return
    yield from _development(results, found)
    yield from _validation(found)
    if model := stored_signature.model(results.snapshot):
        terms = listed(
            [*(each.label or each.feature for each in model.once if not each.column), *model.clinical],
            _MOST_LISTED,
        )
        yield (
            f"The final model has the first {found.k:,} of the runs' consensus and was fitted on all "
            f"{found.samples:,} samples. Its predictors are {terms}; its file gives the intercept and all "
            "weights."
        )
        if model.calibration:
            yield (
                "Its scores become probabilities by a logistic fit to the held-out scores (Platt, 1999), "
                "and a class is predicted where its probability most exceeds its share of the training "
                "samples."
            )
        elif found.kind == "survival":
            yield (
                "It gives relative hazards, and its risk groups are split at the training samples' mean "
                "score."
            )
    else:
        yield "As the interval included chance, no final model was fitted."
    yield (
        "This is an internal validation, on all the samples that were at hand. [TRIPOD (Collins et al., "
        "2015) also asks for the source of the data, the setting, eligibility, dates, how the outcome was "
        "defined, and whether outcome and predictors were assessed blind to each other.]"
    )


def _development(results: Results, found: Validation) -> Iterator[str]:
    clinical = found.request.clinical
    beside = f", beside {listed(clinical, _MOST_LISTED)} with a penalty of Σw²/2" * bool(clinical)
    yield (
        "A prediction model was developed on "
        f"{counted(found.samples, 'sample')}{' that had all clinical columns' * bool(clinical)}: "
        f"{MODELS[RIDGES[found.kind]]} on the standardised top k features, with a penalty of "
        f"k·Σw²/2{beside}."
    )
    if results.cohort and results.cohort.kind in _POOLED:
        yield f"Each sample was normalised by itself, {_POOLED[results.cohort.kind]}."
    yield "A missing feature value was replaced by the training samples' mean."
    if found.request.k:
        yield f"The authors set k = {found.k:,}."
    else:
        yield (
            f"Of k = {listed(found.sizes, _MOST_LISTED)}, the least whose "
            f"{verdicts.NAMES[found.of('features').measure]} was within {AS_GOOD:g} of the best was taken."
        )


def _validation(found: Validation) -> Iterator[str]:
    runs = f"{ROUNDS} rounds of stratified {FOLDS}-fold cross-validation"
    if found.request.runs:
        runs = (
            f"the {counted(found.runs, 'run')} above, which trained on {percent(found.trained)} of the "
            "samples"
        )
    choice = "and corrected for the choice of k " * (len(found.sizes) > 1)
    yield (
        f"It was validated in {runs}, with ranking, scaling and fitting repeated on each training set. "
        f"Performance was measured on held-out samples {choice}by {DRAWS} bootstrap draws (Tsamardinos et "
        "al., 2018), with steadyrank's own 95% intervals."
    )
    own = [each for each in found.measures if each.model == found.model]
    others = [
        f"{'a Brier score' if each.measure == 'brier' else f'a {each.measure}'} of "
        f"{estimate(each.estimate, each.ci_low, each.ci_high)}"
        for each in own[1:]
    ]
    yield f"It had {listed([verdicts.worded(own[0]), *others])}{', as a lower bound' * found.is_lower_bound}."
    if found.compared_with:
        gain = found.of("gain")
        yield (
            f"A model of {listed(found.compared_with, _MOST_LISTED)} alone had "
            f"{verdicts.worded(found.of('clinical'))}; over the better of that and chance, the features "
            f"gained {estimate(gain.estimate, gain.ci_low, gain.ci_high)}."
        )
