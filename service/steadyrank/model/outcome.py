"""What a study asks about: each sample's class, a number such as its age, or how long it survived.

An outcome has one entry for each sample, and none is missing. All that depends on its kind is here, so
that other code need not ask which kind it has. A data set's own may be `Incomplete`.

>>> fusion = Classes("fusion", ["NEG", "BCR/ABL", "NEG"], ["NEG", "BCR/ABL"])
>>> fusion.describe(), fusion.direction(1), fusion.higher_in(-1)
('fusion: BCR/ABL (1) against NEG (2)', 'higher in BCR/ABL', 'NEG')
>>> Number("age", np.array([19.0, 53.0, 31.0])).direction(-1)
'lower with higher age'
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from steadyrank.errors import InputError, counted, quoted
from steadyrank.model.names import check_names

Kind = Literal["classes", "number", "survival"]
Losses = tuple[NDArray[np.float64], NDArray[np.float64]]

KINDS: dict[Kind, str] = {"classes": "classes", "number": "a number", "survival": "survival"}
"""Each kind, as a sentence names it."""

THE_REST = "the rest"

_FEWEST_TO_LEARN_FROM = 4
_MOST_QUANTILES = 4
_SAMPLES_IN_A_QUANTILE = 8


class Outcome(ABC):
    name: str
    """The column of the sample sheet that it came from."""
    kind: ClassVar[Kind]
    error_name: ClassVar[str]
    """What its test error is, in words."""
    missed_name: ClassVar[str]
    """What is said of a held-out sample that `missed` picks."""
    worst_error: ClassVar[float] = 1.0
    judged_together: ClassVar[int] = 1
    """The samples that share in one term of the error."""
    headings: ClassVar[tuple[str, ...]]
    measure: ClassVar[str]
    """What a signature for it is judged by, as `performance` names it."""

    @abstractmethod
    def columns(self) -> dict[str, NDArray[Any]]:
        """As columns of a sample sheet, under their own names."""

    @abstractmethod
    def take(self, positions: ArrayLike) -> Self:
        """The outcome of the samples at these positions, which may repeat."""

    @abstractmethod
    def describe(self) -> str:
        """A phrase that names it, and says how the samples fall."""

    @abstractmethod
    def higher_in(self, direction: float) -> str | None:
        """Where a feature with an effect of this sign is higher. None if that cannot be said."""

    @abstractmethod
    def strata(self) -> list[str]:
        """For each sample, the part of the cohort that every training set takes its share of."""

    @abstractmethod
    def texts(self) -> list[str]:
        """Each sample's outcome as text, which is equal only for equal outcomes."""

    @abstractmethod
    def losses(self, predicted: NDArray[Any], train: NDArray[np.intp], test: NDArray[np.intp]) -> Losses:
        """For each sample at `test`: its part of the error's numerator, and of its denominator."""

    @abstractmethod
    def missed(self, predicted: NDArray[Any], test: NDArray[np.intp]) -> NDArray[np.bool_]:
        """Which of the samples at `test` the predictions got wrong."""

    @abstractmethod
    def lack(self, train: NDArray[np.intp]) -> str | None:
        """Why nothing can be learnt from these distinct samples. None if something can."""

    @abstractmethod
    def chance(self) -> float:
        """The test error of the best answer that looks at no feature."""

    def error(self, predicted: NDArray[Any], train: NDArray[np.intp], test: NDArray[np.intp]) -> float:
        """The test error of predictions for the samples at `test`. NaN if they cannot tell."""
        lost, possible = (float(each.sum()) for each in self.losses(predicted, train, test))
        return lost / possible if possible else np.nan

    def result_columns(self) -> dict[str, NDArray[Any]]:
        """As a result shows it, under names that are the same for every data set."""
        return dict(zip(self.headings, self.columns().values(), strict=True))

    def direction(self, sign: float) -> str | None:
        """An effect of this sign in words, such as "higher in BCR/ABL"."""
        side = self.higher_in(sign)
        return side and f"higher in {side}"

    def pattern(self) -> tuple[Any, ...]:
        """Equal for two labellings of the same samples that ask the same question."""
        return tuple(self.texts())

    def identity(self) -> list[Any]:
        """All that results depend on, in a form that JSON holds. The column's name is no part of it."""
        return [self.kind, self.texts()]

    def classes(self, what: str) -> "Classes":
        """Itself, for something that works on classes only. `what` begins the refusal's sentence."""
        if not isinstance(self, Classes):
            raise InputError(
                f"{what} needs classes, and the outcome {quoted([self.name])} is {KINDS[self.kind]}."
            )
        return self

    @property
    def known(self) -> NDArray[np.bool_]:
        """Which samples have it."""
        return np.ones(len(self), np.bool_)

    @property
    def filled(self) -> "Outcome | None":
        """The outcome of the samples that have it. None if none has."""
        return self

    def __len__(self) -> int:
        return len(next(iter(self.columns().values())))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Outcome) and (self.name, self.identity()) == (other.name, other.identity())

    def __hash__(self) -> int:
        return hash((self.kind, self.name))


@dataclass(frozen=True, eq=False)
class Classes(Outcome):
    name: str
    values: Sequence[str]
    levels: Sequence[str] = ()
    """The classes that occur. The others are set against the first. By default they are sorted."""

    kind: ClassVar[Kind] = "classes"
    error_name: ClassVar[str] = "the share of held-out samples that are misclassified"
    missed_name: ClassVar[str] = "misclassified"
    headings: ClassVar[tuple[str, ...]] = ("class",)
    measure: ClassVar[str] = "auc"

    def __post_init__(self) -> None:
        present = set(self.values)
        check_names("class", present)
        levels = [level for level in dict.fromkeys(self.levels or sorted(present)) if level in present]
        if foreign := sorted(present.difference(levels)):
            raise InputError(f"The class {quoted(foreign)} is none of the levels {quoted(self.levels)}.")
        object.__setattr__(self, "values", tuple(map(str, self.values)))
        object.__setattr__(self, "levels", tuple(map(str, levels)))

    @cached_property
    def codes(self) -> NDArray[np.intp]:
        """Each sample's class, as its position in `levels`."""
        number = {level: code for code, level in enumerate(self.levels)}
        return np.array([number[value] for value in self.values], np.intp)

    def columns(self) -> dict[str, NDArray[Any]]:
        return {self.name: np.array(self.values, dtype=object)}

    def take(self, positions: ArrayLike) -> Self:
        return replace(self, values=[self.values[at] for at in np.asarray(positions, np.intp).tolist()])

    def describe(self) -> str:
        sizes = np.bincount(self.codes)
        reference, *others = (f"{level} ({size:,})" for level, size in zip(self.levels, sizes, strict=True))
        return f"{self.name}: " + (f"{', '.join(others)} against {reference}" if others else reference)

    def higher_in(self, direction: float) -> str | None:
        return _side(direction, *self.levels) if len(self.levels) == 2 else None

    def strata(self) -> list[str]:
        return list(self.values)

    def texts(self) -> list[str]:
        return list(self.values)

    def identity(self) -> list[Any]:
        return [*super().identity(), list(self.levels)]

    def losses(self, predicted: NDArray[Any], train: NDArray[np.intp], test: NDArray[np.intp]) -> Losses:
        """`predicted` holds codes."""
        return self.missed(predicted, test).astype(float), np.ones(len(test))

    def error(self, predicted: NDArray[Any], train: NDArray[np.intp], test: NDArray[np.intp]) -> float:
        return np.count_nonzero(self.missed(predicted, test)) / len(test) if len(test) else np.nan

    def missed(self, predicted: NDArray[Any], test: NDArray[np.intp]) -> NDArray[np.bool_]:
        return predicted != self.codes[test]

    def lack(self, train: NDArray[np.intp]) -> str | None:
        sizes = np.bincount(self.codes[train], minlength=len(self.levels))
        if sizes.min() >= 2:
            return None
        return f"class {quoted([self.levels[int(sizes.argmin())]])} with fewer than two training samples"

    def pattern(self) -> tuple[Any, ...]:
        """Two classes that only swap their names set the same samples against each other."""
        first: dict[str, int] = {}
        return tuple(first.setdefault(value, len(first)) for value in self.values)

    def chance(self) -> float:
        return 1 - float(np.bincount(self.codes).max()) / len(self)


@dataclass(frozen=True, eq=False)
class Number(Outcome):
    name: str
    values: NDArray[np.float64]

    kind: ClassVar[Kind] = "number"
    error_name: ClassVar[str] = "the squared error on held-out samples, over that of the training mean"
    missed_name: ClassVar[str] = "predicted far worse than the others"
    worst_error: ClassVar[float] = np.inf
    headings: ClassVar[tuple[str, ...]] = ("outcome",)
    measure: ClassVar[str] = "r2"

    def __post_init__(self) -> None:
        object.__setattr__(self, "values", _finite(self.name, self.values))

    def columns(self) -> dict[str, NDArray[Any]]:
        return {self.name: self.values}

    def take(self, positions: ArrayLike) -> Self:
        return replace(self, values=self.values[np.asarray(positions, np.intp)])

    def describe(self) -> str:
        return f"{self.name}: a number from {self.values.min():g} to {self.values.max():g}"

    def higher_in(self, direction: float) -> str | None:
        return _side(direction, f"low {self.name}", f"high {self.name}")

    def direction(self, sign: float) -> str | None:
        side = _side(sign, "lower", "higher")
        return side and f"{side} with higher {self.name}"

    def strata(self) -> list[str]:
        """Quartiles, or fewer parts of a small cohort. Equal values share a part."""
        parts = min(_MOST_QUANTILES, max(len(self) // _SAMPLES_IN_A_QUANTILE, 1))
        ordered = np.sort(self.values)
        twice_middle = sum(np.searchsorted(ordered, self.values, side) for side in ("left", "right"))
        return [f"quantile {part + 1}" for part in np.asarray(twice_middle) * parts // (2 * len(self))]

    def texts(self) -> list[str]:
        return list(map(_exact, self.values.tolist()))

    def losses(self, predicted: NDArray[Any], train: NDArray[np.intp], test: NDArray[np.intp]) -> Losses:
        return (self.values[test] - predicted) ** 2, (self.values[test] - self.values[train].mean()) ** 2

    def missed(self, predicted: NDArray[Any], test: NDArray[np.intp]) -> NDArray[np.bool_]:
        """Those that are over three times as far out as the others' root mean square error."""
        squares = (self.values[test] - predicted) ** 2
        return squares * (len(test) - 1) > 9 * (squares.sum() - squares)

    def lack(self, train: NDArray[np.intp]) -> str | None:
        if len(train) < _FEWEST_TO_LEARN_FROM:
            return f"fewer than {_FEWEST_TO_LEARN_FROM} training samples"
        return None if np.ptp(self.values[train]) else f"training samples of only one {self.name}"

    def chance(self) -> float:
        return 1.0


@dataclass(frozen=True, eq=False)
class Survival(Outcome):
    name: str
    """The column of the times."""
    time: NDArray[np.float64]
    event: NDArray[np.bool_]
    """Whether the event was seen at that time. If not, the sample was censored then."""
    event_name: str = "event"

    kind: ClassVar[Kind] = "survival"
    error_name: ClassVar[str] = "1 minus Harrell's C on held-out samples"
    missed_name: ClassVar[str] = "put in the wrong order of risk"
    judged_together: ClassVar[int] = 2
    headings: ClassVar[tuple[str, ...]] = ("time", "event")
    measure: ClassVar[str] = "c"

    def __post_init__(self) -> None:
        object.__setattr__(self, "time", _finite(self.name, self.time))
        if np.any(self.time < 0):
            raise InputError(f"The time {quoted([self.name])} cannot be negative; got {self.time.min():g}.")
        if np.shape(self.event) != self.time.shape or not np.isin(self.event, (0, 1)).all():
            raise InputError(f"The event {quoted([self.event_name])} needs a 1 or a 0 for each sample.")
        if self.name == self.event_name:
            raise InputError(f"The column {quoted([self.name])} cannot be both the time and the event.")
        object.__setattr__(self, "event", np.asarray(self.event, bool))

    def columns(self) -> dict[str, NDArray[Any]]:
        return {self.name: self.time, self.event_name: self.event.astype(np.int64)}

    def take(self, positions: ArrayLike) -> Self:
        at = np.asarray(positions, np.intp)
        return replace(self, time=self.time[at], event=self.event[at])

    def describe(self) -> str:
        events = int(self.event.sum())
        return f"{self.name}: survival, with {counted(events, 'event')} and {len(self) - events:,} censored"

    def higher_in(self, direction: float) -> str | None:
        """A positive effect is a higher hazard."""
        return _side(direction, "longer survival", "shorter survival")

    def direction(self, sign: float) -> str | None:
        side = self.higher_in(sign)
        return side and f"higher with {side}"

    def strata(self) -> list[str]:
        return ["event" if seen else "censored" for seen in self.event]

    def texts(self) -> list[str]:
        """As R prints them: a censored time ends in +."""
        pairs = zip(self.time.tolist(), self.event, strict=True)
        return [_exact(time) + ("" if seen else "+") for time, seen in pairs]

    def losses(self, predicted: NDArray[Any], train: NDArray[np.intp], test: NDArray[np.intp]) -> Losses:
        """`predicted` holds risks. A pair counts if one of the two is known to have had the event first."""
        time, event = self.time[test], self.event[test]
        first = event[:, None] & ((time[:, None] < time) | ((time[:, None] == time) & ~event))
        wrong = first * (1 - np.sign(predicted[:, None] - predicted)) / 2
        return wrong.sum(axis=0) + wrong.sum(axis=1), (first.sum(axis=0) + first.sum(axis=1)).astype(float)

    def missed(self, predicted: NDArray[Any], test: NDArray[np.intp]) -> NDArray[np.bool_]:
        """Those that are in the wrong order in most of their pairs."""
        wrong, pairs = self.losses(predicted, test, test)
        return 2 * wrong > pairs

    def lack(self, train: NDArray[np.intp]) -> str | None:
        if len(train) < _FEWEST_TO_LEARN_FROM:
            return f"fewer than {_FEWEST_TO_LEARN_FROM} training samples"
        return None if self.event[train].sum() >= 2 else "fewer than two events among the training samples"

    def chance(self) -> float:
        return 0.5


def _side(direction: float, down: str, up: str) -> str | None:
    return up if direction > 0 else down if direction < 0 else None


def _finite(name: str, values: ArrayLike) -> NDArray[np.float64]:
    numbers = np.asarray(values, np.float64)
    if numbers.ndim != 1 or not np.isfinite(numbers).all():
        raise InputError(f"The outcome {quoted([name])} needs a finite number for each sample.")
    return numbers


def _exact(number: float) -> str:
    return repr(number + 0.0).removesuffix(".0")
