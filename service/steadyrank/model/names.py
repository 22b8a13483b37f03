"""Names and free text that both databases can hold."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress

from steadyrank import limits
from steadyrank.errors import InputError, LimitError, quoted

# Control characters, and the lone surrogates that stand for undecodable bytes in a path or an argument.
_UNSTORABLE_IN_NAME = re.compile("[\x00-\x1f\x7f\ud800-\udfff]")
_UNSTORABLE_IN_TEXT = re.compile("[\x00\ud800-\udfff]")


def checked_name(kind: str, name: object) -> str:
    """The name of a feature, run, sample or class, without surrounding spaces."""
    if not isinstance(name, str):
        raise InputError(f"A name must be text, but the {kind} name {name!r} is not.")
    name = str(name).strip()
    if not name:
        raise InputError(f"The {kind} name is empty.")
    if len(name) > limits.NAME_LENGTH:
        raise LimitError(
            f"The {kind} name {quoted([name])} has {len(name):,} characters; "
            f"the limit is {limits.NAME_LENGTH}."
        )
    if _UNSTORABLE_IN_NAME.search(name):
        raise InputError(f"The {kind} name {quoted([name])} holds a control character. Remove it.")
    return name


def checked_title(kind: str, name: object) -> str:
    """The name of an experiment, data set or module set, which is also one segment of a URL."""
    title = checked_name(kind, name)
    if "/" in title or title in (".", ".."):
        raise InputError(f'The {kind} name {quoted([title])} cannot hold "/", or be "." or "..".')
    return title


def checked_text(kind: str, text: str) -> str:
    """Free text, such as a description, that both databases can hold."""
    if len(text) > limits.TEXT_LENGTH:
        raise LimitError(f"The {kind} has {len(text):,} characters; the limit is {limits.TEXT_LENGTH:,}.")
    if _UNSTORABLE_IN_TEXT.search(text):
        raise InputError(f"The {kind} {quoted([text])} holds a character that is not text. Remove it.")
    return text


def check_names(kind: str, names: Iterable[str]) -> None:
    """Refuse names that `checked_name` would refuse or change."""
    names = list(names)
    with suppress(TypeError):  # Names are many and nearly always right, so look at them all at once first.
        lengths = list(map(len, names))
        is_plain = not _UNSTORABLE_IN_NAME.search("".join(names)) and list(map(str.strip, names)) == names
        if is_plain and all(lengths) and max(lengths, default=0) <= limits.NAME_LENGTH:
            return
    for name in names:
        if checked_name(kind, name) != name:
            raise InputError(f"The {kind} name {quoted([name])} has spaces around it. Remove them.")


def check_distinct(kind: str, names: Sequence[str], most: int) -> None:
    """Refuse more than `most` names, a bad name, and one that appears twice."""
    if len(names) > most:
        raise LimitError(f"There are {len(names):,} {kind}s; the limit is {most:,}.")
    check_names(kind, names)
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"The {kind} {quoted(repeated)} appears more than once.")
