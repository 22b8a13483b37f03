"""Storing, excluding and restoring the runs that an outside pipeline made on a shuffle of the outcome."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace as changed
from typing import Annotated, Any

import numpy as np
import pandas as pd
from sqlalchemy import Connection, Row

from steadyrank import limits, notes
from steadyrank.errors import ConflictError, InputError, LimitError, NotFoundError, counted, quoted, unknown
from steadyrank.inputs.rankings.carried_statistic import carried_statistic
from steadyrank.measures.selection.totals import fixed_sizes
from steadyrank.model.ranking import Ranking
from steadyrank.model.recipe import Resampling, recipe_from
from steadyrank.operations import options
from steadyrank.spelling import command, option
from steadyrank.store import experiments, recipes, shuffles
from steadyrank.store.batch import Batch, PackedRun, batch_of
from steadyrank.store.database import Store
from steadyrank.store.packing import NUMBER, digest
from steadyrank.store.shuffles import Part

Permutation = Annotated[
    int | None,
    options.integer(
        "The runs were made on this shuffle of the outcome. They count only in `select` and `baseline`.",
        1,
        limits.SHUFFLES,
    ),
]


def add_shuffled(
    store: Store, experiment: str, rankings: Iterable[Ranking], permutation: int, *, replace: bool
) -> pd.DataFrame:
    """Store runs of one shuffle, all or none. The table is that of `add`."""
    with batch_of(rankings) as batch:
        if not len(batch):
            raise InputError("There are no runs to add.")
        with store.write(create=True) as connection:
            row = experiments.lock(connection, experiment, create=True)
            parts = shuffles.parts_at(connection, row.id, row.version, permutation=permutation)
            earlier = {part.run: part for part in parts}
            _check_fits(row, batch, earlier, permutation)
            table = pd.DataFrame(
                {
                    "run": run.name,
                    "status": _put(connection, row, new, earlier.get(run.name), replace),
                    "ranked_by": run.ranked_by,
                    "depth": run.depth,
                    "unranked": len(run.numbers) - run.depth,
                    "tied": int(run.tied.sum()),
                }
                for run, new in _parts(connection, row, batch, permutation)
            )
            if done := table["run"][table["status"] != "skipped"].tolist():
                experiments.record_change(connection, row, "add", _listed(permutation, done))
    for rule, count in table["ranked_by"].value_counts().items():
        notes.note(f"{counted(count, 'run')} on shuffle {permutation}: ranked by {rule}")
    return table


def set_excluded(
    store: Store, experiment: str, permutation: int, runs: Sequence[str], excluded: bool
) -> dict[str, bool]:
    """Exclude or restore some runs of a shuffle, or all of it. Returns, for each, whether it changed."""
    with store.write() as connection:
        row = experiments.lock(connection, experiment)
        parts = {
            part.run: part
            for part in shuffles.parts_at(connection, row.id, row.version, permutation=permutation)
        }
        if not parts:
            raise NotFoundError(f"{quoted([experiment])} has no shuffle {permutation}.")
        if runs and "" in parts:
            raise InputError(f"Shuffle {permutation} is kept as a whole, so name no run.")
        for lacking in set(runs) - parts.keys():
            raise unknown("shuffled run", lacking, parts)
        changes = {run: parts[run].excluded != excluded for run in runs or parts}
        if due := [run for run in changes if changes[run]]:
            for run in due:
                shuffles.retire(connection, row, permutation=permutation, run=run)
            shuffles.put(connection, row, [changed(parts[run], excluded=excluded) for run in due])
            change = "exclude" if excluded else "restore"
            experiments.record_change(connection, row, change, _listed(permutation, due if runs else []))
    return {run or f"shuffle {permutation}": each for run, each in changes.items()}


def _check_fits(experiment: Row, batch: Batch, earlier: dict[str, Part], permutation: int) -> None:
    name, recipe = quoted([experiment.name]), recipe_from(experiment.recipe)
    if isinstance(recipe, Resampling) and (not recipe.outside or "" in earlier):
        raise ConflictError(
            f"steadyrank makes the runs of {name} itself, so its shuffles must be made in the same way.\n"
            f"Make them: {command('shuffle', experiment.name)}"
        )
    if isinstance(recipe, Resampling):
        recipes.check_added(experiment, batch, permutation)
    if (total := len(earlier.keys() | batch.sources.keys())) > limits.RUNS:
        raise LimitError(f"Shuffle {permutation} would have {total:,} runs; the limit is {limits.RUNS:,}.")


def _parts(
    connection: Connection, experiment: Row, batch: Batch, permutation: int
) -> Iterator[tuple[PackedRun, Part]]:
    """Each run with its row, once its blobs are stored. Runs of the same features share their names."""
    names = np.array(list(batch.features), dtype=object)
    by_name = np.argsort(names)
    places, stored_names = np.argsort(by_name), dict[str, str]()
    for run in notes.progress(batch, "Storing runs", len(batch)):
        named = np.sort(places[run.numbers])
        if (members := digest(named.tobytes())) not in stored_names:
            stored_names[members] = shuffles.put_names(connection, experiment, names[by_name[named]].tolist())
        statistic = carried_statistic(run.ranked_by, _numbers(run, "scores"), _numbers(run, "statistics"))
        blob = shuffles.packed(
            orders=np.searchsorted(named, places[run.numbers[: run.depth]]),
            sizes=None if statistic is None else fixed_sizes(statistic),
        )
        result = {
            "depths": [run.depth],
            "statistic": statistic is not None,
            "ranked_by": run.ranked_by,
            "meta": run.meta,
        }
        arrays = shuffles.put_blob(connection, experiment, blob)
        yield run, Part(permutation, run.name, result, arrays, stored_names[members])


def _put(connection: Connection, experiment: Row, new: Part, old: Part | None, replace: bool) -> str:
    status = "added"
    if old is not None:
        status = "annotated" if (old.arrays, old.features) == (new.arrays, new.features) else "replaced"
        has_news = not old.is_sound or not new.result["meta"].items() <= old.result["meta"].items()
        if status == "annotated" and not (replace and has_news):
            return "skipped"
        if not replace:
            raise ConflictError(
                f"Run {quoted([new.run])} is already in shuffle {new.permutation} of "
                f"{quoted([experiment.name])}, with other content.\n"
                f"Give {option('replace', True)} to replace it, or check {option('permutation')}."
            )
        shuffles.retire(connection, experiment, permutation=new.permutation, run=new.run)
    shuffles.put(connection, experiment, [changed(new, excluded=bool(old and old.excluded))])
    return status


def _numbers(run: PackedRun, part: str) -> Any:
    blob = run.score_blobs[part]
    return None if blob is None else np.frombuffer(blob, NUMBER)


def _listed(permutation: int, runs: Sequence[str]) -> str:
    return f"shuffle {permutation}" + (f": {quoted(runs)}" if runs else "")
