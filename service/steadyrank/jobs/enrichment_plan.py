"""The store's side of enrichment: which sets count, and which runs are still to do."""

from collections.abc import Mapping, Sequence
from dataclasses import replace as changed
from itertools import chain, islice
from typing import Annotated

import pandas as pd

from steadyrank import limits
from steadyrank.errors import ConflictError, InputError, UsageError, counted, quoted
from steadyrank.jobs.planning import SEED, Again
from steadyrank.jobs.recipes import another_recipe, differences
from steadyrank.model.labels import matched_sets
from steadyrank.model.module_set import ModuleSet
from steadyrank.model.recipe import Enrichment, Recipe, fingerprint, with_id
from steadyrank.notes import note, warn
from steadyrank.operations import options
from steadyrank.operations.catalogue import operation
from steadyrank.operations.options import ExperimentName
from steadyrank.operations.renewing import enrich_command, refuse_out_of_date
from steadyrank.queries.runs import RUN
from steadyrank.spelling import Blank, command, option
from steadyrank.store.data import module_sets
from steadyrank.store.database import Store
from steadyrank.store.experiment import experiments, labels, recipes, runs
from steadyrank.store.freshness import ORIGIN, is_origin, labels_content, members_of
from steadyrank.store.snapshot import Snapshot

_FOLLOWED = "its run of features no longer counts"
_CHOSEN = ("enrich", "sets", "weight", "min_size", "max_size", "permutations", "seed")


@operation([RUN], role="write", route="/api/experiments/{experiment}/enrich_plan")
def enrich_plan(
    store: Store,
    experiment: ExperimentName,
    sets: Annotated[str, options.title("module set", "The gene sets, stored with `modules add`.")],
    into: Annotated[str, options.title("experiment", "The experiment to put the lists of sets in.")],
    weight: Annotated[
        float,
        options.number(
            "The power of the statistic in the running sum; 0 uses the order alone.", 0, 10, ends=True
        ),
    ] = 1.0,
    min_size: Annotated[
        int, options.integer("The fewest members that a set may have.", 1, limits.FEATURES)
    ] = 5,
    max_size: Annotated[
        int, options.integer("The most members that a set may have.", 1, limits.FEATURES)
    ] = 500,
    permutations: Annotated[int, options.integer("Random sets to normalise by.", 100, 1_000_000)] = 1000,
    seed: Annotated[int, SEED] = 0,
    replace: Again = False,
) -> pd.DataFrame:
    """Record how an experiment's runs are to be enriched, and give the runs that are still to do."""
    if into == experiment:
        raise UsageError(f"{option('into')} must name another experiment than the one to enrich.")
    snapshot = Snapshot(store, experiment)
    if not len(snapshot):
        raise InputError(f"{quoted([experiment])} has no runs to enrich.")
    refuse_out_of_date(snapshot)
    members, known = _members(snapshot, sets), labels.of(snapshot)
    fitting = _fitting(snapshot, members, known, min_size, max_size)
    if len(short := snapshot.depths[snapshot.depths < (snapshot.universe or len(snapshot.features)) / 2]):
        warn(
            f"in {counted(len(short), 'run')}, under half of the features are ranked. Enrichment sees only "
            "the ranked ones, and is meant for complete lists."
        )
    content = fingerprint(members), labels_content(members, known)
    wanted = Enrichment(experiment, sets, *content, weight, min_size, max_size, permutations, seed)
    origins = {run.name: run for run in snapshot.runs if not run.excluded}
    with store.write() as connection:
        row = experiments.lock(connection, into, create=True)
        recipe = recipes.in_force(connection, row)
        if (refusal := recipe and _refusal(into, recipe, wanted)) and not replace:
            raise refusal
        if recipe is None or refusal:
            # Sets that can never be ranked would swell the universe, and make the lists look steadier.
            recipes.begin(connection, row, with_id(changed(wanted, kept=fitting)), universe=list(fitting))
            note(f"{len(fitting):,} of {counted(len(members), 'set')} are of a size to be ranked.")
        made = [run for run in runs.listing(connection, row.id) if ORIGIN in run.meta]
        gone = [run.name for run in made if run.name not in origins and not run.excluded]
        back = [run.name for run in made if run.name in origins and run.reason == _FOLLOWED]
        runs.set_excluded(connection, into, gone, True, _FOLLOWED)
        runs.set_excluded(connection, into, back, False)
    for names, change in ((gone, "Excluded from"), (back, "Restored to")):
        if names:
            note(f"{change} {quoted([into])}, like the runs that they came from: {quoted(names)}.")
    done = {
        run.name for run in made if run.name in origins and is_origin(run.meta[ORIGIN], origins[run.name])
    }
    return pd.DataFrame({"run": [name for name in origins if name not in done]})


@operation(served=True)
def enrich_sets(store: Store, experiment: ExperimentName) -> ModuleSet:
    """The gene sets that an experiment made by `enrich` ranks, as features of the enriched one."""
    recipe = Snapshot(store, experiment).recipe
    if not isinstance(recipe, Enrichment):
        raise InputError(f"{quoted([experiment])} was not made by {command('enrich')}.")
    source = Snapshot(store, recipe.enrich)
    members, known = _members(source, recipe.sets), labels.of(source)
    if (fingerprint(members), labels_content(members, known)) != (recipe.sets_content, recipe.labels_content):
        raise ConflictError(f"The gene sets {quoted([recipe.sets])} have just changed.\nRepeat the command.")
    matched = matched_sets({name: members[name] for name in recipe.kept}, source.features, known)
    return ModuleSet({name: tuple(each) for name, each in matched.items() if each})


def _members(snapshot: Snapshot, sets: str) -> Mapping[str, Sequence[str]]:
    return members_of(snapshot, module_sets.seen_by(snapshot, sets).id)


def _refusal(into: str, recipe: Recipe, wanted: Enrichment) -> ConflictError | None:
    if not isinstance(recipe, Enrichment):
        raise ConflictError(f"{quoted([into])} holds lists of features.\nUse a new experiment.")
    if other := differences(recipe.to_json(), {key: getattr(wanted, key) for key in _CHOSEN}):
        return another_recipe(into, other)
    if (recipe.sets_content, recipe.labels_content) == (wanted.sets_content, wanted.labels_content):
        return None
    return ConflictError(
        f"{quoted([into])} is out of date: the gene sets {quoted([recipe.sets])}, or the labels that match "
        f"them, were replaced.\nMake its runs again: {enrich_command(into, recipe, replace=True)}"
    )


def _fitting(
    snapshot: Snapshot, members: Mapping[str, Sequence[str]], known: Mapping[str, str], fewest: int, most: int
) -> tuple[str, ...]:
    features = snapshot.features
    sizes = {name: len(each) for name, each in matched_sets(members, features, known).items()}
    if not any(sizes.values()):
        raise InputError(
            f"No member of the sets is in {quoted([snapshot.name])}. The sets have "
            f"{quoted(islice(chain(*members.values()), 3))}; the runs have {quoted(features[:3])}.\n"
            "Use one kind of name on both sides, or say which gene each feature stands for: "
            f"{command('configure', snapshot.name, labels=Blank('FILE'))}"
        )
    fitting = tuple(name for name, size in sizes.items() if fewest <= size <= min(most, len(features) - 1))
    if not fitting:
        raise InputError(
            f"No set has {fewest:,} to {most:,} members among the runs' {len(features):,} features; they "
            f"have {min(sizes.values()):,} to {max(sizes.values()):,}.\n"
            f"Change {option('min_size')} or {option('max_size')}."
        )
    return fitting
