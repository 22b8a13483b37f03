"""Threads for requests, shared out so that slow work cannot take them all."""

import time
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Hashable
from typing import TypeVar

import anyio

R = TypeVar("R")

THREADS_A_QUEUE = 4
_QUICK_SECONDS = 1.0
_REMEMBERED = 10_000


class Queues:
    """Each kind of work waits only behind its own kind. Use it from the event loop."""

    def __init__(self) -> None:
        self._queues: dict[str, anyio.CapacityLimiter] = defaultdict(
            lambda: anyio.CapacityLimiter(THREADS_A_QUEUE)
        )
        self._quick: OrderedDict[int, None] = OrderedDict()

    async def run(self, queue: str, work: Callable[[], R], query: Hashable = None) -> R:
        """Do the work on a thread. A `query` that was quick when last asked passes the slow ones."""
        key, started = hash((queue, query)), 0.0

        def timed() -> R:
            nonlocal started
            started = time.monotonic()
            return work()

        limiter = self._queues[f"quick {queue}" if key in self._quick else queue]
        result = await anyio.to_thread.run_sync(timed, limiter=limiter)
        self._quick.pop(key, None)
        if query is not None and time.monotonic() - started < _QUICK_SECONDS:
            self._quick[key] = None
            if len(self._quick) > _REMEMBERED:
                self._quick.popitem(last=False)
        return result
