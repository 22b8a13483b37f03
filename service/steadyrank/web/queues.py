"""Threads for requests, shared out so that slow work cannot take them all."""

import asyncio
import threading
from collections import defaultdict
from collections.abc import Callable
from typing import TypeVar

import anyio
from starlette.requests import ClientDisconnect, Request

from steadyrank import stopping

R = TypeVar("R")

THREADS_A_QUEUE = 4


class Queues:
    """Each kind of work waits only behind its own kind. Use it from the event loop."""

    def __init__(self) -> None:
        self._queues: dict[str, anyio.CapacityLimiter] = defaultdict(
            lambda: anyio.CapacityLimiter(THREADS_A_QUEUE)
        )

    async def run(self, queue: str, work: Callable[[], R], *, unless_gone: Request | None = None) -> R:
        """Do the work on a thread.

        It is dropped or stopped when the client of `unless_gone` leaves. Read that request's body first.
        """
        gone = threading.Event()

        def while_wanted() -> R:
            try:
                with stopping.on(gone):
                    stopping.check()
                    return work()
            except stopping.Stopped:
                raise ClientDisconnect from None

        watching = None if unless_gone is None else asyncio.create_task(_watch(unless_gone, gone))
        try:
            return await anyio.to_thread.run_sync(while_wanted, limiter=self._queues[queue])
        finally:
            if watching:
                watching.cancel()


async def _watch(request: Request, gone: threading.Event) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass
    gone.set()
