"""Whether there are enough runs, and whether any is odd."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress
from typing import Self

import numpy as np
import pandas as pd

from steadyrank.figures.findings.finding import Basis, Finding
from steadyrank.figures.results import PRECISION, Results
from steadyrank.figures.wording import agreeing
from steadyrank.measures.depths import far_shorter
from steadyrank.measures.outliers import are_reversed
from steadyrank.spelling import command
from steadyrank.wording import listed


@dataclass(frozen=True)
class EnoughRuns(Finding):
    asks = "Enough runs?"

    basis: Basis
    margin: float
    needed: int

    @classmethod
    def of(cls, results: Results) -> Self | None:
        if results.signatures or not Basis.of(results).suffices or results.convergence.empty:
            return None
        last = results.convergence.to_dict("records")[-1]
        if pd.isna(last["runs_needed"]) or last["canberra_norm"] == 0:
            return None
        return cls(Basis.of(results), last["ci_high"] - last["canberra_norm"], int(last["runs_needed"]))

    def sentences(self) -> Iterator[str]:
        yield f"With {self.basis}, the distance at k = {self.basis.k:,} is known to ±{self.margin:.3f}."
        if self.needed > self.basis.runs:
            yield f"Narrowing that to ±{PRECISION} would take about {self.needed:,} runs."
        else:
            yield f"That is within ±{PRECISION}, so more runs would change it little."


@dataclass(frozen=True)
class OddRuns(Finding):
    asks = "Is a run odd?"

    basis: Basis
    judged: bool
    """Whether the runs that reach k have a verdict on their distances."""
    far: dict[str, float]
    """The mean distance of each run that stands apart."""
    typical_distance: float
    reversed: tuple[str, ...]
    short: dict[str, int]
    """The depth of each run that is far shorter than the rest, or does not reach k."""
    typical_depth: float
    own_runs: bool
    """Whether steadyrank ranked them itself, so that none can be a wrong file."""

    @classmethod
    def of(cls, results: Results) -> Self | None:
        table, depths, basis = results.outliers, results.snapshot.depths, Basis.of(results)
        if not basis.suffices:
            return None
        flagged = table["outlier"].fillna(False).to_numpy(bool)
        swapped = flagged & are_reversed(table["same_direction"].to_numpy())
        short = (far_shorter(depths) | (depths < results.k)) & (not results.signatures)
        found = cls(
            basis,
            bool(table["outlier"].notna().all()),
            dict(table.loc[flagged & ~swapped, ["run", "mean_distance"]].itertuples(index=False, name=None)),
            table["mean_distance"].dropna().median(),
            tuple(table["run"][swapped]),
            dict(compress(zip(results.snapshot.run_names, depths.tolist(), strict=True), short)),
            float(np.median(depths)),
            results.resampling is not None and not results.resampling.outside,
        )
        return found if found.judged or found.reversed or found.short else None

    def sentences(self) -> Iterator[str]:
        if self.reversed:
            yield (
                f"The effects in {listed(self.reversed)} go against those of the other runs: check "
                f"{agreeing(self.reversed, 'its', 'their')} contrast."
            )
        if self.far:
            yield (
                f"Among {self.basis} at k = {self.basis.k:,}, {listed(self.far)} "
                f"{agreeing(self.far, 'stands', 'stand')} apart, at a mean distance of "
                f"{np.mean(list(self.far.values())):.2f} from the others, where {self.typical_distance:.2f} "
                "is typical."
            )
        if self.short:
            yield (
                f"{listed(self.short)} {agreeing(self.short, 'ranks', 'rank')} fewer features than the rest: "
                f"{agreeing(self.short, '', 'down to ')}{min(self.short.values()):,}, where "
                f"{self.typical_depth:,.0f} is typical."
            )
        if self.far and self.own_runs:
            yield (
                "The runs differ only in their samples, so look at those. Excluding runs would flatter the "
                "rest."
            )
        elif self.far or self.reversed:
            yield f"{command('exclude')} takes a faulty run out of every result."
        elif self.judged:
            yield f"Among {self.basis} at k = {self.basis.k:,}, no list stands apart."
