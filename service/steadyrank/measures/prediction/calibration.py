"""From scores to probabilities, by a logistic fit to held-out scores (Platt 1999).

Class c gets the log odds a_c + b·score_c, with one slope b of at least 0. Of a class of N samples, each
counts as (N + 1)/(N + 2) of that class, so that scores which part the classes fully give no certainty.
"""

import numpy as np
from numpy.typing import NDArray

from steadyrank.measures.models.losses import log_softmax

Array = NDArray[np.float64]


def fitted(scores: Array, codes: NDArray[np.intp], weights: Array) -> tuple[Array, Array]:
    """For each row of `weights`: the intercepts, a column each, and the slope.

    `scores` are columns by rows. The weights of one sample's rows add up to 1, or to 0 to leave it out.
    """
    every = _for_each_class(scores)
    classes = len(every)
    member = codes == np.arange(classes)[:, None]
    doubt = 1 / (weights @ member.T + 2)
    targets = np.where(member, 1 - doubt[:, None, codes], doubt[:, None, codes] / (classes - 1))
    targets *= weights[:, None]
    shares = np.maximum(targets.sum(axis=2), 1e-12)
    flat = np.column_stack([np.log(shares / shares[:, :1])[:, 1:], np.zeros(len(weights))])
    # The terms are the intercept of each class but the first, and then the slope.
    terms = np.concatenate([np.eye(classes)[1:, :, None] * np.ones(every.shape), every[None]])

    def at(numbers: Array) -> tuple[Array, Array]:
        logs = log_softmax(np.tensordot(numbers, terms, 1))
        return -(targets * logs).sum(axis=(1, 2)), np.exp(logs)

    found, (loss, chances) = flat, at(flat)
    for _ in range(50):
        expected = chances * weights[:, None]
        slope = np.tensordot(expected - targets, terms, ((1, 2), (1, 2)))
        means = np.einsum("bcn,tcn->btn", chances, terms)
        squares = (expected[:, None] * terms).reshape(len(found), classes, -1) @ terms.reshape(classes, -1).T
        curvature = squares - (means * weights[:, None]) @ means.mT + 1e-9 * np.eye(classes)
        step = np.linalg.solve(curvature, slope[..., None])[..., 0]
        for _ in range(30):
            reached, chances = at(found - step)
            if not (rose := reached > loss + 1e-9).any():
                break
            step[rose] /= 2
        found, loss = found - step, reached
        if (step * slope).sum(axis=1).max() < 1e-8:
            break
    found = np.where(found[:, -1:] > 0, found, flat)
    intercepts = np.column_stack([np.zeros(len(found)), found[:, :-1]])
    return intercepts[:, -len(scores) :], found[:, -1]


def probabilities(scores: Array, intercepts: Array, slope: float | Array) -> Array:
    """Classes by rows. The intercepts are columns by rows, or by one."""
    return np.exp(log_softmax(_for_each_class(intercepts + slope * scores)))


def _for_each_class(scores: Array) -> Array:
    """Of two classes, the reference has the score 0."""
    return scores if len(scores) > 1 else np.vstack([np.zeros(scores.shape), scores])
