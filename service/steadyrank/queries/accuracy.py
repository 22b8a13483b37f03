"""Test errors: their average at each k, and the samples that keep being predicted wrongly."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Annotated

import numpy as np
import pandas as pd

from steadyrank import limits
from steadyrank.analysis.classifiers import MODELS
from steadyrank.analysis.rankers.built_in import SVM_COST
from steadyrank.errors import InputError, counted, quoted
from steadyrank.measures.average_error import average_auc, average_error
from steadyrank.measures.depths import common_depth
from steadyrank.model.outcome import Classes, Outcome
from steadyrank.model.ranking import Annotation
from steadyrank.model.recipe import RankerSpec, Resampling
from steadyrank.notes import note, warn
from steadyrank.operations import options
from steadyrank.operations.catalogue import operation
from steadyrank.operations.columns import COUNT, COUNT_OR_MISSING, FLAG_OR_MISSING, NUMBER, TEXT, Column
from steadyrank.operations.options import OfExperiment
from steadyrank.operations.renewing import out_of_date, warn_if_out_of_date
from steadyrank.queries.cohort import asked_samples, dropped_samples, question_of
from steadyrank.queries.lists import DEFAULT_K
from steadyrank.queries.stability import CANBERRA_NORM, K, stability
from steadyrank.spelling import Blank, command, option
from steadyrank.store.freshness import stale_errors
from steadyrank.store.snapshot import Snapshot

RecordedKs = Annotated[
    int | Sequence[int] | None, options.k_values("Only these k. By default all that are recorded.")
]
_CHANCES_ALIKE = 0.005
_LOPSIDED = 1.5
_WEAK_AUC = 0.7
CHANCE = Column(
    "chance",
    NUMBER,
    "The error of the best answer that looks at no feature: the largest class, the mean, or any order of "
    "risk.",
)
AUC_COLUMNS = [
    Column(
        "auc",
        NUMBER,
        "For classes, the AUC of the same model: 0.5 for guessing and 1 at best, whatever the mix of "
        "classes.",
        optional=True,
    ),
    Column("auc_low", NUMBER, "The low end of its 95% interval.", optional=True),
    Column("auc_high", NUMBER, "Its high end.", optional=True),
]
NO_ERRORS = (
    "The question is an interaction, whose features are not meant to predict the outcome. So it has no "
    "test errors."
)
OUTCOME_COLUMNS = [
    Column("class", TEXT, "Its class.", optional=True),
    Column("outcome", NUMBER, "In place of class, its outcome where that is a number.", optional=True),
    Column("time", NUMBER, "In place of class, its time of survival.", optional=True),
    Column("event", COUNT_OR_MISSING, "1 if it had the event then, and 0 if it was censored.", optional=True),
]


@operation(
    [
        K,
        Column("runs", COUNT, "The runs that have a test error at this k."),
        Column(
            "error",
            NUMBER,
            "The average test error of a model on each run's top k features: the share misclassified; for a "
            "number, the squared error over that of the training mean; for survival, 1 minus Harrell's C.",
        ),
        Column(
            "ci_low", NUMBER, "The low end of its 95% interval, which allows for the runs sharing samples."
        ),
        Column("ci_high", NUMBER, "Its high end."),
        CANBERRA_NORM,
        CHANCE,
        *AUC_COLUMNS,
    ],
    command="accuracy",
    example="accuracy golub-svm",
    route="/api/experiments/{experiment}/accuracy",
)
def accuracy(snapshot: OfExperiment, k: RecordedKs = None) -> pd.DataFrame:
    """The test error beside the stability, for each k. A good signature is low in both."""
    annotations = _current(snapshot)
    if annotations is None:
        return pd.DataFrame()
    cohort, outcome = held_samples(snapshot, annotations)
    by_k, known = defaultdict(list), set(cohort)
    for annotation in annotations:
        sizes: tuple[float, float] = annotation.trained, annotation.held_out(known)
        sizes = sizes if all(sizes) else (np.nan, np.nan)
        for length, error in (annotation.errors or {}).items():
            by_k[length].append((error, (annotation.aucs or {}).get(length, np.nan), *sizes))
    if not by_k and question_of(snapshot).interaction:
        note(NO_ERRORS)
        return pd.DataFrame()
    if not by_k:
        own = command("annotate", snapshot.name, errors=Blank("FILE"))
        note(
            f"No run of {quoted([snapshot.name])} has test errors. {_how_to_assess(snapshot)} Or give your "
            f"own: {own}"
        )
        return pd.DataFrame()
    ks = chosen(k, sorted(by_k), "test errors")
    kind = snapshot.recipe.outcome if isinstance(snapshot.recipe, Resampling) else (outcome or Classes).kind
    rows = []
    for length in ks:
        errors, aucs, trained, tested = np.array(by_k[length]).T
        most, sizes = np.inf if kind == "number" or errors.max() > 1 else 1.0, (trained.mean(), tested.mean())
        mean = average_error(errors, *sizes, most, is_share=kind == "classes" and most == 1)
        rows.append((length, len(errors), *mean, *average_auc(aucs[~np.isnan(aucs)], *sizes)))
    columns = ["k", "runs", "error", "ci_low", "ci_high", *(each.name for each in AUC_COLUMNS)]
    table = pd.DataFrame(rows, columns=columns)
    if not any(each.aucs for each in annotations):
        table = table.drop(columns=columns[-3:])
    if (table["ci_low"].isna() & (table["runs"] > 1)).any():
        note(
            "The interval needs the number of samples on each side. Record every run's training samples with "
            f"{command('annotate', snapshot.name, samples=Blank('FILE'))}, and link the data set with "
            f"{command('configure', snapshot.name, dataset=Blank('NAME'))}."
        )
    if dropped_samples(snapshot):
        note("Samples were dropped. If they were chosen for being misclassified, this error is optimistic.")
    curve = stability(snapshot, k=ks if len(ks) <= options.MOST_KS else "all")
    table = table.merge(curve[["k", "canberra_norm"]], how="left")
    chance = np.nan if outcome is None else outcome.chance()
    if isinstance(outcome, Classes) and is_lopsided(outcome):
        judge = "auc" if "auc" in table else f"the AUC of {command('signature', snapshot.name)}"
        note(f"The classes differ in size, so even a good model may not beat chance in error. Go by {judge}.")
    elif (held_out := chance_held_out(snapshot)) < chance - _CHANCES_ALIKE:
        note(f"On the samples that were held out, always answering the largest class gives {held_out:.3f}.")
    return table.assign(chance=chance)


def is_lopsided(outcome: Classes) -> bool:
    sizes = np.bincount(outcome.codes)
    return bool(sizes.max() >= _LOPSIDED * sizes.min())


def classifier_of(snapshot: Snapshot) -> tuple[str | None, float]:
    """The built-in model that has measured the experiment's test errors, if any, and the cost for an SVM."""
    spec = snapshot.recipe.ranker if isinstance(snapshot.recipe, Resampling) else RankerSpec("")
    measured = (each.classifier or "svm" for each in snapshot.annotations() if each.measured_on)
    model = spec.classifier or next(measured, None)
    return model if model in MODELS else None, spec.settings.get("classifier_C", SVM_COST)


def chance_held_out(snapshot: Snapshot) -> float:
    """The mean test error of always answering the cohort's largest class. NaN for other outcomes."""
    annotations = [each for each in snapshot.annotations() if each.errors]
    names, outcome = held_samples(snapshot, annotations)
    if not isinstance(outcome, Classes):
        return np.nan
    wrong = dict(zip(names, outcome.codes != np.bincount(outcome.codes).argmax(), strict=True))
    held_out = (
        wrong.keys() & each.tested if each.tested else wrong.keys() - (each.samples or wrong)
        for each in annotations
    )
    errors = [np.mean([wrong[name] for name in tested]) for tested in held_out if tested]
    return float(np.mean(errors)) if errors else np.nan


@operation(
    [
        Column("sample", TEXT, "A sample."),
        *OUTCOME_COLUMNS,
        Column("tested", COUNT, "The runs that held it out."),
        Column(
            "error_rate",
            NUMBER,
            "The share of those that got it wrong: the wrong class; a number over three times as far out as "
            "the other held-out samples'; or the wrong order of risk in most of its pairs.",
        ),
        Column("outlier", FLAG_OR_MISSING, "Whether that is over a half."),
    ],
    command="samples",
    example="samples golub-svm --k 50",
    route="/api/experiments/{experiment}/samples",
    of_samples=True,
)
def samples(
    snapshot: OfExperiment,
    k: Annotated[
        int | None,
        options.integer("The model's features. By default 50, or fewer for short runs.", 1, limits.FEATURES),
    ] = None,
) -> pd.DataFrame:
    """How often each sample is predicted wrongly when it is held out, worst first."""
    current = _current(snapshot)
    annotations = [each for each in current or () if each.missed]
    if not annotations:
        if any(each.outline for each in current or ()):
            note(f"{quoted([snapshot.name])} lost its samples' names when it was parted from its data set.")
        elif current is not None:
            note(
                f"No run of {quoted([snapshot.name])} records how its held-out samples fared. "
                f"{_how_to_assess(snapshot)}"
            )
        return pd.DataFrame(columns=["class"])
    recorded = sorted({length for each in annotations for length in each.missed or ()})
    shortest = common_depth(np.array([max(each.missed or ()) for each in annotations]), DEFAULT_K)
    default = max((length for length in recorded if length <= shortest), default=recorded[0])
    (k,) = chosen([k or default], recorded, "misclassified samples")
    tested, missed = Counter[str](), Counter[str]()
    reaching = [each for each in annotations if k in (each.missed or ())]
    for each in reaching:
        tested.update(each.tested)
        missed.update((each.missed or {})[k])
    note(f"k = {k:,}, in {len(reaching):,} of {counted(len(snapshot), 'run')}.")

    names, outcome = held_samples(snapshot, reaching)
    table = pd.DataFrame(
        {"sample": sorted({*tested, *(name for each in reaching for name in each.samples or ())})}
    )
    known = pd.DataFrame(
        {"class": np.array([], object)} if outcome is None else outcome.result_columns(), index=names
    )
    table = table.join(known.reindex(table["sample"]), on="sample")
    table["tested"] = table["sample"].map(tested)
    table["error_rate"] = table["sample"].map(missed) / table["tested"]
    table["outlier"] = (table["error_rate"] > 0.5).astype("boolean").mask(table["tested"] == 0)
    table = table.sort_values("error_rate", ascending=False, kind="stable")
    if outliers := table.loc[table["error_rate"] > 0.5, "sample"].tolist():
        error = float(np.mean([(each.errors or {}).get(k, np.nan) for each in reaching]))
        is_weak = len(outliers) > len(tested) / 4 or (outcome is not None and error > 0.8 * outcome.chance())
        if aucs := [each.aucs[k] for each in reaching if each.aucs and k in each.aucs]:
            is_weak = bool(np.mean(aucs) < _WEAK_AUC)
        is_leaning = isinstance(outcome, Classes) and is_lopsided(outcome)
        is_leaning = is_leaning and (table["error_rate"] > 0.5).groupby(table["class"]).mean().max() > 0.25
        note(_about_outliers(outliers, (outcome or Classes).missed_name, is_weak, is_leaning))
    return table


def held_samples(snapshot: Snapshot, annotations: Sequence[Annotation]) -> tuple[list[str], Outcome | None]:
    """The samples that the runs draw from, with their outcome; none if no data set is linked.

    Those are the recipe's. For runs from elsewhere they are the data set's, of the classes that were used.
    """
    if (asked := asked_samples(snapshot)) is None:
        return [], None
    if asked.outcome.filled is None:
        return list(asked.names), None
    if isinstance(snapshot.recipe, Resampling):
        return list(asked.names), asked.outcome
    names = asked.of_classes_among(name for each in annotations for name in each.samples or ())
    return names, asked.outcome.take(asked.positions(names))


def chosen(k: int | Sequence[int] | None, recorded: list[int], what: str) -> list[int]:
    """The k that were asked for, or all that are recorded."""
    ks = recorded if k is None else np.atleast_1d(k).tolist()
    if lacking := sorted(set(ks).difference(recorded)):
        closest = sorted(sorted(recorded, key=lambda each: abs(each - lacking[0]))[:2])
        raise InputError(
            f"No {what} are recorded at k = {lacking[0]:,}. Closest: {' and '.join(map(str, closest))}."
        )
    return ks


def _current(snapshot: Snapshot) -> list[Annotation] | None:
    """The annotations whose errors still hold. None, with a warning, if that leaves no errors at all."""
    if out_of_date(snapshot):
        warn_if_out_of_date(snapshot)
        return None
    annotations = snapshot.annotations()
    stale = stale_errors(snapshot, annotations)
    current = [each for each, is_stale in zip(annotations, stale, strict=True) if not is_stale]
    if any(stale):
        warn(
            f"The test errors of {counted(sum(stale), 'run')} are out of date, and are left out: the data "
            "set has changed since they were measured. Measure them again: "
            f"{command('assess', snapshot.name)}"
        )
        return current if any(each.errors for each in current) else None
    return current


def _about_outliers(outliers: list[str], how: str, is_weak: bool, is_leaning: bool) -> str:
    said = f"{how.capitalize()} in most of their tests: {quoted(outliers)}."
    if is_leaning and not is_weak:
        return f"{said} The model leans to the largest class, so that says little of them."
    if is_weak:
        return f"{said} The model itself is little better than chance, so that says little of them."
    return (
        f"{said} Check their outcome and quality. Resampling with {option('drop_samples')} shows the lists "
        "without them, but its test error is then optimistic."
    )


def _how_to_assess(snapshot: Snapshot) -> str:
    how = command("assess", snapshot.name)
    return f"To measure that from the runs' training samples and the data set: {how}."
