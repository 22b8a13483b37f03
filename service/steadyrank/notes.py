"""What a call says besides its result: notes, and progress.

Notes go to the ``steadyrank`` logger, which Python prints on stderr unless told otherwise. An interface
that passes them on, such as the service or the R worker, collects them instead.
"""

import logging
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from steadyrank import stopping

T = TypeVar("T")

QUIET_SECONDS = 2.0
_SECONDS_BETWEEN_LINES = 10.0
_collector: ContextVar[list[str] | None] = ContextVar("collector", default=None)
_showing = ContextVar("showing", default=True)


class Caution(str):
    """A note that the result may mislead. It is text like any other note; its type is its level."""


class Headline(str):
    """A note that the findings or the report say again, so that a screen of findings can do without it."""


KINDS = {kind.__name__: kind for kind in (Caution, Headline)}


def warn(text: str) -> None:
    """Tell the user that the result may mislead."""
    note(Caution(f"Warning: {text}"))


def note(text: str) -> None:
    """Tell the user something about the result."""
    collector = _collector.get()
    if collector is None:
        logging.getLogger("steadyrank").warning("%s", text)
    elif text not in collector:
        collector.append(text)


@contextmanager
def collected(*, progress: bool = False) -> Iterator[list[str]]:
    """Gather the notes of a block in a list. Unless `progress` leaves it as it was, none is shown."""
    gathered: list[str] = []
    with _setting(_collector, gathered), _setting(_showing, progress and _showing.get()):
        yield gathered


@contextmanager
def each_once() -> Iterator[None]:
    """Hold a block's notes back until it ends, and then give each once."""
    with collected(progress=True) as said:
        yield
    for text in said:
        note(text)


@contextmanager
def _setting(variable: ContextVar[T], value: T) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


def status(text: str) -> None:
    """Say what is taking time. Unlike a note, it is no part of the result."""
    if _showing.get():
        logging.getLogger("steadyrank.progress").warning("%s", text)


def progress(items: Iterable[T], what: str, total: int | None = None) -> Iterator[T]:
    """Yield the items. Past two seconds, show a bar on a terminal, or a line now and then in a log.

    Work that nobody waits for any more ends between two items.
    """
    remaining = iter(items)
    due = time.monotonic() + QUIET_SECONDS
    for done, item in enumerate(remaining, start=1):
        stopping.check()
        yield item
        if time.monotonic() < due or done == total:
            continue
        if _showing.get() and sys.stderr.isatty():
            yield from _bar(remaining, what, done, total)
            return
        status(f"{what}: {done:,}" + (f" of {total:,}" if total else " so far"))
        due = time.monotonic() + _SECONDS_BETWEEN_LINES


def _bar(items: Iterator[T], what: str, done: int, total: int | None) -> Iterator[T]:
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(escape(what), total=total, completed=done)
        for item in items:
            stopping.check()
            yield item
            bar.advance(task)
