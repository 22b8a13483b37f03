"""What several cohorts say together."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Annotated

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from steadyrank.analysis.standard_effects import Standard, standardised
from steadyrank.errors import InputError, counted, quoted
from steadyrank.measures import pooling
from steadyrank.model.effects import Effects, Meaning
from steadyrank.model.labels import genes_in_label
from steadyrank.model.recipe import Enrichment, Resampling
from steadyrank.notes import Caution, each_once, note, warn
from steadyrank.operations import options
from steadyrank.operations.catalogue import operation
from steadyrank.operations.columns import COUNT, FLAG, NUMBER, TEXT, Column
from steadyrank.operations.options import OfExperiments
from steadyrank.queries import matching
from steadyrank.queries.directions import HIGHER_IN
from steadyrank.queries.effects import effects_of
from steadyrank.queries.evidence import DEFAULT_FDR
from steadyrank.queries.matching import Platform
from steadyrank.queries.select import Fdr
from steadyrank.spelling import Blank, command, option
from steadyrank.store.experiment import labels
from steadyrank.store.snapshot import Snapshot

Numbers = NDArray[np.float64]
COLUMNS = [
    Column("rank", COUNT, "The place in the list."),
    Column("feature", TEXT, "The feature, or its label where the cohorts are matched by label."),
    Column("selected", FLAG, "Whether to report it."),
    Column("cohorts", COUNT, "The cohorts that measure it."),
    Column(
        "effect",
        NUMBER,
        "Their pooled effect, in standard deviations of the feature. A note gives its meaning.",
    ),
    Column("ci_low", NUMBER, "The low end of its 95% interval, which does not allow for selection."),
    Column("ci_high", NUMBER, "Its high end."),
    Column("p_value", NUMBER, "The p-value of no effect in any cohort."),
    Column("q_value", NUMBER, "That, adjusted over all features by Benjamini and Hochberg."),
    Column(
        "q_without_one",
        NUMBER,
        "The greatest q_value with one cohort left out. If low, no one cohort carries it.",
    ),
    Column("i2", NUMBER, "I², in percent: how much of the cohorts' disagreement is more than chance."),
    replace(HIGHER_IN, help="Where it is higher, in the first experiment's words.", optional=False),
]


@dataclass(frozen=True, eq=False)
class Pool:
    """The arrays are cohorts by features, with NaN where a cohort has not tested a feature."""

    features: NDArray[np.object_]
    labels: Mapping[str, str]
    effects: Numbers
    variances: Numbers
    meaning: Meaning
    """That of the first cohort, to whose direction the others are turned."""
    unit: str
    matched_by: str
    together: pooling.Pooled


@operation(COLUMNS, route="/api/meta", command="meta", example="meta discovery validation --fdr 0.05")
def meta(
    experiments: OfExperiments,
    fdr: Fdr = DEFAULT_FDR,
    all: Annotated[bool, options.flag("Show every feature, selected or not.")] = False,
) -> pd.DataFrame:
    """Pool the effects of cohorts that ask one question, and give the features to report."""
    pool = pool_of(experiments)
    found = pool.together
    is_selected = found.q_value <= fdr
    shown = np.flatnonzero(is_selected | all)
    shown = shown[np.argsort(pool.features[shown])]
    shown = shown[
        np.lexsort(
            [-np.abs(found.effect[shown]) / (found.ci_high - found.ci_low)[shown], found.p_value[shown]]
        )
    ]
    down, up = pool.meaning.sides
    table = pd.DataFrame({name: each[shown] for name, each in found._asdict().items()}).assign(
        rank=np.arange(1, len(shown) + 1),
        feature=pool.features[shown],
        selected=is_selected[shown],
        higher_in=np.array([down, None, up], object)[1 + np.sign(found.effect[shown]).astype(np.intp)],
    )
    if pool.labels:
        table["label"] = [pool.labels.get(each) for each in pool.features[shown]]
    for text in _verdict(pool, is_selected, fdr):
        note(text)
    return table


def pool_of(snapshots: Sequence[Snapshot]) -> Pool:
    first, *others = snapshots
    matching.check_apart(snapshots)
    effects, flips = list(map(_effects, snapshots)), [1]
    with each_once():
        for other, its in zip(others, effects[1:], strict=True):
            if matching.kind_of(other) != matching.kind_of(first):
                raise matching.other_kinds(first, other)
            matching.check_alike(first, other)
            flip, how = matching.matched_levels(first, other, (effects[0].meaning.sides, its.meaning.sides))
            flips.append(flip)
            if isinstance(how, Caution):
                warn(f"in {quoted([first.name, other.name])}: {how}")
            elif flip < 0:
                note(f"The effects of {quoted([other.name])} are turned round. {how}")
    known = {name: label for each in reversed(snapshots) for name, label in labels.of(each).items()}
    platforms = [
        Platform(each.name, its.features, known) for each, its in zip(snapshots, effects, strict=True)
    ]
    by = _matched_by(platforms)
    own = [standardised(its, _ignores_covariates(each)) for each, its in zip(snapshots, effects, strict=True)]
    features, (sizes, variances) = _side_by_side(platforms, own, by)
    sizes = sizes * np.array(flips)[:, None]
    unit = _unit(first, effects[0].meaning)
    return Pool(
        features,
        known if by == "name" else {},
        sizes,
        variances,
        effects[0].meaning,
        unit,
        by,
        pooling.pooled(sizes, variances),
    )


def _effects(snapshot: Snapshot) -> Effects:
    name = quoted([snapshot.name])
    if isinstance(snapshot.recipe, Enrichment):
        raise InputError(
            f"{name} ranks gene sets, whose scores have no variance to pool by.\nUse {command('replicate')}."
        )
    if (found := effects_of(snapshot)) is None:
        link = command("configure", snapshot.name, dataset=Blank("NAME"))
        raise InputError(
            f"{name} has no effects to pool: it has neither a test on all samples nor a data set with an "
            f"outcome.\nLink one: {link}"
        )
    if classes := found.meaning.contrasts:
        raise InputError(
            f"{name} sets each of {quoted(classes)} against the rest, and keeps only a feature's greatest "
            f"effect.\nAsk each cohort about one class, as with {option('case', classes[-1])}."
        )
    return found


def _ignores_covariates(snapshot: Snapshot) -> bool:
    """Welch's t allows for them only through its shuffles, so its p-values do not."""
    recipe = snapshot.recipe
    return isinstance(recipe, Resampling) and recipe.ranker.name == "t" and bool(recipe.question.covariates)


def _matched_by(platforms: Sequence[Platform]) -> str:
    """By label if any two would be, so that the order of the experiments plays no part."""
    distinct: list[Platform] = []
    for each in platforms:
        distinct += [each] * all(each.features != other.features for other in distinct)
    sets = [set(each.features) for each in distinct]
    for (one, ours), (other, theirs) in combinations(zip(sets, distinct, strict=True), 2):
        is_apart = 2 * len(one & other) < min(len(one), len(other))
        if is_apart and matching.matched_features(ours.features, ours, theirs)[1] == "label":
            return "label"
    return "name"


def _side_by_side(
    platforms: Sequence[Platform], own: Sequence[Standard], by: str
) -> tuple[NDArray[np.object_], Numbers]:
    """The features that any cohort has tested, and their effects and variances as cohorts by features."""
    place: dict[str, int] = {}
    found, last = [], None
    for platform, standard in zip(platforms, own, strict=True):
        if platform.features != last:
            names = [
                genes_in_label(platform.labels.get(name, name)) if by == "label" else [name]
                for name in platform.features
            ]
            rows = np.repeat(np.arange(len(names)), list(map(len, names)))
            columns = np.array(
                [place.setdefault(name, len(place)) for each in names for name in each], np.intp
            )
            last = platform.features
        found.append(_best(standard, rows, columns))
    values = np.full((2, len(platforms), len(place)), np.nan)
    for cohort, (columns, numbers) in enumerate(found):
        values[:, cohort, columns] = numbers
    measured = ~np.isnan(values[0])
    for at in np.flatnonzero(~(measured & (measured.sum(axis=0) > 1)).any(axis=1)).tolist():
        raise matching.no_match(platforms[at].features[0], platforms[at], platforms[int(at == 0)])
    return np.array(list(place), object)[measured.any(axis=0)], values[..., measured.any(axis=0)]


def _best(
    standard: Standard, rows: NDArray[np.intp], columns: NDArray[np.intp]
) -> tuple[NDArray[np.intp], Numbers]:
    """For each column, the effect and variance of its best feature. Having been chosen shrinks the effect."""
    tested = np.flatnonzero(~np.isnan(standard.p_value[rows]))
    tested = tested[np.argsort(standard.p_value[rows[tested]], kind="stable")]
    kept, first, matches = np.unique(columns[tested], return_index=True, return_counts=True)
    effect, variance, p_value = (each[rows[tested[first]]] for each in standard)
    shrunk = np.copysign(pooling.deviates(matching.of_the_best(p_value, matches)) * np.sqrt(variance), effect)
    return kept, np.array([np.where(matches > 1, shrunk, effect), variance])


def _unit(first: Snapshot, meaning: Meaning) -> str:
    (kind, is_interaction), (down, up) = matching.kind_of(first), meaning.sides
    if kind == "survival":
        return "the log hazard ratio for one standard deviation of the feature"
    if is_interaction:
        return (
            "the interaction, in standard deviations of the feature; it is positive where that is higher "
            f"in {up}"
        )
    if kind == "number":
        return (
            f"the change for each unit of {up.removeprefix('high ')}, in standard deviations of the feature"
        )
    return f"the difference, {up} less {down}, in standard deviations of the feature"


def _verdict(pool: Pool, is_selected: NDArray[np.bool_], fdr: float) -> Iterator[str]:
    found, cohorts, number = pool.together, len(pool.effects), int(is_selected.sum())
    yield (
        f"{cohorts:,} cohorts are matched by {pool.matched_by}. Of their "
        f"{counted(len(pool.features), 'feature')}, {np.count_nonzero(found.cohorts == cohorts):,} are "
        "tested in all."
    )
    if not number:
        yield (
            f"No feature is selected at a false discovery rate of {fdr:g}. The lowest q_value is "
            f"{found.q_value.min():.2g}."
        )
        return
    firm = np.count_nonzero(is_selected & (found.q_without_one <= fdr))
    yield (
        f"{counted(number, 'feature is', 'features are')} selected at a false discovery rate of {fdr:g}, "
        f"and {firm:,} would be with any one cohort left out. Selected means an effect in some cohort, not "
        "in all."
    )
    yield f"The effect is {pool.unit}."
