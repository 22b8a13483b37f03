"""Rankers that look at one feature at a time."""

import numpy as np
from numpy.typing import NDArray

from steadyrank.analysis.ranked import Ranked
from steadyrank.analysis.rankers import bioconductor
from steadyrank.analysis.training import Training
from steadyrank.measures.extreme import score
from steadyrank.measures.models import cox, linear_models
from steadyrank.measures.models.moments import Moments, t_or_f
from steadyrank.model.outcome import Survival


def by_t(training: Training) -> Ranked:
    return _by_size(training, _t_or_f(training), "Welch's t", "F")


def by_extreme(training: Training) -> Ranked:
    once = np.unique(training.samples, return_index=True)[1]
    found = score.score(training.values[:, once], training.labels[once])
    return training.ordered(
        [np.where(training.varying, found.key, np.nan), -np.abs(_t_or_f(training))],
        "the extreme score's p_class, lowest first",
        scores=np.exp(found.log_p_class),
        effects=training.effects,
    )


def by_limma(training: Training) -> Ranked:
    design = _design(training)
    if isinstance(design, Ranked):
        return design
    statistic = linear_models.moderated(
        *training.in_place, design, training.target.shape[1], training.is_counts
    )
    return _by_size(training, statistic, "moderated t", "moderated F")


def by_cox(training: Training) -> Ranked:
    assert isinstance(training.outcome, Survival)
    times = cox.Times.of(training.outcome.time, training.outcome.event)
    z = cox.score_tests(*training.in_place, times, training.covariates)
    return training.ordered(
        [-np.abs(z)], "the z of Cox's score test, largest size first", scores=z, effects=z
    )


def by_bioconductor(training: Training, *, method: str, rule: str, **_recorded: float) -> Ranked:
    """Rank as the package's own table does, by p-value. Its statistic becomes the score."""
    design = _design(training)
    if isinstance(design, Ranked):
        return design
    tested, counts = training.target.shape[1], training.given
    statistic, p = bioconductor.test(method, training.run, counts, design, tested, training.library_sizes)
    statistic[np.isnan(p) | ~counts.any(axis=1)] = np.nan
    keys = [np.where(np.isnan(statistic), np.nan, p), -np.abs(statistic)]
    return training.ordered(keys, rule, scores=statistic, effects=statistic if tested == 1 else None)


def _t_or_f(training: Training) -> NDArray[np.float64]:
    (matrix, rows), labels = training.in_place, training.labels
    return t_or_f([Moments.of(matrix, rows[labels == label]) for label in range(labels.max() + 1)])


def _by_size(training: Training, statistic: NDArray[np.float64], signed: str, unsigned: str) -> Ranked:
    if training.target.shape[1] > 1:
        return training.ordered([-statistic], f"{unsigned}, highest first", scores=statistic)
    rule = f"{signed}, largest size first"
    return training.ordered([-np.abs(statistic)], rule, scores=statistic, effects=statistic)


def _design(training: Training) -> NDArray[np.float64] | Ranked:
    """The design matrix or, where that model can test nothing, an empty ranking.

    One draw in a thousand may be such in a small study, and must not stop the others.
    """
    design = training.design
    if not linear_models.independent(design).all():
        reason = "the covariates determine the outcome in the training samples"
    elif len(design) == design.shape[1]:
        reason = "the model has as many terms as there are training samples"
    else:
        return design
    return training.ordered([np.full(len(training.features), np.nan)], f"nothing, since {reason}")
