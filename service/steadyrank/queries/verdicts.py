"""What a signature's measures come to, in sentences. The commands and the report say the same."""

from collections.abc import Iterator

from steadyrank.errors import counted
from steadyrank.model.signature import Measure, Validation
from steadyrank.spelling import Blank, option
from steadyrank.wording import estimate, listed, percent

NAMES = {"auc": "AUC", "c": "Harrell's C", "r2": "R²"}
_SPOKEN = {"auc": "an AUC", "c": "a Harrell's C", "r2": "an R²"}


def verdict(found: Validation) -> str:
    """Whether the features predict. With other columns to go by, they must add to those."""
    features, others = found.of("features"), listed(found.compared_with)
    if not found.compared_with:
        return "Yes." if features.beats_chance else "No, not beyond what chance allows."
    if found.of("gain").beats_chance:
        return f"Yes, and the features add to {others}."
    if features.beats_chance or found.of("clinical").beats_chance:
        return f"No, not beyond {others}: the features are not shown to add anything."
    return "No, not beyond what chance allows."


def evidence(found: Validation) -> Iterator[str]:
    features, size = found.of("features"), counted(found.k, "feature")
    whose = "The features alone have" if found.request.clinical else f"A model of {size} has"
    chance = "guessing gives 0.5" if features.chance else "the mean gives 0"
    yield f"{whose} {worded(features)} on held-out samples, where {chance}."
    if found.compared_with:
        gain, others = found.of("gain"), listed(found.compared_with)
        yield (
            f"A model of {others} alone has {found.of('clinical').estimate:z.2f}, and one with the features "
            f"too has {found.of('both').estimate:z.2f}: a gain of "
            f"{estimate(gain.estimate, gain.ci_low, gain.ci_high)}."
        )
    if len(found.sizes) > 1:
        yield "That allows for having chosen the number of features."
    if found.is_lower_bound:
        yield f"It is a lower bound, as the runs trained on only {percent(found.trained)} of the samples."


def locking(found: Validation) -> str:
    """What was locked, or why nothing was."""
    if not found.is_locked:
        return (
            "No model is locked, as the interval includes chance. To lock one all the same, give "
            f"{option('k', Blank('N'))}."
        )
    terms = listed([counted(found.k, "feature"), *found.request.clinical], 10)
    doubt = "" if found.of(found.model).beats_chance else " It is not shown to do better than chance."
    return f"A model of {terms} is locked.{doubt}"


def worded(measure: Measure) -> str:
    return f"{_SPOKEN[measure.measure]} of {estimate(measure.estimate, measure.ci_low, measure.ci_high)}"
