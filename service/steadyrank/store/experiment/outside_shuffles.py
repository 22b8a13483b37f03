"""Adding, excluding and restoring the runs of an outside pipeline's shuffle, under the experiment's lock."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace as changed

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, Row

from steadyrank import limits, notes
from steadyrank.errors import ConflictError, InputError, LimitError, NotFoundError, quoted, unknown
from steadyrank.model.recipe import Resampling, recipe_from
from steadyrank.spelling import command, option
from steadyrank.store.experiment import experiments, recipes, shuffle_rows
from steadyrank.store.experiment.batch import Batch, PackedRun
from steadyrank.store.experiment.shuffle_rows import Part
from steadyrank.store.packing import digest

Sizes = Callable[[PackedRun], NDArray[np.int64] | None]
"""Gives the sizes of a run's test statistic, if it has one."""


def add(
    connection: Connection, name: str, batch: Batch, permutation: int, sizes_of: Sizes, *, replace: bool
) -> dict[str, str]:
    """Each run's status. The experiment is created if it is new."""
    row = experiments.lock(connection, name, create=True)
    earlier = {
        part.run: part
        for part in shuffle_rows.parts_at(connection, row.id, row.version, permutation=permutation)
    }
    _check_fits(row, batch, earlier, permutation)
    statuses = {
        new.run: _put(connection, row, new, earlier.get(new.run), replace)
        for new in _parts(connection, row, batch, permutation, sizes_of)
    }
    if done := [run for run, status in statuses.items() if status != "skipped"]:
        experiments.record_change(connection, row, "add", _listed(permutation, done))
    return statuses


def set_excluded(
    connection: Connection, experiment: str, permutation: int, runs: Sequence[str], excluded: bool
) -> dict[str, bool]:
    """Exclude or restore some runs of a shuffle, or all of it. Returns, for each, whether it changed."""
    row = experiments.lock(connection, experiment)
    parts = {
        part.run: part
        for part in shuffle_rows.parts_at(connection, row.id, row.version, permutation=permutation)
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
            shuffle_rows.retire(connection, row, permutation=permutation, run=run)
        shuffle_rows.put(connection, row, [changed(parts[run], excluded=excluded) for run in due])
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
    connection: Connection, experiment: Row, batch: Batch, permutation: int, sizes_of: Sizes
) -> Iterator[Part]:
    """Each run's row, once its blobs are stored. Runs of the same features share their names."""
    names = np.array(list(batch.features), dtype=object)
    by_name = np.argsort(names)
    places, stored_names = np.argsort(by_name), dict[str, str]()
    for run in notes.progress(batch, "Storing runs", len(batch)):
        named = np.sort(places[run.numbers])
        if (members := digest(named.tobytes())) not in stored_names:
            stored_names[members] = shuffle_rows.put_names(
                connection, experiment, names[by_name[named]].tolist()
            )
        sizes = sizes_of(run)
        blob = shuffle_rows.packed(
            orders=np.searchsorted(named, places[run.numbers[: run.depth]]), sizes=sizes
        )
        result = {
            "depths": [run.depth],
            "statistic": sizes is not None,
            "ranked_by": run.ranked_by,
            "meta": run.meta,
        }
        arrays = shuffle_rows.put_blob(connection, experiment, blob)
        yield Part(permutation, run.name, result, arrays, stored_names[members])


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
        shuffle_rows.retire(connection, experiment, permutation=new.permutation, run=new.run)
    shuffle_rows.put(connection, experiment, [changed(new, excluded=bool(old and old.excluded))])
    return status


def _listed(permutation: int, runs: Sequence[str]) -> str:
    return f"shuffle {permutation}" + (f": {quoted(runs)}" if runs else "")
