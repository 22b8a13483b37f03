"""The methods that look after a store."""

import os
from contextlib import closing
from pathlib import Path

from steadyrank.api.backend import local_store
from steadyrank.api.handles import Handle, project_method
from steadyrank.errors import UsageError
from steadyrank.manage import maintenance
from steadyrank.store import copying, engines
from steadyrank.store.database import Store


class ProjectUpkeep(Handle):
    """Those that name a file or a database are no operations, so that no request to a service can."""

    db_upgrade = project_method(maintenance.db_upgrade)
    db_check = project_method(maintenance.db_check)
    db_rebuild = project_method(maintenance.db_rebuild)

    def db_backup(self, file: str | os.PathLike[str]) -> Path:
        """Write the store, as it is at one moment, to a new SQLite file. That file is a store itself."""
        store, path = local_store(self.backend, "db backup"), engines.parse_target(file).path
        if path is None:
            raise UsageError("A backup is a file. To fill another database, use: steadyrank db copy")
        copying.back_up(store, path)
        return path

    def db_copy(self, target: str | os.PathLike[str]) -> str:
        """Copy the whole store to a new SQLite file or an empty Postgres database. Gives its name."""
        source = local_store(self.backend, "db copy")
        with closing(Store(target)) as copy:
            if copy.target.path is None and copy.target.url is None:
                raise UsageError("A copy in memory would be lost at once. Name a file or a Postgres URL.")
            copying.copy(source, copy)
            return copy.target.label

    def db_take_over(self) -> str | None:
        """Make this host the one that writes to a SQLite file on a network. Gives the one before."""
        return local_store(self.backend, "db take-over").take_over()
