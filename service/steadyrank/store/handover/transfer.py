"""Carrying chosen experiments, data sets and module sets to another store, where they get new ids.

The rows that belong to them follow from the foreign keys, so a new table is carried with no more code. It
must only be named in `CARRIED` or `LEFT_OUT`, once its columns are known to give nothing away.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import ColumnElement, Connection, Table, insert, select, true, update

from steadyrank.store import tables
from steadyrank.store.handover.copying import rows_of
from steadyrank.store.integrity import damage, soundness
from steadyrank.store.integrity.checksums import DamageError
from steadyrank.store.tables import datasets, experiments, module_sets

Values = dict[str, Any]
Edit = Callable[[Table, Values], None]
NewIds = dict[Table, dict[int, int]]

CARRIED = (
    *(datasets, tables.dataset_samples, module_sets),
    *(experiments, tables.changes, tables.marks, tables.universes, tables.label_sets),
    *(tables.past_settings, tables.past_datasets, tables.past_module_sets, tables.dictionary_blocks),
    *(tables.runs, tables.run_lists, tables.run_scores, tables.annotations, tables.run_states),
    *(tables.shuffles, tables.shuffle_blobs, tables.all_samples_tests, tables.signatures),
)
"""Each after those that it refers to."""
LEFT_OUT = (tables.tokens, tables.derived)

_PRESENT = {tables.past_datasets: datasets, tables.past_module_sets: module_sets}
_PRIVATE = {tables.changes: ("author",), tables.runs: ("source", "fingerprint", "added_by")}
_WATCHED = "watched_"  # The metadata keys under which `watch` keeps a run's path and digest.


@dataclass(frozen=True)
class Cargo:
    names: Mapping[Table, Mapping[str, str]]
    """For each of the three kinds, the names to carry, and what each is to be called."""
    there: Mapping[Table, Mapping[int, int]] = field(default_factory=dict)
    """The data sets and module sets that the other store has already: their ids here and there."""
    only: Mapping[Table, Collection[int]] = field(default_factory=dict)
    """The ids to carry, where not all that has had those names is to go."""


def carry(source: Connection, target: Connection, cargo: Cargo, edit: Edit | None = None) -> NewIds:
    """Copy them with their history, but no author's name and no path. `edit` may change each row too."""
    new_ids: NewIds = {table: dict(cargo.there.get(table, {})) for table in CARRIED}
    for table in CARRIED:
        for rows in rows_of(source, table, _chosen(table, cargo)):
            for row in rows:
                if not damage.is_whole(table, row):
                    found = soundness.described(damage.damaged(source))
                    raise DamageError(f"What was to be copied is damaged: {found}")
                if edit:
                    edit(table, row)
                _relink(table, row, new_ids)
                _rename(table, row, cargo)
                _make_anonymous(table, row)
            _insert(target, table, rows, new_ids[table])
    for table in (datasets, module_sets):
        added = set(new_ids[table].values())
        target.execute(
            update(table).where(table.c.id.in_(added), table.c.retired != 0).values(retired=table.c.id)
        )
    return new_ids


def _chosen(table: Table, cargo: Cargo) -> ColumnElement[bool]:
    if table in cargo.names:
        wanted = table.c.id.in_(cargo.only[table]) if table in cargo.only else true()
        return wanted & table.c.name.in_(cargo.names[table]) & table.c.id.not_in(cargo.there.get(table, {}))
    key = next(column for column in table.c if column.foreign_keys and not column.nullable)
    owner = next(iter(key.foreign_keys)).column.table
    owned = key.in_(select(owner.c.id).where(_chosen(owner, cargo)))
    return owned & table.c.name.in_(cargo.names[_PRESENT[table]]) if table in _PRESENT else owned


def _relink(table: Table, row: Values, new_ids: NewIds) -> None:
    """A link to what is not carried is cut."""
    for key in table.foreign_keys:
        row[key.parent.name] = new_ids[key.column.table].get(row[key.parent.name])


def _rename(table: Table, row: Values, cargo: Cargo) -> None:
    if (kind := _PRESENT.get(table, table)) in cargo.names:
        row["name"] = cargo.names[kind][row["name"]]
    if table is tables.past_settings:
        # A name that is not carried might stand for other data in the other store.
        row["dataset"] = cargo.names[datasets].get(row["dataset"])
    if recipe := row.get("recipe"):
        for key, kind in (("dataset", datasets), ("sets", module_sets), ("enrich", experiments)):
            if key in recipe:
                recipe[key] = cargo.names[kind].get(recipe[key], recipe[key])


def _make_anonymous(table: Table, row: Values) -> None:
    row.update(dict.fromkeys(_PRIVATE.get(table, ()), ""))
    if table is module_sets and row["threshold"] is None:
        row["source"] = ""
    holder = row["result"] if table is tables.shuffles else row
    if "meta" in holder:
        holder["meta"] = {key: text for key, text in holder["meta"].items() if not key.startswith(_WATCHED)}


def _insert(target: Connection, table: Table, rows: list[Values], new_ids: dict[int, int]) -> None:
    """Checksums are made anew, since the rows were found whole, and may have been edited since."""
    sums = [column.name for column in table.c if "covers" in column.info]
    values = [{name: row[name] for name in row if name != "id" and name not in sums} for row in rows]
    if "id" not in table.c:
        target.execute(insert(table), values)
        return
    for row, new in zip(rows, values, strict=True):
        if new.get("retired"):
            new["retired"] = -row["id"]  # Until it has its new id, a number that no other row has.
        new_ids[row["id"]] = target.scalars(insert(table).returning(table.c.id), new).one()
