"""Chosen experiments as a store of their own, which holds nothing that was not chosen."""

import secrets
from collections.abc import Iterable, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from sqlalchemy import ColumnElement, Connection, Row, Table, select, update

from steadyrank.errors import NotFoundError, quoted
from steadyrank.store import named, tables
from steadyrank.store.data.datasets import labels_of
from steadyrank.store.database import Store
from steadyrank.store.experiment import labels
from steadyrank.store.handover import transfer
from steadyrank.store.handover.transfer import Values
from steadyrank.store.past import history, superseding
from steadyrank.store.tables import annotations, datasets, experiments, module_sets, past_settings, runs

_PAGE_BYTES = 4096  # Each table takes at least a page.
_OF_RECIPES = ("samples", "drop_samples")
_SHARED = {"dataset": "a data set changed", "modules": "a module set changed"}


def export(
    store: Store, path: Path, names: Sequence[str], modules: Sequence[str], *, with_data: bool
) -> transfer.Cargo:
    """Fill a new file, from one moment of the store. The sets that `enrich` used are always taken along."""
    with closing(Store(path, label="the export")) as exported:
        with store.read() as source, exported.write(create=True) as target:
            chosen = [named.find(source, experiments, name) for name in dict.fromkeys(names)]
            past = source.execute(select(past_settings).where(_of(past_settings, chosen))).all()
            recipes = [row.recipe for row in (*chosen, *past) if row.recipe]
            linked = {history.dataset_of(source, row) for row in chosen} | {row.dataset for row in past}
            sets = {named.find(source, module_sets, name).name for name in modules}
            sets |= {recipe.get("sets") for recipe in recipes}
            cargo = transfer.Cargo(
                {
                    experiments: {row.name: row.name for row in chosen},
                    datasets: _still_there(source, datasets, linked if with_data else set()),
                    module_sets: _still_there(source, module_sets, sets),
                }
            )
            codes = None if with_data else _sample_codes(source, chosen, recipes)
            own = {"dataset": linked - {None}, "modules": sets - {None}}
            new_ids = transfer.carry(source, target, cargo, partial(_edit, own, codes))
            for row in [] if with_data else chosen:
                _keep_labels(source, target, row, new_ids[experiments][row.id])
        exported.compact(_PAGE_BYTES)
    return cargo


def _of(table: Table, chosen: Iterable[Row]) -> ColumnElement[bool]:
    return table.c.experiment_id.in_([row.id for row in chosen])


def _still_there(source: Connection, table: Table, wanted: set[str | None]) -> dict[str, str]:
    return {name: name for name in named.names(source, table) if name in wanted}


def _sample_codes(source: Connection, chosen: list[Row], recipes: list[Values]) -> dict[str, str]:
    """A sample's name may be a patient's. The codes sort as the names do, and differ between exports."""
    names = {name for recipe in recipes for part in _OF_RECIPES for name in recipe.get(part) or ()}
    query = select(annotations.c.samples, annotations.c.tested).join(runs).where(_of(runs, chosen))
    for row in source.execute(query):
        names.update(row.samples or (), row.tested or ())
    tag, width = secrets.token_hex(3), len(str(len(names)))
    return {name: f"sample-{tag}-{place:0{width}}" for place, name in enumerate(sorted(names), start=1)}


def _edit(own: dict[str, set[str | None]], codes: dict[str, str] | None, table: Table, row: Values) -> None:
    # Every experiment logs a change to any data set or module set, even an unrelated one.
    is_shared = table is tables.changes and row["change"] in _SHARED
    if is_shared and not any(quoted([name]) in row["detail"] for name in own[row["change"]]):
        row["detail"] = _SHARED[row["change"]]
    if codes is None:
        return
    if table is annotations:
        _recode(row, ("samples", "tested"), codes)
        _recode(row["missed"] or {}, list(row["missed"] or ()), codes)
    elif row.get("recipe"):
        _recode(row["recipe"], _OF_RECIPES, codes)


def _recode(holder: Values, parts: Iterable[str], codes: dict[str, str]) -> None:
    holder |= {part: [codes[name] for name in holder[part]] for part in parts if holder.get(part)}


def _keep_labels(source: Connection, target: Connection, experiment: Row, new_id: int) -> None:
    """Labels that came from a data set, which stays behind, become the experiment's own at every version."""
    present = history.state(source, experiment)
    places = [(update(experiments).filter_by(id=new_id), present)]
    for span in source.execute(select(past_settings).filter_by(experiment_id=experiment.id)):
        then = replace(
            present, version=span.retired - 1, dataset=span.dataset, given_labels=span.given_labels
        )
        places.append((update(past_settings).filter_by(experiment_id=new_id, retired=span.retired), then))
    for row, state in places:
        with suppress(NotFoundError):  # The data set has been deleted since.
            version = superseding.dataset_at(source, state, state.dataset) if state.dataset else None
            if version and (known := labels_of(source, version)):
                whole = known | labels.load(source, experiment.id, state.given_labels)
                target.execute(row.values(given_labels=labels.put(target, new_id, whole)))
