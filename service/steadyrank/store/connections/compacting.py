"""Writing a store anew, so that nothing of what was deleted stays in its files."""

import time

from sqlalchemy import Connection, text

from steadyrank import stopping
from steadyrank.errors import StoreError, quoted
from steadyrank.store.tables import metadata

PATIENCE_SECONDS = 10.0
"""How long to wait for transactions that began before the compacting."""

_FILES = text("SELECT name, pg_relation_filenode(name::regclass) FROM unnest(CAST(:names AS text[])) AS name")
# VACUUM keeps every deleted row that one of these could still see. An open write counts in any database.
_OLDER = text("""
    SELECT 'the server process ' || pid FROM pg_stat_activity
    WHERE pid <> pg_backend_pid() AND backend_type IS DISTINCT FROM 'autovacuum worker'
      AND (age(backend_xid) > age(CAST(:now AS xid))
        OR (age(backend_xmin) > age(CAST(:now AS xid)) AND (datname = current_database() OR datid IS NULL)))
    UNION ALL SELECT 'the replication slot ' || slot_name FROM pg_replication_slots
    WHERE age(xmin) > age(CAST(:now AS xid))
    UNION ALL SELECT 'the prepared transaction ' || gid FROM pg_prepared_xacts
    WHERE age(transaction) > age(CAST(:now AS xid))
""")


def vacuum(connection: Connection, page_size: int | None, label: str) -> None:
    """Neither database does it inside a transaction."""
    if connection.dialect.name == "sqlite":
        if page_size:
            connection.exec_driver_sql(f"PRAGMA page_size = {page_size}")
        connection.exec_driver_sql("VACUUM")
        return
    connection = connection.execution_options(isolation_level="AUTOCOMMIT")
    _outwait_older_transactions(connection, label)
    names = {"names": list(metadata.tables)}
    before = set(connection.execute(_FILES, names))
    connection.exec_driver_sql(f"VACUUM (FULL, ANALYZE) {', '.join(metadata.tables)}")
    # Postgres passes over another role's table with no more than a warning.
    if unchanged := sorted(name for name, _ in before.intersection(connection.execute(_FILES, names))):
        raise StoreError(
            f"{label} was not compacted, and what was deleted is still in its files: your role does not own "
            f"the tables {quoted(unchanged, 3)}.\nRun this as their owner, or as the database's."
        )
    # The statistics that an upgrade dropped are deleted rows too. Only the database's owner can do this.
    connection.exec_driver_sql("VACUUM (FULL) pg_catalog.pg_statistic")


def _outwait_older_transactions(connection: Connection, label: str) -> None:
    now = connection.scalar(text("SELECT CAST(txid_current() % 4294967296 AS text)"))
    deadline = time.monotonic() + PATIENCE_SECONDS
    while older := connection.scalars(_OLDER, {"now": now}).all():
        if time.monotonic() > deadline:
            raise StoreError(
                f"{label} was not compacted, and what was deleted is still in its files: Postgres keeps it "
                f"for an older snapshot, that of {', '.join(older[:3])}.\nTry again once that has ended."
            )
        stopping.check()
        time.sleep(0.1)
