"""The store's side of enrichment: which sets count, which runs are still to do, and each run whole."""

from collections.abc import Mapping
from itertools import chain, islice
from typing import Annotated, Any

import numpy as np
import pandas as pd

from steadyrank import limits
from steadyrank.errors import ConflictError, InputError, UsageError, counted, quoted
from steadyrank.model.module_set import ModuleSet
from steadyrank.model.ranking import Ranking
from steadyrank.notes import note
from steadyrank.operations import options
from steadyrank.operations.catalogue import operation
from steadyrank.operations.options import ExperimentName
from steadyrank.queries.runs import RUN
from steadyrank.resampling.planning import Seed
from steadyrank.store import experiments, module_sets, named, recipes, runs, tables
from steadyrank.store.database import Store
from steadyrank.store.snapshot import Snapshot, in_name_order

ORIGIN = "origin"
"""The metadata key under which a run of gene sets keeps the id of the run that it was made from."""

_FOLLOWED = "its run of features no longer counts"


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
    seed: Seed = 0,
) -> pd.DataFrame:
    """Record how an experiment's runs are to be enriched, and give the runs that are still to do."""
    if into == experiment:
        raise UsageError("--into must name another experiment than the one to enrich.")
    snapshot = Snapshot(store, experiment)
    if not len(snapshot):
        raise InputError(f"{quoted([experiment])} has no runs to enrich.")
    members = _members(store, sets)
    fitting = _fitting(snapshot, members, min_size, max_size)
    if len(short := snapshot.depths[snapshot.depths < (snapshot.universe or len(snapshot.features)) / 2]):
        note(
            f"Warning: in {counted(len(short), 'run')}, under half of the features are ranked. Enrichment "
            "sees only the ranked ones, and is meant for complete lists."
        )
    wanted = {
        "enrich": experiment,
        "sets": sets,
        "sets_content": recipes.fingerprint(members),
        "weight": weight,
        "min_size": min_size,
        "max_size": max_size,
        "permutations": permutations,
        "seed": seed,
    }
    origins = dict(zip(snapshot.run_names, map(str, snapshot.run_ids), strict=True))
    with store.write() as connection:
        row = experiments.lock(connection, into, create=True)
        if recipes.in_force(connection, row, wanted) is None:
            # Sets that can never be ranked would swell the universe, and make the lists look steadier.
            recipes.record(connection, row, wanted | {"kept": fitting}, universe=fitting)
            note(f"{len(fitting):,} of {counted(len(members), 'set')} are of a size to be ranked.")
        made = [run for run in runs.listing(connection, row.id) if ORIGIN in run.meta]
        gone = [run.name for run in made if run.name not in origins and not run.excluded]
        back = [run.name for run in made if run.name in origins and run.reason == _FOLLOWED]
        runs.set_excluded(connection, into, gone, True, _FOLLOWED)
        runs.set_excluded(connection, into, back, False)
    for names, change in ((gone, "Excluded from"), (back, "Restored to")):
        if names:
            note(f"{change} {quoted([into])}, like the runs that they came from: {quoted(names)}.")
    done = {run.name for run in made if run.meta[ORIGIN] == origins.get(run.name)}
    return pd.DataFrame({"run": sorted(origins.keys() - done, key=in_name_order)})


@operation(served=True)
def enrich_sets(store: Store, experiment: ExperimentName) -> ModuleSet:
    """The gene sets that an experiment made by `enrich` ranks."""
    with store.read() as connection:
        recipe = named.find(connection, tables.experiments, experiment).recipe or {}
    if "enrich" not in recipe:
        raise InputError(f"{quoted([experiment])} was not made by `steadyrank enrich`.")
    members = _members(store, recipe["sets"])
    if recipes.fingerprint(members) != recipe["sets_content"]:
        raise ConflictError(f"The module set {quoted([recipe['sets']])} was replaced.\nUse a new experiment.")
    return ModuleSet({name: tuple(members[name]) for name in recipe["kept"]})


@operation(served=True)
def whole_run(
    store: Store, experiment: ExperimentName, run: Annotated[str, options.name("run", "The run.")]
) -> Ranking:
    """One stored run, with its scores and its annotation."""
    with store.read() as connection:
        row = runs.find(connection, named.find(connection, tables.experiments, experiment), run)
    snapshot = Snapshot(store, experiment)
    tied = np.zeros(row.depth, np.bool_)
    tied[next(snapshot.ties([row.id]))] = True
    parts: dict[str, Any] = {
        part: next(snapshot.by_place(part, [row.id])) for part in ("scores", "directions", "statistics")
    }
    (annotation,) = snapshot.annotations(snapshot.annotation_ids[snapshot.run_ids == row.id].tolist() or [0])
    features = [snapshot.dictionary[code] for code in next(snapshot.codes([row.id])).tolist()]
    meta = {**row.meta, ORIGIN: str(row.id)}
    return Ranking(run, features, row.depth, tied, row.ranked_by, **parts, meta=meta, annotation=annotation)


def _members(store: Store, sets: str) -> dict[str, list[str]]:
    with store.read() as connection:
        return module_sets.load(connection, named.find(connection, tables.module_sets, sets).id)


def _fitting(snapshot: Snapshot, members: Mapping[str, list[str]], fewest: int, most: int) -> list[str]:
    features = set(snapshot.features)
    sizes = {name: len(features.intersection(each)) for name, each in members.items()}
    if not any(sizes.values()):
        raise InputError(
            f"No member of the sets is in {quoted([snapshot.name])}. The sets have "
            f"{quoted(islice(chain(*members.values()), 3))}; the runs have {quoted(snapshot.features[:3])}.\n"
            "Use one kind of name, such as probe ids or symbols, on both sides."
        )
    fitting = [name for name, size in sizes.items() if fewest <= size <= min(most, len(features) - 1)]
    if not fitting:
        raise InputError(
            f"No set has {fewest:,} to {most:,} members among the runs' {len(features):,} features; "
            f"they have {min(sizes.values()):,} to {max(sizes.values()):,}.\nChange --min-size or --max-size."
        )
    return fitting
