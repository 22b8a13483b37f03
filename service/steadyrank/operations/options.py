"""The kinds of option, and the options that several operations share.

A parser that cannot take a value raises a `UsageError` that says only what it wants.
"""

import math
import numbers
import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import UTC, date, datetime
from functools import partial
from typing import Annotated, Any, Literal

from steadyrank import limits
from steadyrank.errors import UsageError
from steadyrank.model.names import checked_name, checked_text, checked_title
from steadyrank.operations.parameters import Option
from steadyrank.store.snapshot import Snapshot

When = int | str | date | datetime

MOST_KS = 1000
_TRUTHS = {"true": True, "1": True, "false": False, "0": False}


def positional(option: Option) -> Option:
    return replace(option, positional=True)


def title(kind: str, help: str) -> Option:
    """The name of an experiment, data set or module set."""
    return Option(help, partial(checked_title, kind), metavar="NAME")


def name(kind: str, help: str) -> Option:
    return Option(help, partial(checked_name, kind), metavar="NAME")


def several(option: Option) -> Option:
    """One or more values of a text option."""

    def parse(given: object) -> list[Any]:
        if not (values := _listed(given)):
            raise UsageError("at least one value")
        return [option.parse(each) for each in values]

    return replace(option, parse=parse, kind="texts")


def text(kind: str, help: str) -> Option:
    def parse(given: object) -> str:
        if not isinstance(given, str):
            raise UsageError("text")
        return checked_text(kind, given)

    return Option(help, parse, metavar="TEXT")


def file(help: str, instead: Option | None = None) -> Option:
    """Content to be read. A request uploads it, or gives what `instead` takes."""
    return Option(help, lambda given: given, "file", "FILE", instead=instead)


def files(help: str) -> Option:
    return Option(help, _listed, "files", "FILE")


def path(help: str, metavar: str = "FILE") -> Option:
    """A place on the user's machine. No operation that is served may have one."""
    return Option(help, os.fspath, "path", metavar)


def when(help: str) -> Option:
    """A version, a mark, or a date or time: as text, which the store makes sense of."""

    def parse(given: object) -> str:
        if isinstance(given, datetime):  # One without a zone is in local time.
            return datetime.fromtimestamp(given.timestamp(), UTC).isoformat()
        if isinstance(given, date):
            return given.isoformat()
        is_version = isinstance(given, numbers.Integral) and not isinstance(given, bool)
        if not (is_version or isinstance(given, str)):
            raise UsageError("a version, a mark, or a date or time")
        return checked_name("version, mark or time", str(given))

    return Option(help, parse, metavar="WHEN")


def snapshot(name: str, help: str) -> Option:
    """An experiment that users give by name, under the option `name`. The function gets its snapshot."""
    return replace(title("experiment", help), name=name, snapshot=True)


def choice(help: str, choices: Iterable[str]) -> Option:
    known = tuple(choices)

    def parse(given: object) -> str:
        if not isinstance(given, str) or given not in known:
            raise UsageError("one of " + ", ".join(known))
        return given

    return Option(help, parse, metavar="|".join(known), choices=known)


def flag(help: str) -> Option:
    def parse(given: object) -> bool:
        if str(given).lower() not in _TRUTHS:
            raise UsageError("true or false")
        return _TRUTHS[str(given).lower()]

    return Option(help, parse, "flag")


def integer(help: str, low: int, high: int) -> Option:
    def parse(given: object) -> int:
        found = _number(given)
        if not (low <= found <= high and found.is_integer()):
            raise UsageError(f"a whole number from {low:,} to {high:,}")
        return int(found)

    return Option(help, parse, "integer", "N")


def number(help: str, low: float, high: float, *, ends: bool = False) -> Option:
    """A number between `low` and `high`; with `ends`, they count too."""

    def parse(given: object) -> float:
        found = _number(given)
        if not (low <= found <= high if ends else low < found < high):
            raise UsageError(
                f"a number from {low:g} to {high:g}" if ends else f"a number above {low:g} and below {high:g}"
            )
        return found

    return Option(help, parse, "number", "X")


def series(option: Option, most: int) -> Option:
    """Values of a numeric option, parted by commas. They come out sorted, each once."""

    def parse(given: object) -> list[Any]:
        parts = given.split(",") if isinstance(given, str) else _listed(given)
        if not 1 <= len(parts) <= most:
            raise UsageError(f"from 1 to {most:,} values")
        try:
            return sorted({option.parse(part) for part in parts})
        except UsageError as wanted:
            raise UsageError(f"{wanted}, or several parted by commas") from None

    return Option(option.help, parse, metavar=f"{option.metavar},…")


def or_all(option: Option) -> Option:
    def parse(given: object) -> Any:
        try:
            return "all" if isinstance(given, str) and given.strip().lower() == "all" else option.parse(given)
        except UsageError as wanted:
            raise UsageError(f'"all" or {wanted}') from None

    return Option(option.help, parse, metavar=f"{option.metavar}|all")


def value(help: str) -> Option:
    """Something that a reader made, and that has checked itself."""
    return Option(help, lambda given: given, "value")


def k_values(help: str) -> Option:
    return series(replace(integer(help, 1, limits.FEATURES), metavar="K"), MOST_KS)


def _listed(given: object) -> list[Any]:
    plural = (
        isinstance(given, Iterable) and not isinstance(given, str | bytes) and getattr(given, "ndim", 1) > 0
    )
    return list(given) if plural else [given]  # type: ignore[call-overload]


def _number(given: object) -> float:
    """NaN, which no range holds, for what is not a number."""
    try:
        return (
            float(given)
            if isinstance(given, str | numbers.Real) and not isinstance(given, bool)
            else math.nan
        )
    except (ValueError, OverflowError):
        return math.nan


ExperimentName = Annotated[str, positional(title("experiment", "The experiment."))]
OfExperiment = Annotated[Snapshot, positional(snapshot("experiment", "The experiment."))]
OfExperiments = Annotated[
    Sequence[Snapshot],
    positional(several(snapshot("experiments", "The experiments. The first is the reference."))),
]
DatasetName = Annotated[str, positional(title("data set", "The data set."))]
ModuleSetName = Annotated[str, positional(title("module set", "The module set."))]
Modules = Annotated[
    str | None, title("module set", "A module set: changes of rank inside a module do not count.")
]
Replace = Annotated[bool, replace(flag("Replace what is stored under the same name."), role="write")]
OneK = Annotated[
    int | None,
    integer(
        "The length of the top lists. By default 50, or the depth that all but a few short runs reach.",
        1,
        limits.FEATURES,
    ),
]
_KS_HELP = "The lengths of the top lists, such as 10,50,100. By default a series from 1 to the runs' depth."
SomeKs = Annotated[int | Sequence[int] | None, k_values(_KS_HELP)]
AnyKs = Annotated[int | Sequence[int] | Literal["all"] | None, or_all(k_values(_KS_HELP))]
