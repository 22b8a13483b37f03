"""What a recipe records of the user's own code, for its readers: a name, the text, and package versions.

None of it decides whether two rankers are the same. Running them does: see `jobs.ranker_checks`.
"""

import inspect
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from textwrap import dedent
from types import CodeType
from typing import Any

_LONGEST_SOURCE = 20_000
_ADDRESS = re.compile(" at 0x[0-9a-fA-F]+")


def name_of(ranker: Any) -> str:
    """The name of a function or class. A lambda has none."""
    ranker = _unwrapped(ranker)
    name = getattr(ranker, "__name__", type(ranker).__name__)
    return name if name.isidentifier() else ""


def source_of(ranker: Any) -> str:
    """The ranker's text, and that of the functions and classes that it names and no package holds."""
    texts = [_ADDRESS.sub("", repr(ranker))] if hasattr(ranker, "fit") or isinstance(ranker, partial) else []
    for part in _parts(ranker):
        if not inspect.ismodule(part) and _package(part) is None:
            with suppress(OSError, TypeError):  # Code that was typed at a prompt has no text.
                texts.append(dedent(inspect.getsource(part)).strip())
    return "\n\n".join(dict.fromkeys(texts))[:_LONGEST_SOURCE]


def packages_of(ranker: Any) -> dict[str, str]:
    """The versions of the packages that the ranker names."""
    return dict(filter(None, map(_package, _parts(ranker))))


def _parts(ranker: Any) -> list[Any]:
    """The functions, classes and modules that it is made of, or reaches through the user's own functions."""
    waiting = [ranker, *(ranker.get_params().values() if hasattr(ranker, "get_params") else ())]
    parts: dict[int, Any] = {}
    while waiting:
        part = _unwrapped(waiting.pop(0))
        if not (inspect.isroutine(part) or inspect.isclass(part) or inspect.ismodule(part)):
            part = type(part) if part is ranker or hasattr(type(part), "fit") else None
        if part is None or id(part) in parts:
            continue
        parts[id(part)] = part
        if inspect.isfunction(part) and part.__module__ == getattr(_unwrapped(ranker), "__module__", None):
            waiting += _named_by(part) if _package(part) is None else []
    return list(parts.values())


def _named_by(function: Any) -> list[Any]:
    named = [function.__globals__.get(name, sys.modules.get(name)) for name in _names_in(function.__code__)]
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # The variable has no value yet.
            named.append(cell.cell_contents)
    return named


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


def _unwrapped(ranker: Any) -> Any:
    return _unwrapped(ranker.func) if isinstance(ranker, partial) else ranker


def _package(part: Any) -> tuple[str, str] | None:
    module = part.__name__ if inspect.ismodule(part) else getattr(part, "__module__", None)
    top = str(module).partition(".")[0]
    if top in sys.stdlib_module_names:
        return "Python", sys.version.split()[0]
    version = getattr(sys.modules.get(top), "__version__", None) if top != "__main__" else None
    return ("scikit-learn" if top == "sklearn" else top, version) if isinstance(version, str) else None
