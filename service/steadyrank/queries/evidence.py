"""The real runs set against the shuffles: what a selection rests on, or why none can be made."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from steadyrank.analysis import selection
from steadyrank.analysis.selection import unranked_score
from steadyrank.errors import ConflictError, InputError, counted, quoted
from steadyrank.measures.selection.false_discoveries import shuffles_needed
from steadyrank.model.recipe import Resampling
from steadyrank.notes import note, warn
from steadyrank.operations.renewing import halves_command, out_of_date
from steadyrank.queries.cache.real_scores import RealScores, has_own_statistic
from steadyrank.queries.cache.shuffled_scores import cut_depth, shuffled_scores
from steadyrank.queries.cohort import cohort_size
from steadyrank.queries.shuffles import for_baseline, for_selection, how_to_shuffle, note_those_left_out
from steadyrank.queries.universe import how_to_declare
from steadyrank.spelling import command, option
from steadyrank.store.cached_arrays import Arrays
from steadyrank.store.experiment import shuffle_rows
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
_RUNS_TO_JUDGE_SHUFFLING = 6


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
        """Those of `RealScores`."""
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
    def real(self) -> Numbers:
        """The scores of the whole universe, ascending."""
        return self._ascending(self.scores, unranked_score(self.snapshot.universe or 0, self.by))

    @property
    def q_values(self) -> Numbers:
        """In the order of `real`."""
        return self._ascending(self.arrays["q_values"], 1.0)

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
        return int(np.count_nonzero(self.arrays["q_values"] <= fdr))

    def _ascending(self, values: Numbers, rest: float) -> Numbers:
        known = np.sort(values[self.arrays["counts"] > 0])
        return np.pad(known, (0, (self.snapshot.universe or 0) - len(known)), constant_values=rest)


def evidence(snapshot: Snapshot, by: str | None = None, fdr: float | None = None) -> Evidence:
    """It is refused where there is an `obstacle`. Without `fdr`, any number of shuffles will do."""
    if found := obstacle(snapshot, fdr, by):
        raise (ConflictError if found.kind == "out of date" else InputError)(found.message)
    return Evidence(snapshot, by or default_by(snapshot))


def default_by(snapshot: Snapshot) -> str:
    return selection.default_by(has_own_statistic(snapshot))


def obstacle(snapshot: Snapshot, fdr: float | None = DEFAULT_FDR, by: str | None = None) -> Obstacle | None:
    """What keeps `select` from giving an answer at that level, if anything does."""
    name, counting = quoted([snapshot.name]), for_selection(snapshot)
    if not len(snapshot):
        return Obstacle("no runs", f"{name} has no runs that count, so there is nothing to select from.")
    if message := out_of_date(snapshot):
        return Obstacle("out of date", message)
    if lack := _lack_of_shuffles(snapshot, fdr):
        return lack
    if len(snapshot) < _FEWEST_REAL_RUNS * (most := max(each.runs for each in counting)):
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
    return _lack_of_statistic(snapshot) if (by or default_by(snapshot)) == "statistic" else None


def note_caveats(found: Evidence) -> None:
    """Say what a reader of the q-values should know."""
    snapshot = found.snapshot
    note_those_left_out(snapshot)
    if found.by == "rank" and found.on_halves is False:
        if isinstance(snapshot.recipe, Resampling):
            halves = halves_command(snapshot, snapshot.recipe)
        else:
            halves = "train each run on half of the samples"
        note(
            "The runs were trained on over half of the samples. A selection by rank is then valid, but finds "
            f"little. For more power: {halves}"
        )
    outside = [each for each in for_selection(snapshot) if each.outside]
    if not outside:
        return
    real = Counter(snapshot.rules_of(snapshot.run_ids)).most_common(1)[0][0]
    rules = Counter(part.result["ranked_by"] for each in outside for part in each.parts)
    if (shuffled := rules.most_common(1)[0][0]) != real:
        warn(
            f"The shuffled runs were ranked by {shuffled}, and the real ones by {real}. "
            "The q-values hold only if both were made in the same way."
        )
    if _look_shuffled_anew(found):
        warn(
            "The runs of a shuffle agree no more than unrelated lists do. If the outcome was shuffled anew "
            "for each run, the q-values are far too low: shuffle it once, and repeat all the runs on that."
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


def _look_shuffled_anew(found: Evidence) -> bool:
    """Runs on one shuffle share samples, so their mean ranks vary more than those of independent lists."""
    runs, p = np.array(found.runs_each), found.snapshot.universe or 0
    depths = np.concatenate([each.depths or [p] for each in for_selection(found.snapshot)])
    depth = int(np.minimum(depths, min(cut_depth(found.snapshot), p)).mean())
    if runs.min() < _RUNS_TO_JUDGE_SHUFFLING or depth * runs.min() < 200:
        return False
    of_one_list = np.var(np.append(np.arange(1, depth + 1), np.full(p - depth, p + 1)))
    return bool(np.median(shuffled_scores(found.snapshot, "rank").var(axis=1) * runs) < 1.1 * of_one_list)
