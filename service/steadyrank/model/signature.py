"""A signature: how well a short list of features predicts, and the model that was locked on it."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

import numpy as np

from steadyrank.errors import InputError, NotFoundError
from steadyrank.model.dataset import Samples
from steadyrank.model.locked import LockedModel
from steadyrank.model.outcome import Kind
from steadyrank.model.question import Question

Model = Literal["features", "clinical", "both", "gain"]
Name = Literal["auc", "c", "r2", "brier", "sensitivity", "specificity"]
ENOUGH_TO_TRAIN_ON = 0.75
"""Runs on a smaller share of the samples understate what a model of all samples can do."""


@dataclass(frozen=True)
class Measure:
    model: Model
    measure: Name
    estimate: float
    ci_low: float
    ci_high: float
    chance: float

    @property
    def beats_chance(self) -> bool:
        return self.ci_low > self.chance


@dataclass(frozen=True)
class Request:
    """What the user asked for."""

    k: int | None = None
    clinical: tuple[str, ...] = ()
    runs: str = ""
    """A digest of the experiment's runs, if those served. It is empty if the signature made its own."""


@dataclass(frozen=True)
class Validation:
    """All that is known of a signature but its model. None of it tells of single samples."""

    request: Request
    kind: Kind
    k: int
    sizes: tuple[int, ...]
    """Those that k was chosen among."""
    compared_with: tuple[str, ...]
    """The clinical columns, or else the covariates."""
    measures: tuple[Measure, ...]
    """The first of each model is the one that it is judged by."""
    samples: int
    runs: int
    trained: float
    """The mean share of the samples that a run trained on."""
    is_locked: bool
    data: str
    """A digest of the cohort's values, its outcome and `columns`."""
    columns: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        wanted = {"features", "clinical", "both", "gain"} if self.compared_with else {"features"}
        if {each.model for each in self.measures} != wanted or self.model not in wanted:
            raise InputError("A signature needs a measure of each of its models.")
        if not np.isfinite(
            [[each.estimate, each.ci_low, each.ci_high, each.chance] for each in self.measures]
        ).all():
            raise InputError("A signature's measures are numbers.")

    @property
    def model(self) -> Model:
        """The one that is locked, if any is."""
        return "both" if self.request.clinical else "features"

    @property
    def is_lower_bound(self) -> bool:
        return self.trained < ENOUGH_TO_TRAIN_ON

    def of(self, model: Model) -> Measure:
        return next(each for each in self.measures if each.model == model)

    def is_made_from(self, linked: Samples, question: Question, samples: Collection[str]) -> bool:
        """Whether a data set has the content that it was made from. With no `samples`, all count."""
        try:
            asked = question.put_to(linked)
        except (InputError, NotFoundError):  # A column has gone, or holds something else.
            return False
        return asked.holds(samples or None, self.columns, self.data)


@dataclass(frozen=True)
class HeldOut:
    """What the runs made of the samples that they left out. A row is one sample in one run."""

    samples: tuple[str, ...]
    """The whole cohort."""
    rows: tuple[int, ...]
    """Each row's place in `samples`."""
    scores: tuple[tuple[float, ...], ...]
    """One for each row, or for more than two classes one such list for each class."""
    probabilities: tuple[tuple[float, ...], ...] = ()
    """A list for each class. Each was calibrated without its own sample."""

    def __post_init__(self) -> None:
        fits = {len(each) for each in (*self.scores, *self.probabilities)} == {len(self.rows)}
        if not (fits and self.rows and 0 <= min(self.rows) <= max(self.rows) < len(self.samples)):
            raise InputError("Held-out scores need a sample each.")


@dataclass(frozen=True)
class Signature:
    validation: Validation
    model: LockedModel | None
    held_out: HeldOut

    def __post_init__(self) -> None:
        if self.validation.is_locked != (self.model is not None):
            raise InputError("A signature has a model if it is locked, and only then.")
