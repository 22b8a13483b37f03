"""What a model pays for its scores: the logistic loss, the squared error, and Cox's partial likelihood.

Each takes several fits at once. The axes of the scores are fits, columns and samples. Only more than two
classes have more than one column.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from steadyrank.measures.models import cox

Array = NDArray[np.float64]


class Paid(NamedTuple):
    loss: Array
    slope: Array
    """The derivative of the loss by each score."""
    curvature: Callable[[Array], Array]
    """The second derivative of each fit's loss, along a change of its scores."""


class Loss(Protocol):
    def intercepts(self) -> Array:
        """The best score of each column, for a model with no features."""

    def at(self, scores: Array) -> Paid: ...


def inner(one: Array, other: Array) -> Array:
    """For each fit, the sum of the products over columns and samples."""
    return np.einsum("bcn,bcn->b", one, other)


@dataclass(frozen=True, eq=False)
class Logistic:
    """The score is the log odds of a 1."""

    target: Array

    def intercepts(self) -> Array:
        return np.log([self.target.sum() / (1 - self.target).sum()])

    def at(self, scores: Array) -> Paid:
        odds = np.exp(np.minimum(scores, 700))
        chances = odds / (1 + odds)
        loss = (np.log1p(odds) - self.target * scores).sum(axis=(1, 2))
        return Paid(loss, chances - self.target, lambda change: inner(change * chances, change / (1 + odds)))


@dataclass(frozen=True, eq=False)
class Multinomial:
    targets: Array
    """A row of 0 and 1 for each class."""

    def intercepts(self) -> Array:
        logs = np.log(self.targets.mean(axis=1))
        return logs - logs.mean()

    def at(self, scores: Array) -> Paid:
        logs = log_softmax(scores)
        chances = np.exp(logs)

        def curvature(change: Array) -> Array:
            centred = change - (chances * change).sum(axis=1, keepdims=True)
            return inner(chances * centred, centred)

        return Paid(-(logs * self.targets).sum(axis=(1, 2)), chances - self.targets, curvature)


@dataclass(frozen=True, eq=False)
class Squared:
    """Half the squared error."""

    target: Array

    def intercepts(self) -> Array:
        return self.target.mean(keepdims=True)

    def at(self, scores: Array) -> Paid:
        errors = scores - self.target
        return Paid(inner(errors, errors) / 2, errors, lambda change: inner(change, change))


@dataclass(frozen=True, eq=False)
class Partial:
    """The score is the log of the relative hazard."""

    times: cox.Times

    def intercepts(self) -> Array:
        return np.zeros(1)

    def at(self, scores: Array) -> Paid:
        order, slope = self.times.order, np.empty(scores.shape)
        models = cox.Models.at(self.times, scores[:, 0, order])
        slope[:, 0, order] = models.expected - models.event
        return Paid(
            -models.likelihood(), slope, lambda change: models.derivatives(change[..., order])[1][:, 0, 0]
        )


def log_softmax(scores: Array) -> Array:
    """The logarithms of the classes' probabilities. The classes are the last axis but one."""
    shifted = scores - scores.max(axis=-2, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=-2, keepdims=True))
