"""Making a plot or a report, and saving it under a name that tells its format."""

import os
from typing import Any

from steadyrank.errors import UsageError
from steadyrank.manage.source_files import destination
from steadyrank.operations.catalogue import File, Operation
from steadyrank.operations.clients import Client
from steadyrank.output.whole_files import write_whole

Destination = str | os.PathLike[str] | None


def saved(client: Client, operation: Operation[..., File], file: Destination, /, **given: Any) -> File:
    """The name is checked before the work starts, so that a slip costs no waiting."""
    if file is None:
        return client.call(operation, **given)
    path = destination(client, file)
    suffixes = [given["format"]] if given.get("format") else operation.suffixes
    if (suffix := path.suffix.lower()[1:]) not in suffixes and suffixes:
        raise UsageError(f"End the name of {file} in {' or '.join(f'.{each}' for each in suffixes)}.")
    if "format" in operation.parameters:
        given["format"] = "html" if suffix == "htm" else suffix
    made = client.call(operation, **given)
    write_whole(path, lambda temporary: temporary.write_bytes(made.content))
    return made
