"""Real processes that start in milliseconds: forks of a server that has imported the program."""

import io
import multiprocessing
import os
import pkgutil
import signal
from contextlib import redirect_stderr, redirect_stdout
from itertools import count

from sqlalchemy import Engine, event

from steadyrank.cli import commands
from steadyrank.cli.main import main

FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(
    [
        *(module.name for module in pkgutil.iter_modules(commands.__path__, f"{commands.__name__}.")),
        *("steadyrank.cli.main", "steadyrank.transport.client", "typer._adapters", "pytest", "psutil"),
        *("alembic.command", "psycopg", "pyarrow.pandas_compat"),
    ]
)
_PATIENCE = 300


class Command:
    """A command in a process of its own, which first calls `before`."""

    def __init__(self, *words, before=None):
        self._output, theirs = FORKS.Pipe(duplex=False)
        self.process = FORKS.Process(target=_run, args=(list(map(str, words)), before, theirs), daemon=True)
        self.process.start()
        theirs.close()

    def wait(self):
        """Its exit code, or minus the signal that ended it, and all that it printed."""
        try:
            said = self._output.recv() if self._output.poll(_PATIENCE) else self.process.kill()
        except EOFError:
            said = ""
        self.process.join()
        return self.process.exitcode, said


def _run(words, before, output):
    said = io.StringIO()
    if before:
        before()
    try:
        with redirect_stdout(said), redirect_stderr(said):
            main(words)
    finally:
        output.send(said.getvalue())


def die_at_step(step):
    """Have this process killed just before its n-th statement, commit or release of a connection."""
    steps = count(1)

    def maybe_die(*_):
        if next(steps) == step:
            os.kill(os.getpid(), signal.SIGKILL)

    for name in ("before_cursor_execute", "commit", "checkin"):
        event.listen(Engine, name, maybe_die)


def limit_files(size, *, fatal=False):
    """No file may be written past that size. A write that tries fails, or else kills the process."""
    import resource

    signal.signal(signal.SIGXFSZ, signal.SIG_DFL if fatal else signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def cap(seconds, megabytes):
    """Kill this process after so much time on the processor, and refuse it more memory."""
    import resource

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
    resource.setrlimit(resource.RLIMIT_DATA, (megabytes << 20, megabytes << 20))
