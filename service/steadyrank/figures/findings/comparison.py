"""Which of two experiments is steadier, and whether they find the same features."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Self

import numpy as np

from steadyrank import notes
from steadyrank.errors import counted
from steadyrank.figures.findings.finding import Basis, Estimate, Finding
from steadyrank.figures.findings.stability import measure
from steadyrank.figures.results import Results, common_k, comparable
from steadyrank.queries.compare import compare
from steadyrank.queries.likeness import are_paired, names_meet, training_size, universes_differ

_SIZES_ALIKE = 0.95


@dataclass(frozen=True)
class LeftOut(Finding):
    is_caution = True

    experiment: str
    runs: int
    out_of_date: str | None

    @property
    def question(self) -> str:
        return f"And {self.experiment}?"

    def sentences(self) -> Iterator[str]:
        if self.out_of_date:
            yield f"It is left out. {self.out_of_date}"
        elif self.runs > 1:
            yield f"It is left out: fewer than two of its {self.runs:,} runs rank a feature."
        else:
            yield f"It is left out: it has {'one run' if self.runs else 'no runs'}, and stability takes two."


@dataclass(frozen=True)
class Side:
    name: str
    basis: Basis
    universe: int | None
    signatures: bool
    trained_on: int | None
    distance: float
    nogueira: Estimate | None
    """Of the whole lists, where both experiments give signatures."""


@dataclass(frozen=True)
class Comparison(Finding):
    first: Side
    second: Side
    one_universe: bool
    names_meet: bool
    paired: bool
    difference: Estimate
    """The second's distance, less the first's."""
    shared: float
    shared_in_first: float

    @classmethod
    def of(cls, first: Results, second: Results) -> Self:
        k, snapshots = common_k([first, second]), (first.snapshot, second.snapshot)
        with notes.collected(progress=True):  # Its sentences say the same.
            rows = compare(list(snapshots), k).to_dict("records")
        one, other = (
            Side(
                each.name,
                Basis.of(each, k),
                each.snapshot.universe,
                each.signatures,
                training_size(each.snapshot),
                row["canberra_norm"],
                measure(each, "nogueira") if first.signatures and second.signatures else None,
            )
            for each, row in zip((first, second), rows, strict=True)
        )
        return cls(
            one,
            other,
            not universes_differ(*snapshots),
            names_meet(*snapshots),
            are_paired(*snapshots),
            Estimate.of(rows[1], "difference", "difference_low", "difference_high"),
            rows[1]["shared"],
            rows[0]["shared"],
        )

    @property
    def question(self) -> str:
        return f"{self.second.name} or {self.first.name}?"

    def sentences(self) -> Iterator[str]:
        first, second, k = self.first, self.second, self.first.basis.k
        if few := [each for each in (first, second) if not each.basis.suffices]:
            reach = f"{few[0].basis} of {few[0].name} {'ranks' if few[0].basis.runs == 1 else 'rank'}"
            yield f"They cannot be compared at k = {k:,}: {reach} {counted(k, 'feature')}."
            return
        if not self.one_universe:
            sizes = first.universe and second.universe and first.universe != second.universe
            how = f" ({second.universe:,} and {first.universe:,})" if sizes else ""
            yield f"Neither can be called more stable, since they were ranked from different features{how}."
        elif unknown := [each.name for each in (first, second) if each.universe is None]:
            yield (
                f"Neither can be called more stable until the universe of {' and of '.join(unknown)} is "
                "declared."
            )
        else:
            yield from self._stability()
        if not self.names_meet:
            yield "Their feature names do not meet, so nothing says whether they find the same ones."
        elif not np.isnan(self.shared):
            yield (
                f"A run of one shares {self.shared:,.1f} of its top {k:,} with a run of the other, where "
                f"two runs of {first.name} share {self.shared_in_first:,.1f}."
            )

    def _stability(self) -> Iterator[str]:
        first, second, at = self.first, self.second, f"At k = {self.first.basis.k:,}"
        if first.nogueira and second.nogueira and first.nogueira.is_known and second.nogueira.is_known:
            yield (
                f"Over their whole lists, Nogueira's stability is {second.nogueira} for {second.name} and "
                f"{first.nogueira} for {first.name}; higher is more stable."
            )
        elif short := [each.name for each in (first, second) if each.signatures]:
            yield f"{short[0]} gives short signatures, so only the first places of the lists can be compared."
        if not self.difference.is_known:
            yield f"{at} the lists cannot differ, so there is nothing to compare."
            return
        if np.isnan(self.difference.low):
            yield f"{at} the runs are too few, or too alike, to tell which is more stable."
        elif self.difference.low <= 0 <= self.difference.high:
            yield f"{at}, neither is clearly more stable."
        else:
            yield f"{at}, {(second if self.difference.value < 0 else first).name} is more stable."
        small, large = sorted([first.trained_on or 0, second.trained_on or 0])
        if 0 < small < _SIZES_ALIKE * large:
            yield (
                f"The contest is not fair: {second.name} was trained on {second.trained_on:,} samples and "
                f"{first.name} on {first.trained_on:,}, and larger training sets make any method look "
                "steadier."
            )
        paired = self.paired and first.basis.runs == first.basis.among == second.basis.runs
        yield (
            f"The normalised Canberra distance is {second.distance:.2f} for {second.name} ({second.basis}) "
            f"and {first.distance:.2f} for {first.name} ({first.basis}), a {'paired ' * paired}difference of "
            f"{self.difference}."
        )


def comparison_findings(results: Sequence[Results]) -> list[Finding]:
    """A verdict on every pair, each at the k that suits those two, and why any experiment is left out."""
    usable = comparable(results)
    left_out = [
        LeftOut(each.name, len(each.snapshot), each.out_of_date) for each in results if each not in usable
    ]
    return [*(Comparison.of(*pair) for pair in combinations(usable, 2)), *left_out]
