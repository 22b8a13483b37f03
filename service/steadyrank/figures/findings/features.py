"""Which features to report, and whether they hold in another cohort. No other finding names a feature."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

from steadyrank.errors import counted
from steadyrank.figures.findings.finding import Finding
from steadyrank.figures.results import Results
from steadyrank.figures.wording import agreeing, feature_names, level, spanned
from steadyrank.model.recipe import what_is_ranked
from steadyrank.queries.cache.real_scores import has_own_statistic
from steadyrank.queries.caveats import TINY
from steadyrank.queries.replicate import Replication
from steadyrank.queries.stability import are_signatures
from steadyrank.wording import listed

_NAMED = 5
_ALL = {1: "", 2: "both "}


@dataclass(frozen=True)
class Untested(Finding):
    asks = "Which features to report?"
    is_caution = True

    reason: str

    def sentences(self) -> Iterator[str]:
        yield (
            "These lists are untested. Noise also gives features that recur from run to run, so none counts "
            "as found."
        )
        yield self.reason


@dataclass(frozen=True)
class Selected(Finding):
    asks = "Which features to report?"
    in_brief = 2

    fdr: float
    number: int
    expected_false: float
    leaders: tuple[tuple[str, str | None], ...]
    """The first few, each with its direction in words where that is known."""
    runs: int
    runs_each: tuple[int, ...]
    """Of each shuffle."""
    by: str
    finds_little: bool
    """By rank, training sets of over half the samples have little power."""
    signatures: bool
    shuffles: int = 0
    """Those that the q-values rest on."""
    lengths: tuple[int, int] | None = None
    """How long the list would be with other shuffles."""
    may_be_a_model: bool = False
    """Whether the ranker may weigh features together, as a lasso or an SVM does."""
    noun: str = "feature"

    @classmethod
    def of(cls, results: Results) -> Self:
        table, found = results.selection, results.evidence
        first = table.head(_NAMED)
        directions = results.directions(first)
        return cls(
            results.fdr,
            len(table),
            table["expected_false"].iloc[-1] if len(table) else 0.0,
            tuple(zip(feature_names(first), directions, strict=True)),
            len(results.snapshot),
            tuple(found.runs_each),
            results.selected_by,
            found.by == "rank" and found.on_halves is False,
            are_signatures(results.snapshot),
            found.shuffles,
            found.length_range(results.fdr),
            found.by == "rank" and not has_own_statistic(results.snapshot),
            what_is_ranked(results.snapshot.recipe),
        )

    def sentences(self) -> Iterator[str]:
        rate = f"a false discovery rate of {level(self.fdr)}"
        if self.number:
            false = "fewer than one" if self.expected_false < 1 else f"about {self.expected_false:,.0f}"
            are = "is" if self.number == 1 else "are"
            yield (
                f"{counted(self.number, self.noun)} {are} selected at {rate}, and that is where to cut the "
                "list."
            )
            yield f"Expect {false} of them to be false." if self.number > 1 else ""
            yield self._leaders()
        else:
            yield f"None. No {self.noun} is selected at {rate}."
        yield self._basis()
        if self.lengths and self.lengths[0] < self.lengths[1]:
            yield f"Other shuffles would select from {self.lengths[0]:,} to {self.lengths[1]:,}."
        if self.number and self.may_be_a_model:
            yield (
                "Selected means ranked higher than on shuffled outcomes. A model such as a lasso or an SVM "
                "may rightly pick a feature that does not go with the outcome by itself, so look at its "
                "effect."
            )
        if not self.number:
            yield "Effects too small for these samples to show may still exist."
        elif self.signatures:
            yield "Each run keeps only a few features, so one that is absent may still be real."
        if self.finds_little:
            yield "Runs on halves of the samples would have more power than these."

    def _basis(self) -> str:
        if self.by == "sets":
            return (
                f"Each set's enrichment was tested against {counted(self.shuffles, 'shuffle')} of the "
                "outcome."
            )
        if self.by == "test":
            against = (
                f"and had to pass both its p-value and {counted(self.shuffles, 'shuffle')} of the outcome."
            )
            return f"Each feature was tested on all samples, {against}" if self.shuffles else TINY
        each = "" if set(self.runs_each) == {self.runs} else f", of {spanned(self.runs_each, 'run')} each"
        return (
            f"This sets the mean {'rank' if self.by == 'rank' else 'test statistic'} over "
            f"{counted(self.runs, 'run')} against {counted(self.shuffles, 'shuffle')} of the outcome{each}."
        )

    def _leaders(self) -> str:
        groups: dict[str | None, list[str]] = {}
        for name, direction in self.leaders:
            groups.setdefault(direction, []).append(name)
        named = "; ".join(
            listed(names) + f", {_ALL.get(len(names), 'all ')}{direction}" * bool(direction)
            for direction, names in groups.items()
        )
        whole = agreeing(self.leaders, "It is", "They are")
        return (
            f"{whole if self.number == len(self.leaders) else f'The first {len(self.leaders)} are'} {named}."
        )


def selection_finding(results: Results) -> Finding:
    return Untested(results.obstacle.message) if results.obstacle else Selected.of(results)


@dataclass(frozen=True)
class Replicated(Finding):
    first: str
    second: str
    fdr: float
    taken: int
    from_selection: bool
    """If not, they are the first's consensus top k, which has no error rate."""
    matched: int
    matched_by: str
    levels: str
    no_verdict: str | None
    replicated: tuple[str, ...]
    opposite: int
    directed: int
    """The features whose direction is known in both."""
    tested: int = 0
    caveats: tuple[str, ...] = ()

    @classmethod
    def of(cls, first: str, second: str, fdr: float, found: Replication) -> Self:
        table = found.table
        return cls(
            first,
            second,
            fdr,
            len(table),
            found.source == "selection",
            found.matched,
            found.matched_by,
            found.levels,
            found.no_verdict,
            tuple(feature_names(table[table["replicated"].fillna(False).astype(bool)])),
            int(table["same_direction"].dropna().eq(False).sum()),
            int(table["same_direction"].count()),
            found.tested,
            tuple(found.caveats(second)),
        )

    @property
    def question(self) -> str:
        return f"Does {self.first} hold in {self.second}?"

    def sentences(self) -> Iterator[str]:
        if not self.taken:
            yield f"{self.first} selects no feature, so there is none to look for."
            return
        whose = (
            f"that {self.first} selects"
            if self.from_selection
            else f"at the top of the consensus of {self.first}"
        )
        taken = f"the {counted(self.taken, 'feature')} {whose}"
        if self.no_verdict or not self.tested:
            yield f"Not tested, for {taken}."
        else:
            number, verb = len(self.replicated), "replicates" if len(self.replicated) < 2 else "replicate"
            among = (
                f"Of {taken},"
                if self.tested == self.taken
                else f"Of {taken}, {self.tested:,} could be tested. Of those,"
            )
            yield (
                f"{among} {f'{number:,}' if number else 'none'} {verb} at a false discovery rate of "
                f"{level(self.fdr)}" + (f": {listed(self.replicated)}." if number else ".")
            )
        yield from self.caveats
        how_many = "All" if self.matched == self.taken else f"Only {self.matched:,}"
        yield f"{how_many} could be matched, by {self.matched_by}."
        if self.directed:
            yield (
                f"Of the {self.directed:,} with a direction in both, {self.opposite:,} "
                f"{'goes' if self.opposite == 1 else 'go'} the opposite way."
            )
        yield self.levels
        yield self.no_verdict or ""
