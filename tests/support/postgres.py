"""A throw-away Postgres server on a socket in a temporary folder."""

import itertools
import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest


class Server:
    def __init__(self, programs, folder):
        self.programs, self.folder = programs, folder
        self.user = "postgres" if os.geteuid() == 0 else None  # Postgres does not run as root.
        self._numbers = itertools.count()
        if self.user:
            shutil.chown(folder, self.user)
        self._run("initdb", "-U", "steadyrank", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")

    def start(self):
        settings = f"-k {self.folder} -c listen_addresses= -c fsync=off"
        self._run("pg_ctl", "-w", "-l", self.folder / "log", "-o", settings, "start")

    def stop(self):
        """As a crash would: the next start recovers from the write-ahead log."""
        self._run("pg_ctl", "-w", "-m", "immediate", "stop")

    def url(self, database):
        return f"postgresql://steadyrank@/{database}?host={self.folder}"

    def new_target(self):
        """The URL of a new, empty database."""
        import psycopg

        database = f"test_{next(self._numbers)}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {database}")
        return self.url(database)

    def _run(self, program, *arguments):
        command = [self.programs / program, "-D", self.folder / "data", *arguments]
        subprocess.run(command, user=self.user, cwd=self.folder, check=True, stdout=subprocess.DEVNULL)


@contextmanager
def started():
    pytest.importorskip("psycopg", reason="The postgres extra is not installed.")
    on_debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    initdb = shutil.which("initdb") or (on_debian and on_debian[-1])
    if not initdb:
        pytest.skip("Postgres is not installed: initdb was not found.")
    with tempfile.TemporaryDirectory(prefix="steadyrank-pg-") as folder:
        server = Server(Path(initdb).resolve().parent, Path(folder))
        server.start()
        try:
            yield server
        finally:
            server.stop()
