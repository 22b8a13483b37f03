"""Each feature's effect on all samples: from the stored test, or else from the linked data set."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from steadyrank import notes
from steadyrank.analysis.all_samples import effects as modelled
from steadyrank.analysis.asking import Asked, cohort_asked
from steadyrank.analysis.cohort import Cohort
from steadyrank.analysis.training import Measurements
from steadyrank.errors import counted
from steadyrank.model.column_names import repeating_individuals
from steadyrank.model.dataset import Samples
from steadyrank.model.effects import AllSamplesTest, Effects, Meaning
from steadyrank.model.outcome import Classes
from steadyrank.model.recipe import Resampling, checked, fingerprint
from steadyrank.operations.columns import NUMBER, TEXT, Column
from steadyrank.queries.cache.catching_up import Cache
from steadyrank.queries.cohort import linked_version, recorded_samples
from steadyrank.store.cached_arrays import Arrays, Saved
from steadyrank.store.data import datasets
from steadyrank.store.experiment import stored_test
from steadyrank.store.freshness import outdated, samples_of
from steadyrank.store.snapshot import Snapshot

COLUMNS = [
    Column("contrast", TEXT, "With over two classes, the one that is set against the rest.", True),
    Column(
        "effect",
        NUMBER,
        "Its effect on all samples, with the covariates: a log2 fold change where steadyrank took the "
        "logarithm, a log hazard ratio for survival, and otherwise a difference in means. A note gives the "
        "unit.",
        True,
    ),
    Column("ci_low", NUMBER, "The low end of its 95% interval, which does not allow for selection.", True),
    Column("ci_high", NUMBER, "Its high end.", True),
    Column("p_value", NUMBER, "The p-value of this feature alone, on all samples.", True),
    Column(
        "detection",
        NUMBER,
        "Where whether it is seen at all gave that p-value, the effect on the share of samples that have it.",
        True,
    ),
    Column(
        "nes",
        NUMBER,
        "For a gene set, in the place of effect: its normalised enrichment score on all samples.",
        True,
    ),
    Column("leading_edge", TEXT, "The members that carry that score, by label, parted by semicolons.", True),
]

_NOTABLE_SHIFT = 0.1


@dataclass(frozen=True)
class LinkedEffects(Cache):
    """The `Effects` of the linked data set, and a digest of all that they come from."""

    def build(self, snapshot: Snapshot) -> Arrays:
        if (cohort := measured_cohort(snapshot)) is None:
            return {"source": _source(snapshot)}
        matrix = datasets.matrix_of(snapshot).take(cohort.samples)
        if np.isinf(matrix.values).any():
            matrix = replace(matrix, values=np.where(np.isinf(matrix.values), np.nan, matrix.values))
        found = modelled.effects_of(Measurements.for_cohort(matrix, cohort), cohort)
        return {
            "source": _source(snapshot),
            "features": np.frombuffer("\n".join(found.features).encode(), np.uint8),
            "numbers": np.array([getattr(found, name) for name in Effects.COLUMNS]),
            "meaning": np.array(json.dumps(asdict(found.meaning))),
        }

    def from_saved(self, snapshot: Snapshot, saved: Saved | None) -> Arrays:
        """New runs leave the effects as they were, and then nothing need be saved again."""
        if saved and saved.arrays and saved.arrays["source"] == _source(snapshot):
            return saved.arrays
        return super().from_saved(snapshot, saved)


def effects_of(snapshot: Snapshot) -> Effects | None:
    """None where there is neither a stored test nor a data set that the runs still stand for."""

    def find() -> Effects | None:
        if test := stored_test.load(snapshot):
            return test.effects
        if measured_cohort(snapshot) is None:
            return None
        arrays = LinkedEffects().of(snapshot)
        columns = dict(zip(Effects.COLUMNS, arrays["numbers"], strict=True))
        meaning = checked(Meaning, json.loads(arrays["meaning"].item()))
        return Effects(arrays["features"].tobytes().decode().split("\n"), **columns, meaning=meaning)

    return snapshot.once(Effects, find)


def by_name(effects: Effects, values: NDArray[Any], names: Sequence[str], rest: Any = np.nan) -> NDArray[Any]:
    """Values that go with the effects' features, for these names. A name that is not there gets `rest`."""
    return np.append(values, rest)[effects.places(names)]


def with_effects(table: pd.DataFrame, effects: Effects) -> pd.DataFrame:
    """The table with `COLUMNS` for its features, and with `higher_in` as the effect's sign."""
    places = effects.places(table["feature"].tolist() if len(table) else [])
    columns = {name: getattr(effects, name) for name in ("effect", "ci_low", "ci_high", "p_value")}
    columns |= {"detection": effects.detection} if effects.meaning.sometimes_missing else {}
    columns = {name: np.append(values, np.nan)[places] for name, values in columns.items()}
    words = {"higher_in": effects.higher_in()}
    words |= {"contrast": effects.contrast_names()} if effects.meaning.contrasts else {}
    return table.assign(**columns, **{name: np.append(each, [None])[places] for name, each in words.items()})


def with_enrichment(table: pd.DataFrame, test: AllSamplesTest) -> pd.DataFrame:
    """As `with_effects`, for gene sets."""
    edges = np.array([each or None for each in test.leading_edges], object)
    table = (
        with_effects(table, test.effects)
        .rename(columns={"effect": "nes"})
        .drop(columns=["ci_low", "ci_high"])
    )
    return table.assign(
        leading_edge=by_name(test.effects, edges, table["feature"].tolist() if len(table) else [], None)
    )


def remarks(meaning: Meaning) -> Iterator[str]:
    """What a reader should know of how the effects were measured. A warning is a `notes.Caution`."""
    if meaning.merged_into:
        yield (
            "Samples of one group and outcome are not independent, so they were taken as one, which left "
            f"{meaning.merged_into:,}."
        )
    if meaning.too_few_reads:
        lack = "too few reads" if meaning.kind == "counts" else "too few values above the least"
        yield f"{counted(meaning.too_few_reads, 'feature has', 'features have')} {lack} to be tested."
    if meaning.sometimes_missing:
        yield (
            f"{counted(meaning.sometimes_missing, 'feature is', 'features are')} missing in three samples "
            "or more, so where each is seen was tested too. If that decides, the column detection has the "
            "change in the share seen."
        )
    if meaning.is_shifted:
        yield (
            f"The commonest effect, {round(meaning.shift, 2) + 0:g}, was taken from every effect, since "
            "the values are only relative. That assumes that the unchanged features are the largest cluster."
        )
    elif abs(meaning.shift) > _NOTABLE_SHIFT:
        yield notes.Caution(
            f"Warning: the commonest effect is {meaning.shift:.2f} and not 0, as when many features move one "
            "way. This ranker then selects unchanged features too. The ranker limma allows for that."
        )
    if meaning.skewness:
        yield (
            "The values are skewed, and the classes differ in spread. The p-values allow for that, at a "
            "cost in power. If these are intensities or concentrations, their logarithms will serve better."
        )


def measured_cohort(snapshot: Snapshot) -> Cohort | None:
    """None where no effect can be measured."""

    def find() -> Cohort | None:
        if linked_version(snapshot) is None or outdated(snapshot) or (linked := samples_of(snapshot)) is None:
            return None
        if isinstance(recipe := snapshot.recipe, Resampling):
            return Cohort.of(recipe.question, linked, recipe.samples)
        if linked.outcome.filled is None:
            return None
        cohort = _of_outside_runs(snapshot, linked.with_outcome())
        return cohort if len(set(cohort.outcome_texts)) > 1 else None

    return snapshot.once(Cohort, find)


def _of_outside_runs(snapshot: Snapshot, linked: Samples) -> Cohort:
    """The data set's own question, among the classes that the runs used, with any repeated individuals."""
    has_more = isinstance(linked.outcome, Classes) and len(linked.outcome.levels) > 2
    used = set(linked.of_classes_among(recorded_samples(snapshot) if has_more else ()))
    group = repeating_individuals(linked.sheet)
    group = None if group is None or linked.sheet.missing(group).any() else group
    with notes.collected():
        return cohort_asked(Asked(group=group, drop_samples=sorted(set(linked.names) - used)), linked, None)


def _source(snapshot: Snapshot) -> NDArray[np.str_]:
    version, cohort = linked_version(snapshot), measured_cohort(snapshot)
    asked = cohort and [cohort.samples, asdict(cohort.question)]
    return np.array(fingerprint([version and version.id, asked]))
