"""An operation as a caller in another language asks for it: options as text or JSON, and uploaded files.

No option of a request is ever opened as a file.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from steadyrank.errors import UsageError, quoted
from steadyrank.inputs import Upload
from steadyrank.operations.catalogue import Operation
from steadyrank.operations.parameters import REQUIRED, Parameter


def options_of(operation: Operation[..., Any]) -> dict[str, Parameter]:
    """What a request can give as text or JSON."""
    return {
        name: replace(each, option=each.option.instead or each.option)
        for name, each in operation.parameters.items()
        if each.option.instead or not (each.is_file or each.option.kind == "value" or each.option.local)
    }


def files_of(operation: Operation[..., Any]) -> dict[str, Parameter]:
    """What a request can upload."""
    return {name: each for name, each in operation.parameters.items() if each.is_file}


def given_by(
    operation: Operation[..., Any], options: Mapping[str, Any], files: Mapping[str, Sequence[Upload]]
) -> dict[str, Any]:
    """The keyword arguments for `Client.call`. None stands for the default."""
    plain, places = options_of(operation), files_of(operation)
    for name in options.keys() & places.keys() - plain.keys():
        raise UsageError(f"{name} takes a file's content, not its name. With curl: -F {name}=@FILE")
    if strange := options.keys() - plain.keys():
        has = f"It has {quoted(plain, 30)}." if plain else "It has none."
        raise UsageError(f"{operation.name} has no option {quoted(sorted(strange))}. {has}")
    if strange := files.keys() - places.keys():
        takes = f"It takes {quoted(places)}." if places else "It takes none."
        raise UsageError(f"{operation.name} takes no file called {quoted(sorted(strange))}. {takes}")
    given = {name: plain[name].read(value) for name, value in options.items() if value is not None}
    for name, place in places.items():
        uploads, several = files.get(name, ()), place.option.kind == "files"
        if place.default is REQUIRED and not uploads and name not in given:
            raise UsageError(f"{operation.name} needs a file as {name}. With curl: -F {name}=@FILE")
        if len(uploads) + (name in given) > 1 and not several:
            raise UsageError(f"Give {name} only once.")
        if uploads:
            given[name] = list(uploads) if several else uploads[0]
    return given
