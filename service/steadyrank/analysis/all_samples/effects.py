"""Each feature's effect with its interval: from limma's model whatever the ranker, or from Cox's."""

from dataclasses import replace

import numpy as np

from steadyrank.analysis.all_samples.detection import Detection
from steadyrank.analysis.all_samples.statistics import CoxScore, Limma, Real, Statistic, spread_out
from steadyrank.analysis.all_samples.units import Numbers, Units
from steadyrank.analysis.cohort import Cohort
from steadyrank.analysis.training import Measurements
from steadyrank.measures.models import cox
from steadyrank.model.effects import Effects, Meaning
from steadyrank.model.outcome import Classes, Outcome, Survival

FEWEST_SHUFFLES = 100
"""A study with fewer distinct shuffles is tiny: it has p-values alone, with one variance for both classes."""

_Z = 1.959963984540054


def effects_of(measurements: Measurements, cohort: Cohort) -> Effects:
    """The effects for a ranker that has no test of its own. The p-values are those of the same model."""
    units = Units.of(measurements, cohort)
    is_tiny = len(units.shuffler.shuffles(0, FEWEST_SHUFFLES)) < FEWEST_SHUFFLES
    own = (
        CoxScore(units, is_tiny)
        if isinstance(units.outcome, Survival)
        else Limma(units, is_tiny, filtered=False)
    )
    return tested(measurements, cohort, own, Detection.beside(own, is_tiny), is_tiny)[0]


def tested(
    measurements: Measurements,
    cohort: Cohort,
    statistic: Statistic,
    detection: Detection | None,
    is_tiny: bool,
) -> tuple[Effects, Numbers]:
    """The effects with the statistic's own p-values, and each feature's score."""
    units, features = statistic.units, len(measurements.features)
    meaning = meaning_of(cohort, units)
    if isinstance(units.outcome, Survival):
        columns, real = _of_cox(units, units.outcome), statistic.real()
    else:
        model = (
            statistic
            if isinstance(statistic, Limma)
            else Limma(units, is_tiny, filtered=False, shifted=False)
        )
        columns, real, meaning = _of_limma(model, meaning, features)
        if model is not statistic:
            own = statistic.real()
            # Shuffles are all that makes a test without covariates allow for them, and a tiny study has none.
            needs_both = is_tiny and units.covariates.size and not statistic.adjusts
            real = Real(own.scores, np.maximum(own.p_values, real.p_values)) if needs_both else own
    seen = np.full(real.scores.shape, np.nan)
    if detection is not None:
        (real, seen), meaning = (
            detection.joined(real),
            replace(meaning, sometimes_missing=len(detection.places)),
        )
    best, every = np.nan_to_num(real.scores, nan=-1).argmax(axis=0), np.arange(features)
    effect, low, high, sd = columns[:, best, every]
    p_values = np.minimum(np.fmin.reduce(real.p_values) * len(real.p_values), 1.0)
    names = measurements.features.tolist()
    effects = Effects(
        names, effect, low, high, p_values, sd, best.astype(np.float64), seen[best, every], meaning
    )
    return effects, real.scores[best, every]


def _of_limma(model: Limma, meaning: Meaning, features: int) -> tuple[Numbers, Real, Meaning]:
    """Rows of effects, their ends and standard deviations, by contrast; the test; and what was done."""
    units, untested = model.units, features - len(model.features)
    columns = np.full((4, units.questions, features), np.nan)
    if untested:  # Those that are too scarce still get an effect, which is all that this first pass leaves.
        columns = _of_limma(Limma(units, not model.is_unequal, filtered=False), meaning, features)[0]
    meaning = replace(meaning, too_few_reads=untested, unequal_variances=model.is_unequal)
    if untested == features:
        return columns, Real(np.nan * columns[0], np.nan * columns[0]), meaning
    order, (estimates, variances, shifts) = model.models()
    columns[:, :, order] = estimates.effects, *estimates.interval(), np.sqrt(variances)
    shift, skewness = round(float(shifts[np.abs(shifts).argmax()]), 8), bool(np.any(estimates.lean))
    meaning = replace(meaning, shift=shift, is_shifted=model.is_shifted, skewness=skewness)
    return columns, spread_out(estimates, order, units), meaning


def _of_cox(units: Units, outcome: Survival) -> Numbers:
    times = cox.Times.of(outcome.time, outcome.event)
    effects, variances = cox.coefficients(units.values, times, units.covariates)
    half = _Z * np.sqrt(variances)
    return np.array([effects, effects - half, effects + half, np.ones(len(effects))])[:, None]


def meaning_of(cohort: Cohort, units: Units) -> Meaning:
    outcome, question, covariates = units.outcome, cohort.question, cohort.question.covariates
    at_level = question.at_level()
    less = f",{at_level}, less that at {question.interaction_levels[0]}" if at_level else ""
    adjusted = ", adjusted for " + " and ".join(filter(None, [", ".join(covariates[:-1]), *covariates[-1:]]))
    sides = tuple(side + at_level for side in map(outcome.higher_in, (-1, 1)) if side)
    return Meaning(
        unit=_unit(outcome, units.is_logged) + less + adjusted * bool(covariates),
        sides=sides,
        contrasts=() if sides else tuple(outcome.classes("This").levels),
        is_cox=isinstance(outcome, Survival),
        kind=units.kind,
        merged_into=len(units) * (len(units) < len(cohort.samples)),
    )


def _unit(outcome: Outcome, is_logged: bool) -> str:
    """Only where steadyrank took the logarithm can it know that a difference is a fold change."""
    if isinstance(outcome, Survival):
        return "the log hazard ratio for one standard deviation of the feature"
    if not isinstance(outcome, Classes):
        change = "the log2 fold change" if is_logged else "the change in the mean, in the data's own units,"
        return f"{change} for each unit of {outcome.name}"
    reference, case = outcome.levels if len(outcome.levels) == 2 else ("the rest", "the feature's class")
    if is_logged:
        return f"the log2 fold change of {case} over {reference}"
    return f"the difference in means, {case} less {reference}, in the data's own units"
