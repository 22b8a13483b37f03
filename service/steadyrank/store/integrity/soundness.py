"""Whether a whole store is what was written to it."""

from sqlalchemy import Connection, select

from steadyrank import notes
from steadyrank.errors import quoted
from steadyrank.spelling import command, option
from steadyrank.store import schema
from steadyrank.store.database import Store
from steadyrank.store.experiment import experiments
from steadyrank.store.integrity import damage
from steadyrank.store.integrity.checksums import DamageError
from steadyrank.store.snapshot import Snapshot
from steadyrank.store.tables import run_lists, run_scores, runs

_STRUCTURE = "the file's own structure"


def damaged(store: Store) -> list[str]:
    """Read everything, the past too, and name what is damaged. An older format has no checksums."""
    try:
        with store.read(any_format=True) as connection:
            if not _is_well_formed(connection):
                return [_STRUCTURE]
            if schema.version(connection) != schema.CURRENT:
                return []
            return damage.damaged(connection) or _incomplete(store, connection)
    except DamageError:
        return [_STRUCTURE]


def require(store: Store, label: str, what: str) -> None:
    """A damaged store must not pass for a good `what`, which may take the place of one that is."""
    if found := damaged(store):
        raise DamageError(f"{label} is damaged, so no {what} was made: {described(found)}")


def described(found: list[str]) -> str:
    more = f", and {len(found) - 5:,} more" * (len(found) > 5)
    return (
        f"{', '.join(found[:5])}{more}.\nGo back to a backup, or store what is damaged again with "
        f"{option('replace', True)}. Then run {command('db check')}."
    )


def _is_well_formed(connection: Connection) -> bool:
    if connection.dialect.name != "sqlite":
        return True
    run = connection.exec_driver_sql
    return run("PRAGMA integrity_check(1)").scalar() == "ok" and not run("PRAGMA foreign_key_check").first()


def _incomplete(store: Store, connection: Connection) -> list[str]:
    """Rows that are gone have no checksum to fail."""
    found = []
    names = experiments.names(connection)
    for name in notes.progress(names, "Checking experiments", len(names)):
        try:
            own = select(runs.c.id).filter_by(experiment_id=Snapshot(store, name, within=connection).id)
            lacking = (own.except_(select(table.c.run_id)) for table in (run_lists, run_scores))
            is_whole = not any(connection.execute(query).first() for query in lacking)
        except DamageError:
            is_whole = False
        if not is_whole:
            found.append(f"the record of {quoted([name])}")
    return found
