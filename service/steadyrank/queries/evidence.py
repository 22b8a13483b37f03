"""The real runs set against the shuffles: what a selection rests on, or why none can be made."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from steadyrank import limits
from steadyrank.analysis.selection import unranked_score
from steadyrank.errors import ConflictError, InputError, counted, quoted
from steadyrank.measures.selection.false_discoveries import length_range, pooled_p_values, shuffles_needed
from steadyrank.model.effects import AllSamplesTest
from steadyrank.model.recipe import Enrichment, Resampling
from steadyrank.operations.renewing import out_of_date
from steadyrank.queries.cache.real_scores import RealScores, has_own_statistic
from steadyrank.queries.cache.shuffled_scores import cut_depth, shuffled_scores
from steadyrank.queries.cohort import cohort_size
from steadyrank.queries.shuffles import for_baseline, for_selection, how_to_shuffle
from steadyrank.queries.universe import how_to_declare
from steadyrank.spelling import command, option
from steadyrank.store.cached_arrays import Arrays
from steadyrank.store.experiment import shuffle_rows, stored_test
from steadyrank.store.snapshot import Snapshot

Numbers = NDArray[np.float64]
Kind = Literal[
    "no runs",
    "out of date",
    "no shuffles",
    "old shuffles",
    "too few shuffles",
    "too few runs",
    "no universe",
    "empty lists",
    "no statistic",
]

DEFAULT_FDR = 0.1

_FEWEST_REAL_RUNS = 7 / 8
_PLACES = 400


@dataclass(frozen=True)
class Obstacle:
    """Why no selection can be made. That is not the same as a selection of nothing."""

    kind: Kind
    message: str
    """Whole, with the command that removes it."""


@dataclass(frozen=True, eq=False)
class Evidence:
    """A feature's score is its mean rank or, by statistic, minus the mean size of that. Low is good."""

    snapshot: Snapshot
    by: str

    @cached_property
    def arrays(self) -> Arrays:
        """The arrays of `RealScores`."""
        return self.snapshot.once(RealScores(self.by), lambda: RealScores(self.by).of(self.snapshot))

    @cached_property
    def scores(self) -> Numbers:
        """By feature code."""
        return RealScores(self.by).scores(self.snapshot, self.arrays)

    @property
    def mean_ranks(self) -> Numbers:
        """By feature code."""
        return RealScores(self.by).scores(self.snapshot, self.arrays, "rank")

    @property
    def q_values(self) -> Numbers:
        """By feature code."""
        return self.arrays["q_values"]

    @property
    def candidates(self) -> NDArray[np.intp]:
        """The codes of the features that have a score."""
        return np.flatnonzero(self.arrays["counts"])

    def expected_false(self, codes: NDArray[np.intp]) -> Numbers:
        """For the head of the list, the false features to expect down to each place."""
        return self.arrays["expected_false"][codes]

    @property
    def real(self) -> Numbers:
        """The scores of the whole universe, ascending."""
        known, universe = np.sort(self.scores[self.candidates]), self.snapshot.universe or 0
        return np.pad(known, (0, universe - len(known)), constant_values=unranked_score(universe, self.by))

    def band(self) -> tuple[NDArray[np.intp], Numbers]:
        """Some places of the list, and the least, median and greatest size of the shuffles' scores there."""
        places = np.unique(np.geomspace(1, self.shuffled.shape[1], _PLACES).round().astype(np.intp))
        return places, np.quantile(np.abs(self.shuffled[:, places - 1]), [0, 0.5, 1], axis=0)

    def length_range(self, fdr: float) -> tuple[int, int] | None:
        """How long the list would be with other shuffles, nine times in ten. None if it is empty."""
        length = self.selected(fdr)
        return length_range(self.real, self.shuffled, fdr, length) if length else None

    def p_values(self) -> Numbers:
        """By feature code, from where its score falls among the shuffles'."""
        return pooled_p_values(self.scores, self.shuffled)

    @property
    def shuffled(self) -> Numbers:
        """A row like `real` for each shuffle."""
        return shuffled_scores(self.snapshot, self.by)

    @property
    def shuffles(self) -> int:
        return len(self.runs_each)

    @property
    def runs_each(self) -> list[int]:
        return [each.runs for each in for_selection(self.snapshot)]

    @property
    def p_global(self) -> float:
        """The p-value of "no feature goes with the outcome"."""
        return float(self.arrays["p_global"])

    @cached_property
    def on_halves(self) -> bool | None:
        """Whether the runs were trained on about half of the samples, or fewer. None if that is not known."""
        recipe = self.snapshot.recipe
        if isinstance(recipe, Resampling):
            splitting = recipe.splitting
            return splitting.scheme == "pairs" or splitting.folds == 2 or (splitting.fraction or 1) <= 0.5
        sizes = [each.trained for each in self.snapshot.annotations() if each.trained]
        return bool(2 * np.median(sizes) <= cohort_size(self.snapshot) + 2) if len(sizes) > 1 else None

    def selected(self, fdr: float) -> int:
        return int(np.count_nonzero(self.q_values <= fdr))


@dataclass(frozen=True, eq=False)
class Tested(Evidence):
    """The stored test on all samples. The runs give only `mean_ranks` and the other totals."""

    test: AllSamplesTest

    @cached_property
    def scores(self) -> Numbers:
        """By feature code, its place in the order of the q-values and then the deviates. Equals share one."""
        keys = np.array([-np.nan_to_num(self._deviates, nan=-1), self.q_values])
        order, places = np.lexsort(keys), np.empty(keys.shape[1])
        places[order] = np.cumsum(np.any(keys[:, order] != np.roll(keys[:, order], 1, axis=1), axis=0))
        return places

    @cached_property
    def q_values(self) -> Numbers:
        return self._by_code(self.test.q_values, 1.0)

    @property
    def candidates(self) -> NDArray[np.intp]:
        return np.flatnonzero((self.arrays["counts"] > 0) | ~np.isnan(self._deviates))

    def expected_false(self, codes: NDArray[np.intp]) -> Numbers:
        return self.q_values[codes] * np.arange(1, len(codes) + 1)

    @property
    def real(self) -> Numbers:
        """Minus the deviates of the features that were tested, ascending."""
        return np.sort(-self.test.scores[~np.isnan(self.test.scores)])

    def band(self) -> tuple[NDArray[np.intp], Numbers]:
        return np.array(self.test.shuffling.places, np.intp), np.array(self.test.shuffling.band)

    def length_range(self, fdr: float) -> None:
        return None

    def p_values(self) -> Numbers:
        """NaN for a feature that was not tested."""
        return self._by_code(self.test.effects.p_value, np.nan)

    @property
    def shuffles(self) -> int:
        return self.test.shuffling.shuffles

    @property
    def p_global(self) -> float:
        return self.test.shuffling.p_global

    @cached_property
    def _deviates(self) -> Numbers:
        return self._by_code(self.test.scores, np.nan)

    @cached_property
    def _places(self) -> NDArray[np.intp]:
        return self.test.effects.places(self.snapshot.dictionary)

    def _by_code(self, values: Numbers, rest: float) -> Numbers:
        return np.append(values, rest)[self._places]


def evidence(snapshot: Snapshot, by: str | None = None, fdr: float | None = None) -> Evidence:
    """It is refused where there is an `obstacle`. Without `fdr`, any number of shuffles will do."""
    if found := obstacle(snapshot, fdr, by):
        raise (ConflictError if found.kind == "out of date" else InputError)(found.message)
    by = by or default_by(snapshot)
    if by == "test" and (test := stored_test.load(snapshot)):
        return Tested(snapshot, by, test)
    return Evidence(snapshot, by)


def default_by(snapshot: Snapshot) -> str:
    return "test" if stored_test.about(snapshot) else "statistic" if has_own_statistic(snapshot) else "rank"


def obstacle(snapshot: Snapshot, fdr: float | None = DEFAULT_FDR, by: str | None = None) -> Obstacle | None:
    """What keeps `select` from giving an answer at that level, if anything does."""
    name, by = quoted([snapshot.name]), by or default_by(snapshot)
    if not len(snapshot):
        return Obstacle("no runs", f"{name} has no runs that count, so there is nothing to select from.")
    if message := out_of_date(snapshot):
        return Obstacle("out of date", message)
    if isinstance(recipe := snapshot.recipe, Enrichment) and (
        by != "test" or not stored_test.about(snapshot)
    ):
        return _lack_for_sets(snapshot, recipe)
    if by == "test":
        return _lack_of_test(snapshot, fdr)
    if lack := _lack_of_shuffles(snapshot, fdr):
        return lack
    if len(snapshot) < _FEWEST_REAL_RUNS * (most := max(each.runs for each in for_selection(snapshot))):
        return Obstacle(
            "too few runs",
            f"{name} has {counted(len(snapshot), 'run that counts', 'runs that count')}, and a shuffle has "
            f"{most:,}. A mean over fewer runs is more often extreme, so noise would be selected.\n"
            f"Add or restore runs until there are {int(np.ceil(_FEWEST_REAL_RUNS * most)):,}.",
        )
    if cut_depth(snapshot) == 0:
        return Obstacle(
            "empty lists",
            f"Half of the real and shuffled runs of {name} rank no feature, as when lists are cut by "
            "significance. Such lists give no honest error rate.\nStore whole lists, with every feature "
            "that was tested; for a sparse model, use a weaker penalty.",
        )
    if snapshot.universe is None:
        return Obstacle(
            "no universe",
            f"A selection needs the number of features that {name} was ranked from.\n"
            f"Declare it: {how_to_declare(snapshot.name)}",
        )
    return _lack_of_statistic(snapshot) if by == "statistic" else None


def _lack_for_sets(snapshot: Snapshot, recipe: Enrichment) -> Obstacle:
    if stored_test.about(snapshot):
        return Obstacle("no statistic", f"Gene sets are selected by their test.\nLeave out {option('by')}.")
    return Obstacle(
        "no shuffles",
        f"The gene sets of {quoted([snapshot.name])} have no test, which needs the data set of "
        f"{quoted([recipe.enrich])}.\nOnce that is linked to it: {command('shuffle', snapshot.name)}",
    )


def _lack_of_test(snapshot: Snapshot, fdr: float | None) -> Obstacle | None:
    name, about = quoted([snapshot.name]), stored_test.about(snapshot)
    if about is None and has_own_statistic(snapshot):
        return Obstacle(
            "no shuffles", f"{name} has no test on all samples.\nTo make it: {how_to_shuffle(snapshot)}"
        )
    if about is None:
        return Obstacle(
            "no statistic",
            f"Only a built-in ranker with a statistic, such as limma, is tested on all samples, and {name} "
            f"has another.\nGive {option('by', 'rank')}.",
        )
    shuffles, asked = about.shuffling.shuffles, about.shuffling.asked
    if fdr is None or not shuffles or shuffles >= shuffles_needed(fdr):
        return None
    more = command("shuffle", snapshot.name, fdr=fdr)
    can_grow = shuffles == asked and shuffles_needed(fdr) <= limits.SHUFFLES
    return Obstacle(
        "too few shuffles",
        f"A false discovery rate of {fdr:g} takes at least {counted(shuffles_needed(fdr), 'shuffle')}, and "
        f"the test of {name} has {shuffles:,}.\n"
        + (
            f"To make more: {more}" if can_grow else f"It can have no more, so give a higher {option('fdr')}."
        ),
    )


def _lack_of_shuffles(snapshot: Snapshot, fdr: float | None) -> Obstacle | None:
    name, number = quoted([snapshot.name]), len(for_selection(snapshot))
    needed = 1 if fdr is None else shuffles_needed(fdr)
    if number >= needed:
        return None
    stored, old = len(shuffle_rows.of(snapshot)), len(for_baseline(snapshot)) - number
    if not stored:
        return Obstacle(
            "no shuffles",
            f"{name} has no shuffles, so nothing says which of its features are more than noise.\n"
            f"To make them: {how_to_shuffle(snapshot, needed if needed > 19 else None)}",
        )
    if old:
        return Obstacle(
            "old shuffles",
            f"An earlier release stored {counted(old, 'shuffle')} of {name}, without the ranks that a "
            "selection needs.\n"
            f"To fill them in: {how_to_shuffle(snapshot, needed if needed > stored else None)}",
        )
    idle = f" ({command('shuffles', snapshot.name)} says why {stored - number:,} more do not)" * (
        stored > number
    )
    higher = f" These allow {option('fdr', np.ceil(1000 / (number + 1)).item() / 1000)}." * (number > 3)
    return Obstacle(
        "too few shuffles",
        f"A {'selection' if fdr is None else f'false discovery rate of {fdr:g}'} takes at least "
        f"{counted(needed, 'shuffle')}, and {name} has {counted(number, 'that counts', 'that count')}{idle}."
        f"{higher}\nTo make more, unless the study is too small to have them: "
        f"{how_to_shuffle(snapshot, needed + stored - number)}",
    )


def _lack_of_statistic(snapshot: Snapshot) -> Obstacle | None:
    lacking = np.isin(snapshot.run_ids, Evidence(snapshot, "statistic").arrays["lacking"])
    if lacking.any():
        run = int(lacking.argmax())
        (rule,) = snapshot.rules_of([snapshot.run_ids[run]])
        which = f"Run {quoted([snapshot.run_names[run]])}, ranked by {rule},"
    elif without := [each for each in for_selection(snapshot) if not each.has_statistic]:
        which = f"Shuffle {without[0].permutation}"
    else:
        return None
    return Obstacle(
        "no statistic",
        f"{which} carries no test statistic, such as t or F. The sizes of effects, coefficients and "
        f"importances cannot be set against a shuffle's.\nGive {option('by', 'rank')}.",
    )
