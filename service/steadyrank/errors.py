"""What steadyrank raises. Each message is complete: an interface prints it as it stands."""

import difflib
from collections.abc import Iterable


class SteadyrankError(Exception):
    """Something was refused or failed, for a reason that the message gives."""


class UsageError(SteadyrankError, ValueError):
    """An option has a value that it cannot take."""


class InputError(SteadyrankError, ValueError):
    """A file or value has no safe reading, or does not suit what was asked of it."""


class LimitError(InputError):
    """Input is past a stated limit."""


class NotFoundError(SteadyrankError, LookupError):
    """No experiment, run, data set or module set has that name."""


class ConflictError(SteadyrankError):
    """The store already holds something else under that name."""


class StoreError(SteadyrankError):
    """The store cannot be reached, read or written."""


class AccessError(SteadyrankError):
    """A service did not accept the token."""


class SetupError(SteadyrankError):
    """An optional package or program is missing."""


def public_name(error: SteadyrankError) -> str:
    """The name of its nearest class in this file. Clients know no narrower one."""
    return next(kind for kind in type(error).__mro__ if kind.__module__ == __name__).__name__


def quoted(names: Iterable[object], most: int = 5) -> str:
    """The first few names, for a message: ``"a", "b" and 7 more``."""
    every = list(names)
    shown = [f'"{_shortened(str(name))}"' for name in every[:most]]
    if len(every) > most:
        shown.append(f"{len(every) - most:,} more")
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def counted(number: int, noun: str, plural: str | None = None) -> str:
    """``1 run``, ``2,000 runs``."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def unknown(kind: str, name: str, known: Iterable[str]) -> NotFoundError:
    """The error for a name that is not there, with the closest ones that are."""
    folded = {each.casefold(): each for each in known}
    close = [folded[each] for each in difflib.get_close_matches(name.casefold(), folded)]
    if close:
        hint = f"Closest: {quoted(close)}."
    else:
        hint = f"Known: {quoted(sorted(folded.values()))}." if folded else "There are none yet."
    return NotFoundError(f"There is no {kind} {quoted([name])}. {hint}")


def _shortened(text: str) -> str:
    visible = "".join(each if each.isprintable() else repr(each)[1:-1] for each in text[:80])
    return visible + "…" * (len(text) > 80)
