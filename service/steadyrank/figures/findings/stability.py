"""How alike the runs' lists are, against random lists, against shuffles, and with modules."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from steadyrank.errors import counted
from steadyrank.figures.findings.finding import Basis, Estimate, Finding, nearest
from steadyrank.figures.results import Results
from steadyrank.figures.wording import spanned
from steadyrank.queries.shuffles import for_baseline
from steadyrank.queries.universe import how_to_declare
from steadyrank.wording import percent

_LEVEL = 0.05
_TIES_WORTH_SAYING = 0.05


@dataclass(frozen=True)
class TooFewRuns(Finding):
    asks = "How stable is it?"

    basis: Basis

    def sentences(self) -> Iterator[str]:
        runs, among, features = self.basis.runs, self.basis.among, counted(self.basis.k, "feature")
        if among < 2:
            yield f"Stability takes at least two runs, and there {'is one' if among else 'are none'} so far."
        elif runs:
            yield (
                f"Only {self.basis} {'ranks' if runs == 1 else 'rank'} {features}: too few to say, at that k."
            )
        else:
            yield f"None of the {among:,} runs ranks {features}, so there is nothing to compare at that k."


@dataclass(frozen=True)
class TopLists(Finding):
    asks = "How stable is it?"
    in_brief = 1

    experiment: str
    basis: Basis
    shared: float
    distance: Estimate
    tied_share: float
    universe: int | None

    @classmethod
    def of(cls, results: Results) -> Self:
        row, dice = results.stability_at_k(), measure(results, "dice")
        distance, universe = Estimate.of(row, "canberra_norm"), results.snapshot.universe
        return cls(
            results.name, Basis.of(results), dice.value * results.k, distance, row["tied_share"], universe
        )

    def sentences(self) -> Iterator[str]:
        yield (
            f"Over {self.basis}, two runs share {self.shared:,.1f} of their top {self.basis.k:,} on average."
        )
        if self.distance.is_known:
            yield (
                f"The normalised Canberra distance of those lists is {self.distance}, where 0 means "
                "identical lists and 1 random ones."
            )
        if self.tied_share > _TIES_WORTH_SAYING:
            yield f"A draw among tied scores decided {percent(self.tied_share)} of those places."
        if self.universe is None:
            yield _no_universe(self.experiment)


@dataclass(frozen=True)
class Signatures(Finding):
    asks = "How stable is it?"
    in_brief = 2

    experiment: str
    lengths: tuple[int, ...]
    nogueira: Estimate
    jaccard: Estimate
    universe: int | None

    @classmethod
    def of(cls, results: Results) -> Self:
        lengths, universe = tuple(results.snapshot.depths.tolist()), results.snapshot.universe
        return cls(results.name, lengths, measure(results, "nogueira"), measure(results, "jaccard"), universe)

    def sentences(self) -> Iterator[str]:
        yield (
            f"The {len(self.lengths):,} runs keep {spanned(self.lengths, 'feature')} each "
            f"(median {np.median(self.lengths):g}), so their lists are compared whole."
        )
        if self.nogueira.is_known:
            yield f"Nogueira's stability is {self.nogueira}, where 1 means identical lists and 0 random ones."
        if self.jaccard.is_known:
            yield (
                f"The mean Jaccard index is {self.jaccard}, where 1 means identical lists and 0 no shared "
                "feature."
            )
        if self.universe is None:
            yield _no_universe(self.experiment)


def stability_finding(results: Results) -> Finding:
    if results.signatures:
        return Signatures.of(results)
    return TopLists.of(results) if Basis.of(results).suffices else TooFewRuns(Basis.of(results))


@dataclass(frozen=True)
class AgainstNoise(Finding):
    asks = "Steadier than noise?"

    basis: Basis
    distance: float
    shuffled: tuple[float, float, float]
    """The shuffles' least, median and greatest distance."""
    p_value: float
    runs_each: tuple[int, ...]
    any_selected: bool

    @classmethod
    def of(cls, results: Results) -> Self | None:
        table = results.baseline.dropna(subset="p_value")
        table = table.loc[[Basis.of(results, k).suffices for k in table["k"]]]
        if table.empty:
            return None
        row = nearest(table, results.k)
        return cls(
            Basis.of(results, row["k"]),
            row["canberra_norm"],
            (row["null_low"], row["null_median"], row["null_high"]),
            row["p_value"],
            tuple(each.runs for each in for_baseline(results.snapshot)),
            len(results.selection) > 0,
        )

    @property
    def verdict(self) -> str:
        if self.p_value <= _LEVEL:
            return "Yes."
        return "The shuffles are too few to tell." if self.distance < self.shuffled[0] else "No."

    def sentences(self) -> Iterator[str]:
        low, median, high = self.shuffled
        shuffles = f"{counted(len(self.runs_each), 'shuffle')} of the outcome"
        if set(self.runs_each) != {self.basis.among}:
            shuffles += f", of {spanned(self.runs_each, 'run')} each"
        spread = f", from {low:.2f} to {high:.2f}" * (len(self.runs_each) > 1)
        yield self.verdict
        yield (
            f"At k = {self.basis.k:,} the distance is {self.distance:.2f} over {self.basis}. With "
            f"{shuffles}, it is {median:.2f}{spread} (p = {self.p_value:.2g})."
        )
        if self.any_selected and self.verdict == "No.":
            yield "That is of the order of the whole list, and does not undo the selection."


@dataclass(frozen=True)
class WithModules(Finding):
    asks = "Do modules matter?"

    modules: str
    basis: Basis
    corrected: Estimate
    plain: float

    @classmethod
    def of(cls, results: Results) -> Self | None:
        if results.modules is None or not Basis.of(results).suffices:
            return None
        corrected = Estimate.of(results.stability_at_k(results.modules), "canberra_norm")
        plain = results.stability_at_k()["canberra_norm"]
        return cls(results.modules, Basis.of(results), corrected, plain) if corrected.is_known else None

    def sentences(self) -> Iterator[str]:
        yield (
            f"When swaps within the modules “{self.modules}” are discounted, the distance at k = "
            f"{self.basis.k:,} is {self.corrected} over {self.basis}, against {self.plain:.2f} when they "
            "count in full."
        )


def measure(results: Results, name: str) -> Estimate:
    """One row of `agreement`."""
    return Estimate.of(results.agreement.set_index("measure").to_dict("index")[name], "value")


def _no_universe(experiment: str) -> str:
    return (
        "There is no comparison with random lists, since the number of candidate features is unknown. "
        f"Declare it: {how_to_declare(experiment)}"
    )
