"""Options and commands in a message, spelt as its reader would type them.

A message names them through `option` and `command`, when it is made. Each interface says once, with
`spoken_to`, who is reading. Unless one has, it is a Python user.

>>> option("best", "high"), command("shuffle", "trial", permutations=99)
('best="high"', 'project.experiment("trial").shuffle(permutations=99)')
>>> with spoken_to("shell"):
...     option("best", "high"), command("shuffle", "trial", permutations=99)
('--best high', 'steadyrank shuffle trial --permutations 99')
>>> with spoken_to("r"):
...     option("best", "high"), command("shuffle", "trial", permutations=99)
('best = "high"', 'sr_shuffle(con, "trial", permutations = 99)')
"""

import json
import shlex
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Literal

Interface = Literal["shell", "python", "r", "http"]

_reader: ContextVar[Interface] = ContextVar("reader", default="python")

_SHELL_ONLY = ("token", "serve", "watch", "r")
_OF_A_PROJECT = (
    *("experiments", "compare", "replicate", "meta", "feature", "power", "study", "export", "import"),
    *("plot", "report", "predict", "dataset", "modules", "db"),
)
_OF_A_DATASET = ("extreme", "dataset append", "dataset delete")
_IN_PYTHON = {
    "dataset add": "add_dataset",
    "dataset append": "append",
    "dataset delete": "delete",
    "modules add": "add_modules",
    "import": "import_experiments",
    "class": "class_column",
}


class Blank(str):
    """A value that the reader must fill in, such as ``Blank("FILE")``. It is never put in quotes."""


def reader() -> Interface:
    return _reader.get()


@contextmanager
def spoken_to(interface: Interface) -> Iterator[None]:
    token = _reader.set(interface)
    try:
        yield
    finally:
        _reader.reset(token)


def option(name: str, value: object = None) -> str:
    """An option by its Python name, alone or with a value. A flag's value is True."""
    name = name.removesuffix("_")
    if reader() == "shell":
        flag = "--" + name.replace("_", "-")
        return flag if value is None or value is True else f"{flag} {_literal(value)}"
    if reader() == "python":
        name = python_name(name)
    if value is None:
        return f"`{name}`"
    return f"{name}{' = ' if reader() == 'r' else '='}{_literal(value)}"


def command(name: str, /, *arguments: object, **options: object) -> str:
    """A command by its words in the shell, such as "dataset add". With no arguments, only its name."""
    if reader() in ("shell", "http") or name.split()[0] in _SHELL_ONLY:
        with spoken_to("shell"):
            words = [
                _literal(each)
                for given in arguments
                for each in (given if isinstance(given, list | tuple) else [given])
            ]
            line = " ".join(["steadyrank", name, *words, *_spelt(options)])
        return line if arguments or options else f"`{line}`"
    values = [*map(_literal, arguments), *_spelt(options)]
    if reader() == "r":
        function = "sr_" + name.replace(" ", "_").replace("-", "_")
        return f"{function}({', '.join(['con', *values] if values else [])})"
    owner, method = python_owner(name), python_name(name)
    if owner == "project":
        return f"project.{method}({', '.join(values)})"
    if not arguments:
        return f"{method}({', '.join(values)})"
    return f"project.{owner}({values[0]}).{method}({', '.join(values[1:])})"


def python_name(name: str) -> str:
    """What a command or an option is called in Python."""
    return _IN_PYTHON.get(name, name.replace(" ", "_").replace("-", "_"))


def python_owner(name: str) -> Literal["project", "experiment", "dataset"]:
    """Whose method a command is."""
    if name in _OF_A_DATASET:
        return "dataset"
    return "project" if name.split()[0] in _OF_A_PROJECT else "experiment"


def _spelt(options: Mapping[str, object]) -> list[str]:
    return [option(name, value) for name, value in options.items() if value is not None]


def _literal(value: object) -> str:
    interface = reader()
    if isinstance(value, Blank):
        return value
    if isinstance(value, list | tuple):
        if interface in ("shell", "http"):
            return _literal(",".join(map(str, value)))
        items = ", ".join(map(_literal, value))
        return f"c({items})" if interface == "r" else f"[{items}]"
    if isinstance(value, bool):
        return {"r": str(value).upper(), "python": str(value)}.get(interface, str(value).lower())
    if isinstance(value, str) and interface in ("python", "r"):
        return json.dumps(value, ensure_ascii=False)
    return shlex.quote(str(value))
