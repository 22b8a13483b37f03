"""From a user's choices to a recipe. `study`, `resample` and `Selector` all plan and check by this code."""

from dataclasses import dataclass, replace

from steadyrank import limits
from steadyrank.analysis import checking
from steadyrank.analysis.all_samples.effects import FEWEST_SHUFFLES
from steadyrank.analysis.asking import Asked, cohort_asked
from steadyrank.analysis.cohort import Cohort
from steadyrank.analysis.independence import check_independent
from steadyrank.analysis.permutations import shuffles_of
from steadyrank.analysis.splits import splits_of
from steadyrank.errors import InputError, UsageError, counted, quoted
from steadyrank.measures.selection.false_discoveries import shuffles_needed
from steadyrank.model.dataset import LabelledMatrix, Samples
from steadyrank.model.outcome import Classes
from steadyrank.model.recipe import RankerSpec, Resampling, Scheme, Splitting, with_id
from steadyrank.notes import note
from steadyrank.spelling import option

STUDY_RUNS = 50
_FOR_A_BASELINE = 19
_FEWEST = 39


@dataclass(frozen=True)
class Drawing:
    """How the user wants training sets drawn. None stands for what was not given."""

    scheme: Scheme | None = None
    fraction: float | None = None
    folds: int | None = None
    seed: int | None = None
    halves: bool = False
    """Whether a new experiment is to have complementary halves by default, as a study's does."""


@dataclass(frozen=True)
class Aim:
    """The selection that the runs are to serve."""

    fdr: float
    by: str | None = None
    permutations: int | None = None

    def is_by_test(self, ranker: RankerSpec) -> bool:
        return ranker.statistic and self.by in (None, "test")

    def shuffles(self, ranker: RankerSpec) -> int:
        """How often the runs are to be repeated on a shuffle. Beside a test, they only serve `baseline`."""
        return self.permutations or (
            _FOR_A_BASELINE if self.is_by_test(ranker) else max(_FEWEST, self._ample)
        )

    @property
    def test_shuffles(self) -> int:
        """The fewest that the test on all samples is to have, if its usual number is fewer."""
        return max(self._ample, self.permutations or 0)

    @property
    def _ample(self) -> int:
        """With half as many, even one outstanding feature would just miss the level."""
        return min(shuffles_needed(self.fdr / 2), limits.SHUFFLES)


def planned(
    dataset: str,
    known: Samples,
    ranker: RankerSpec,
    asked: Asked,
    drawing: Drawing,
    earlier: Resampling | None = None,
    retype: bool = False,
) -> Resampling:
    """The recipe that the choices stand for. What they leave open comes from the `earlier` one, if any."""
    cohort = cohort_asked(asked, known, earlier.question if earlier else None, retype)
    columns = tuple(sorted(cohort.sheet if ranker.settings.get("takes_sheet") else cohort.question.columns))
    recipe = Resampling(
        dataset=dataset,
        question=cohort.question,
        splitting=_splitting(drawing, earlier.splitting if earlier else None, cohort),
        ranker=ranker,
        samples=tuple(cohort.samples),
        data=cohort.question.put_to(known).digest(cohort.samples, columns),
        columns=columns,
        outcome=cohort.outcome.kind,
        levels=tuple(cohort.outcome.levels) if isinstance(cohort.outcome, Classes) else (),
    )
    return with_id(recipe)


def cohort_of(recipe: Resampling, known: Samples) -> Cohort:
    return Cohort.of(recipe.question, known, recipe.samples)


def check(recipe: Resampling, known: Samples) -> None:
    """Refuse a new recipe that cannot be followed, or whose results would mislead."""
    cohort = cohort_of(recipe, known)
    checking.check_splittable(cohort, recipe.splitting)
    checking.check_question(cohort)
    checking.check_ranker(recipe.ranker, cohort, known)
    splits_of(cohort, recipe.splitting, 1)


def is_new_cohort(recipe: Resampling, earlier: Resampling | None) -> bool:
    return earlier is None or (recipe.data, recipe.question) != (earlier.data, earlier.question)


def check_with_values(recipe: Resampling, matrix: LabelledMatrix) -> None:
    """As `check`, and then refuse samples whose values show that they are not independent."""
    check(recipe, matrix.without_values())
    check_independent(matrix, cohort_of(recipe, matrix.without_values()))


def check_aim(recipe: Resampling, known: Samples, runs: int, aim: Aim) -> None:
    """Refuse a selection that could not be made once all the work was done."""
    ranker, needed = recipe.ranker, shuffles_needed(aim.fdr)
    if runs < 2:
        raise UsageError(f"A selection takes at least 2 {option('runs')}; got {runs}.")
    # What an R function gives is known only once it has run.
    if aim.by == "statistic" and not ranker.statistic and ranker.origin != "r":
        raise UsageError(
            f"The ranker {quoted([ranker.name or 'given'])} has no test statistic, such as t or F. The sizes "
            f"of effects, coefficients and importances cannot be set against a shuffle's.\n"
            f"Give {option('by', 'rank')}."
        )
    if aim.by == "test" and not ranker.statistic:
        raise UsageError(
            f"Only a built-in ranker with a statistic, such as limma, is tested on all samples.\n"
            f"Give {option('by', 'rank')}."
        )
    takes = f"A false discovery rate of {aim.fdr:g} takes at least {counted(needed, 'shuffle')}"
    if needed > limits.SHUFFLES:
        raise UsageError(f"{takes}; the limit is {limits.SHUFFLES:,}.\nGive a higher {option('fdr')}.")
    by_test = aim.is_by_test(ranker)
    if not by_test and aim.shuffles(ranker) < needed:
        raise UsageError(
            f"{takes}.\nGive {option('permutations', needed)} or more, or a higher {option('fdr')}."
        )
    if by_test and needed <= FEWEST_SHUFFLES:
        return  # A test with fewer shuffles goes by its p-values alone.
    possible = len(shuffles_of(cohort_of(recipe, known), recipe.splitting.seed, needed))
    if possible < needed and not (by_test and possible < FEWEST_SHUFFLES):
        raise InputError(
            f"{takes}, and a study this small has only {counted(possible, 'other way')} to assign the "
            f"outcome.\nIt needs more samples, or a higher {option('fdr')}."
        )


def _splitting(drawing: Drawing, earlier: Splitting | None, cohort: Cohort) -> Splitting:
    implied: Scheme | None = "subsample" if drawing.fraction else "cv" if drawing.folds else None
    scheme = drawing.scheme or implied or (earlier.scheme if earlier else None)
    kept = earlier if earlier and earlier.scheme == scheme else Splitting("pairs")
    seed = drawing.seed if drawing.seed is not None else earlier.seed if earlier else 0
    splitting = Splitting(
        scheme or "pairs", drawing.fraction or kept.fraction, drawing.folds or kept.folds, seed
    )
    if scheme is None and not (drawing.halves and _can_be_halved(cohort, splitting)):
        return replace(splitting, scheme="subsample")
    return splitting


def _can_be_halved(cohort: Cohort, splitting: Splitting) -> bool:
    checking.check_splittable(cohort, splitting)
    try:
        splits_of(cohort, splitting, 1)
    except InputError:
        note("Half of these samples are too few to train on, so each run leaves out a fifth.")
        return False
    return True
