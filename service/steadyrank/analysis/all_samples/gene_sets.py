"""Testing gene sets on all samples: GSEA with shuffles of the outcome, which keep the genes' correlations."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from steadyrank.analysis.all_samples.effects import FEWEST_SHUFFLES, meaning_of
from steadyrank.analysis.all_samples.shuffler import Orders
from steadyrank.analysis.all_samples.statistics import CoxScore, Limma, Statistic
from steadyrank.analysis.all_samples.testing import at_once, band_places
from steadyrank.analysis.all_samples.units import Numbers, Units
from steadyrank.analysis.cohort import Cohort
from steadyrank.analysis.training import Measurements
from steadyrank.analysis.workers import Workers
from steadyrank.errors import InputError
from steadyrank.measures import enrichment
from steadyrank.measures.compiled import blocks
from steadyrank.measures.selection.false_discoveries import discoveries
from steadyrank.model.effects import AllSamplesTest, Effects, Meaning, Shuffling
from steadyrank.model.outcome import Survival
from steadyrank.model.recipe import Enrichment
from steadyrank.notes import progress


@dataclass(frozen=True)
class GeneSets:
    recipe: Enrichment
    members: Mapping[str, Sequence[str]]
    labels: Mapping[str, str]
    """What a leading edge calls the features."""


def of_gene_sets(
    measurements: Measurements,
    cohort: Cohort,
    kind: type[Statistic] | None,
    sets: GeneSets,
    at_least: int,
    workers: Workers,
    data: str = "",
) -> AllSamplesTest:
    """Without a `kind`, the genes get the z of the model that gives their effects."""
    units, recipe, names = Units.of(measurements, cohort), sets.recipe, list(sets.recipe.kept)
    own = kind or (CoxScore if isinstance(units.outcome, Survival) else Limma)
    orders = units.shuffler.shuffles(recipe.seed, asked := max(own.shuffles, at_least))
    statistic = own(units, len(orders) < FEWEST_SHUFFLES)
    if not (len(orders) and len(statistic.features)):
        raise InputError("Gene sets need genes that can be tested, and an outcome that can be shuffled.")
    statistic.prepare()
    z = statistic.signed(units.real_order).astype(np.float64)
    # The order of the names settles ties, so that the order of the file plays no part.
    columns = np.flatnonzero(~np.isnan(z).all(axis=0))
    columns = columns[np.argsort(measurements.features[statistic.order[columns]])]
    genes, z = measurements.features[statistic.order[columns]].tolist(), np.nan_to_num(z[:, columns])
    members = _members(sets, genes)
    tested = enrichment.Sets.of(list(members.values()), len(genes))
    task = partial(_scores, statistic, columns, tested, recipe.weight)
    some = (orders[each] for each in blocks(len(orders), at_once(statistic)))
    with closing(workers.each(task, some, threads=True)) as made:
        shuffled = list(
            progress((row for each in made for row in each), "Shuffles of the gene sets", len(orders))
        )
    # The real labelling counts in the means like any other, or it would stand out where shuffles are few.
    nes = enrichment.normalised(np.array([tested.scores(z, recipe.weight), *shuffled]))
    sizes, contrast = np.abs(nes).max(axis=1), np.abs(nes[0]).argmax(axis=0)
    real, found = nes[0, contrast, np.arange(len(members))], discoveries(-sizes[0], -sizes[1:])

    def spread(values: Numbers, rest: float = np.nan) -> Numbers:
        every = np.full(len(names), rest)
        every[list(members)] = values
        return every

    places, steps, edges = list(map(enrichment.places_of, z)), np.abs(z) ** recipe.weight, [""] * len(names)
    for (at, rows), which, score in zip(members.items(), contrast, real, strict=True):
        edge = enrichment.leading_edge(rows, places[which], steps[which], score > 0)
        edges[at] = ";".join(dict.fromkeys(sets.labels.get(genes[row], genes[row]) for row in edge))
    none, p_values = np.full(len(names), np.nan), (sizes >= sizes[0]).mean(axis=0)
    meaning = _meaning(cohort, units, has_test=kind is not None)
    effects = Effects(
        names, spread(real), none, none, spread(p_values), none, spread(contrast, 0), none, meaning
    )
    shown = band_places(len(members))
    band = np.quantile(np.sort(sizes[1:], axis=1)[:, -shown], [0, 0.5, 1], axis=0).round(3)
    shuffling = Shuffling(
        len(orders), asked, found.p_global, tuple(shown.tolist()), tuple(map(tuple, band.tolist()))
    )
    return AllSamplesTest(effects, spread(sizes[0]), spread(found.q_values, 1.0), shuffling, data, edges)


def _members(sets: GeneSets, genes: Sequence[str]) -> dict[int, NDArray[np.intp]]:
    """By a set's place in the recipe, its members among the genes that are tested, if those are enough."""
    row, fewest = {name: at for at, name in enumerate(genes)}, sets.recipe.min_size
    every = ([row[gene] for gene in sets.members.get(name, ()) if gene in row] for name in sets.recipe.kept)
    found = {at: np.array(rows) for at, rows in enumerate(every) if fewest <= len(rows) < len(genes)}
    if not found:
        raise InputError(
            f"No gene set has {fewest:,} members among the {len(genes):,} features that can be tested."
        )
    return found


def _scores(
    statistic: Statistic, columns: NDArray[np.intp], sets: enrichment.Sets, weight: float, orders: Orders
) -> Numbers:
    """Labellings by contrasts by sets."""
    z = np.nan_to_num(statistic.signed(orders)[:, columns].astype(np.float64))
    return sets.scores(np.ascontiguousarray(z), weight).reshape(len(orders), -1, len(sets.sizes))


def _meaning(cohort: Cohort, units: Units, has_test: bool) -> Meaning:
    meaning, covariates = meaning_of(cohort, units), ", ".join(cohort.question.covariates)
    model = "a Cox model" if meaning.is_cox else "limma's model"
    source = "the ranker's test" if has_test else f"{model}, since the ranker has no test"
    allowing = f" The test allows for {covariates}." * bool(covariates)
    return replace(
        meaning, unit=f"the normalised enrichment score of the features' z from {source}.{allowing}"[:-1]
    )
