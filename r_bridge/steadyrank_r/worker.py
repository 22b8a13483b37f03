"""The process that makes calls for one R process, and ends with it.

R writes request.json in a new folder, and sends the folder's path as a line of JSON. The worker answers
with lines of JSON too, and leaves the result in that folder.
"""

import json
import logging
import os
import shutil
import signal
import sys
import threading
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO, TextIO

import pandas as pd

import steadyrank
from steadyrank import example
from steadyrank.api.all_operations import every_operation
from steadyrank.errors import SteadyrankError, public_name, unknown
from steadyrank.inputs import Upload
from steadyrank.operations import requests
from steadyrank.operations.catalogue import File, operation
from steadyrank.operations.clients import Client
from steadyrank.spelling import spoken_to
from steadyrank.stopping import wait_for_the_end_of
from steadyrank_r.embedded import interface
from steadyrank_r.frames import write_rds

_OPEN_AT_ONCE = 8
_SECONDS_TO_UNWIND = 3


@operation()
def check_target(client: Client) -> pd.DataFrame:
    """Nothing: making the client has shown that the target can name a store."""
    return pd.DataFrame()


class Worker(logging.Handler):
    """As a handler of the steadyrank logger, it passes progress on at once and keeps notes for the reply."""

    def __init__(self, to_r: TextIO) -> None:
        super().__init__()
        self.to_r = to_r
        self.calls = {
            each.name: each
            for each in (*every_operation().values(), example.load_example)
            if not each.shell_only
        }
        self.notes: list[str] = []
        self.projects: dict[tuple[str, ...], steadyrank.Project] = {}

    def emit(self, record: logging.LogRecord) -> None:
        if record.name == "steadyrank.progress":
            self.send({"progress": record.getMessage()})
        else:
            self.notes.append(record.getMessage())

    def send(self, line: dict[str, Any]) -> None:
        print(json.dumps(line), file=self.to_r, flush=True)

    def serve(self, from_r: BinaryIO) -> None:
        try:
            interface()
        except SteadyrankError as error:
            self.send(_failure(error))
            return
        self.send({"version": steadyrank.__version__})
        for line in from_r:
            self.send({"started": True})
            self.notes = []
            try:
                reply = {"result": self._perform(Path(json.loads(line)))}
            except Exception as error:
                reply = _failure(error)
            self.send({**reply, "notes": self.notes})

    def _perform(self, folder: Path) -> str:
        """Make the call, and give the name of the file that holds its result."""
        request = json.loads((folder / "request.json").read_bytes())
        if request["call"] not in self.calls:
            raise unknown("call", request["call"], self.calls)
        files = defaultdict(list)
        for each in request["files"]:
            files[each["slot"]].append(Upload(each["name"], Path(each["path"]).read_bytes()))
        project = self._project(request["connection"], request["target"], request["token"])
        call = self.calls[request["call"]]
        result = project.client.call(call, **requests.given_by(call, request["options"], files))
        if isinstance(result, File):
            (folder / "document").write_bytes(result.content)
            return "document"
        write_rds(result, folder / "table", compress=False)
        return "table"

    def _project(self, connection: str, target: str, token: str) -> steadyrank.Project:
        key = connection, target, token
        project = self.projects.pop(key, None) or steadyrank.open(target, token=token or None)
        self.projects[key] = project
        if len(self.projects) > _OPEN_AT_ONCE:
            self.projects.pop(next(iter(self.projects))).close()
        return project


def _failure(error: Exception) -> dict[str, str]:
    if isinstance(error, SteadyrankError):
        return {"error": public_name(error), "message": str(error)}
    if isinstance(error, MemoryError):
        message = "There is not enough memory for this. The store is unharmed."
    else:
        message = str(error) if isinstance(error, OSError) else f"A fault in steadyrank: {error!r}"
    return {"error": SteadyrankError.__name__, "message": message}


def _end_with(r: int, folder: Path) -> None:
    """An R that is killed cannot stop a call that is under way."""
    wait_for_the_end_of(r)
    signal.raise_signal(signal.SIGINT)
    time.sleep(_SECONDS_TO_UNWIND)
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(1)


def main(folder: Path, r: int) -> None:
    """`folder` holds this process's temporary files, and goes when it ends. `r` is R's process."""
    to_r = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # Whatever a library prints goes to the log.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=_end_with, args=[r, folder], daemon=True).start()
    worker = Worker(to_r)
    logging.getLogger("steadyrank").addHandler(worker)
    with suppress(KeyboardInterrupt, BrokenPipeError), spoken_to("r"):
        worker.serve(sys.stdin.buffer)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    for project in worker.projects.values():
        project.close()
    shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
