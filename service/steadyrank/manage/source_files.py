"""No output is written over the file that a stored run was read from."""

import os
from pathlib import Path, PurePath
from typing import Annotated

from steadyrank.errors import NotFoundError, UsageError, quoted
from steadyrank.model import fingerprints
from steadyrank.operations import options
from steadyrank.operations.catalogue import operation
from steadyrank.operations.clients import Client
from steadyrank.output.whole_files import writable
from steadyrank.store.database import Store
from steadyrank.store.experiment import source_files


def destination(client: Client, file: str | os.PathLike[str]) -> Path:
    """The path of an output file, unless it cannot be one. The store is asked only if a file is there."""
    path = writable(file)
    if not (fingerprint := fingerprints.of_file(path)):
        return path
    places = [path.absolute(), path.resolve()]
    name = os.fsencode(places[1].name).decode(errors="replace")
    for experiment, run, source in client.call(runs_read_from, fingerprint, name):
        if source is None or any(_could_be(source, place) for place in places):
            raise UsageError(
                f"{file} is the file that run {quoted([run])} of {quoted([experiment])} was read from, "
                "and would be overwritten.\nName another output file."
            )
    return path


@operation(served=True)
def runs_read_from(
    store: Store,
    fingerprint: Annotated[str, options.text("fingerprint", "The file's fingerprint.")],
    name: Annotated[str, options.text("file name", "Its name, without its folder.")],
) -> list[tuple[str, str, str | None]]:
    """The experiment and name of runs that were read from a file.

    A run that has no fingerprint comes with its source as it was typed, for the client to judge.
    """
    try:
        with store.read() as connection:
            if row := source_files.read_from(connection, fingerprint):
                return [(row.experiment, row.run, None)]
            return [
                (row.experiment, row.run, row.source) for row in source_files.named_like(connection, name)
            ]
    except NotFoundError:  # There is no store yet.
        return []


def _could_be(source: str, place: Path) -> bool:
    """Whether a path that was typed in some unknown folder could have meant this place."""
    parts = tuple(part for part in PurePath(os.path.normpath(source)).parts if part not in ("..", "~"))
    return place.parts[-len(parts) :] == parts or Path(os.path.realpath(source)) == place
