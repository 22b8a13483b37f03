"""Findings that cast doubt on the others."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from steadyrank.figures.findings.finding import Finding
from steadyrank.figures.results import Results
from steadyrank.queries.lists import lists_of

_SHORTEST_TO_REPEAT = 20  # Shorter lists can be the same by merit.
_PLACES_COMPARED = 100


@dataclass(frozen=True)
class OutOfDate(Finding):
    asks = "Is it current?"
    is_caution = True

    message: str

    def sentences(self) -> Iterator[str]:
        yield "No, so nothing is concluded from it."
        yield self.message


@dataclass(frozen=True)
class Repeats(Finding):
    asks = "Do runs repeat one another?"
    is_caution = True

    runs: int
    distinct: int
    what: Literal["training set", "list"]

    @classmethod
    def of(cls, results: Results) -> Self | None:
        snapshot = results.snapshot
        trained = [each.training_set for each in snapshot.annotations() if each.trained]
        if repeated := len(trained) - len(set(trained)):
            return cls(len(snapshot), len(snapshot) - repeated, "training set")
        if len(trained) == len(snapshot) and results.resampling and not results.resampling.outside:
            return None
        lists = lists_of(snapshot, _PLACES_COMPARED)
        tops = [
            lists[run].tobytes() for run in np.flatnonzero(snapshot.depths >= _SHORTEST_TO_REPEAT).tolist()
        ]
        repeated = len(tops) - len(set(tops))
        return cls(len(snapshot), len(snapshot) - repeated, "list") if repeated else None

    def sentences(self) -> Iterator[str]:
        kinds = f"{self.distinct:,} distinct {self.what}{'s' * (self.distinct > 1)}"
        yield f"Yes: the {self.runs:,} runs hold only {kinds}."
        yield (
            "Repeats agree with each other, so the lists look steadier, and the intervals narrower, than "
            "they are."
        )
        if self.what == "list":
            yield "Check that each run had samples of its own, and that no file was added twice."
        else:
            yield (
                "Keep one run for each training set, unless it is the ranker's own randomness that you study."
            )
