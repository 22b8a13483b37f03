"""Passing over random draws that repeat an earlier one, as they do in a small study."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")


def new_ones(
    draws: Iterable[T], keys: Callable[[T], list[Hashable]], known: Iterable[Hashable] = ()
) -> Iterator[T]:
    """The draws that repeat nothing, until there are no more to be had.

    That is taken to be so after 25 repeats in a row for each one seen. One that is as likely as the others
    is then overlooked with a chance of exp(-25).
    """
    seen, repeats = set(known), 0
    for draw in draws:
        own = keys(draw)
        if seen.isdisjoint(own):
            seen.update(own)
            repeats = 0
            yield draw
        elif (repeats := repeats + 1) > 25 * (len(seen) + 1):
            return
