"""Taking all that a vetted export holds into a store."""

from sqlalchemy import Connection, Table, select

from steadyrank.errors import ConflictError, quoted
from steadyrank.model.names import checked_title
from steadyrank.spelling import Blank, option
from steadyrank.store import named, tables
from steadyrank.store.database import Store
from steadyrank.store.experiment.experiments import lock, lock_all, record_change
from steadyrank.store.handover import transfer
from steadyrank.store.tables import datasets, experiments, module_sets

_CONTENT = {
    datasets: (datasets.c.checksum, tables.dataset_samples.c.sheet_checksum, tables.dataset_samples.c.digest),
    module_sets: (module_sets.c.costs, module_sets.c.sets),
}


def take_in(store: Store, exported: Store, prefix: str) -> list[tuple[str, str, str]]:
    """All or none. Gives the kind, the name and the status of each thing."""
    with exported.read() as source, store.write(create=True) as target:
        lock_all(target)
        names = {
            table: {name: checked_title(kind, prefix + name) for name in named.names(source, table)}
            for table, kind in named.KINDS.items()
        }
        there: dict[Table, dict[int, int]] = {table: {} for table in names}
        done = []
        for table, kind in named.KINDS.items():
            for name, new in names[table].items():
                if own := named.look_up(target, table, new):
                    there[table][_same_as(source, target, table, name, own.id, new)] = own.id
                done.append((kind, new, "skipped" if own else "added"))
        transfer.carry(source, target, transfer.Cargo(names, there))
        for name, new in names[experiments].items():
            detail = f"exported as {quoted([name])}" if prefix else ""
            record_change(target, lock(target, new), "import", detail)
    return done


def _same_as(source: Connection, target: Connection, table: Table, name: str, own_id: int, new: str) -> int:
    """The id of what the export has under a name that is taken. It must be the same, and have no past."""
    ids = source.scalars(select(table.c.id).filter_by(name=name)).all()
    if table is experiments or ids[1:] or _content(source, table, ids[0]) != _content(target, table, own_id):
        other = "" if table is experiments else ", with other content or another past"
        raise ConflictError(
            f"The store has the {named.KINDS[table]} {quoted([new])} already{other}.\n"
            f"Put some text before every name in the export: {option('prefix', Blank('TEXT'))}"
        )
    return ids[0]


def _content(connection: Connection, table: Table, row_id: int) -> list[tuple[object, ...]]:
    query = select(*_CONTENT[table]).where(table.c.id == row_id)
    if table is datasets:
        query = query.join_from(datasets, tables.dataset_samples).order_by(tables.dataset_samples.c.position)
    return list(map(tuple, connection.execute(query)))
