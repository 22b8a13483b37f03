"""A data set's own outcome, where some samples or all of them lack one."""

from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike, NDArray

from steadyrank.errors import InputError, counted
from steadyrank.model.outcome import Classes, Outcome


def with_gaps(filled: Outcome | None, known: ArrayLike) -> Outcome:
    """The outcome of all samples, from that of the `known` ones."""
    known = np.asarray(known, np.bool_)
    return filled if filled is not None and known.all() else Incomplete(filled, known)


@dataclass(frozen=True, eq=False)
class Incomplete(Outcome):
    """It can be stored and shown. To be analysed, it must first lose the samples that lack it."""

    present: Outcome | None
    has_one: NDArray[np.bool_]

    def __post_init__(self) -> None:
        is_plain = not isinstance(self.present, Incomplete) and self.has_one.ndim == 1
        if not is_plain or self.has_one.sum() != (0 if self.present is None else len(self.present)):
            raise InputError("An outcome needs an entry for each sample that has one.")
        object.__setattr__(self, "name", "" if self.present is None else self.present.name)

    @property
    def known(self) -> NDArray[np.bool_]:
        return self.has_one

    @property
    def filled(self) -> Outcome | None:
        return self.present

    def __len__(self) -> int:
        return len(self.has_one)

    def columns(self) -> dict[str, NDArray[Any]]:
        columns = {} if self.present is None else self.present.columns()
        gap = None if isinstance(self.present, Classes) else np.nan
        return {name: np.append(column, [gap])[self._places] for name, column in columns.items()}

    def texts(self) -> list[str]:
        """A sample that lacks it has the empty text."""
        texts = [*([] if self.present is None else self.present.texts()), ""]
        return [texts[at] for at in self._places.tolist()]

    def take(self, positions: ArrayLike) -> Any:
        places = self._places[np.asarray(positions, np.intp)]
        kept = places[places >= 0]
        return with_gaps(
            self.present.take(kept) if self.present is not None and len(kept) else None, places >= 0
        )

    def describe(self) -> str:
        if self.present is None:
            return "no outcome of its own"
        return (
            f"{self.present.describe()}; "
            f"{counted(int((~self.has_one).sum()), 'sample has', 'samples have')} none"
        )

    def identity(self) -> list[Any]:
        return [self.texts(), None if self.present is None else self.present.identity()]

    def __hash__(self) -> int:
        return hash(self.name)

    def classes(self, what: str) -> NoReturn:
        lack = "the data set has no outcome of its own" if self.present is None else "some samples have none"
        raise InputError(f"{what} needs classes, and {lack}.")

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise InputError("Some of these samples have no outcome.")

    higher_in = strata = losses = missed = lack = chance = _refuse

    @property
    def _places(self) -> NDArray[np.intp]:
        return np.where(self.has_one, np.cumsum(self.has_one) - 1, -1)
