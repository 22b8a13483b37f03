"""Running one task on many items: on threads, on local processes through joblib, or on a Dask cluster."""

import os
import threading
import uuid
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from functools import cache, partial
from itertools import islice
from numbers import Integral
from typing import Any, TypeVar

from steadyrank import notes
from steadyrank.errors import SetupError, SteadyrankError, UsageError
from steadyrank.measures.compiled import cores
from steadyrank.spelling import Interface, option, reader, spoken_to
from steadyrank.stopping import wait_for_the_end_of

T = TypeVar("T")
R = TypeVar("R")

_TASKS_AHEAD = 1000
_AHEAD_ON_THREADS = 128  # They go on working while a shuffle is summed up and stored.
_FEATURES_AHEAD = 1 << 22
_RESUME = "What was finished is stored, and the same command resumes."


@dataclass(frozen=True)
class Workers:
    jobs: int | None = None
    """The number of local processes or threads. By default there is one for each core."""
    scheduler: Any = None
    """A Dask scheduler's address, or a `distributed.Client`."""

    def __post_init__(self) -> None:
        if self.jobs is not None and self.scheduler is not None:
            raise UsageError(
                f"{option('jobs')} is for local cores, {option('scheduler')} for a cluster. Give one of them."
            )
        if self.jobs is not None and not (
            isinstance(self.jobs, Integral) and (self.jobs > 0 or self.jobs == -1)
        ):
            raise UsageError(f"{option('jobs')} must be at least 1, or -1 for all cores; got {self.jobs!r}.")

    def each(
        self, task: Callable[[T], R], items: Iterable[T], *, threads: bool = False, features: int = 1
    ) -> Generator[R, None, None]:
        """``map(task, items)``, in parallel and in order. Close it to stop the work.

        The task carries what all items share, such as the matrix. One that releases the GIL asks for
        `threads`, which cost nothing to start. Fewer results wait where each has many `features`. Its notes
        arrive here, each once.
        """
        heard = partial(_heard, task, reader())
        jobs = self.jobs if self.jobs and 0 < self.jobs < cores() else cores()
        if self.scheduler is not None:
            results = _on_cluster(heard, items, self.scheduler)
        elif jobs == 1:
            results = (_on_one_thread(heard, item) for item in items)
        elif threads:
            results = _on_threads(heard, items, jobs, min(_AHEAD_ON_THREADS, _FEATURES_AHEAD // features))
        else:
            results = _on_cores(heard, items, jobs)
        said: set[str] = set()
        with closing(results):
            for result, its_notes in results:
                for text in its_notes:
                    if text not in said:
                        said.add(text)
                        notes.note(text)
                yield result


def _heard(task: Callable[[T], R], interface: Interface, item: T) -> tuple[R, list[str]]:
    """A worker does not inherit who is reading its messages, and has nobody to tell its notes to."""
    with spoken_to(interface), notes.collected() as said:
        return task(item), said


def _on_threads(
    task: Callable[[T], R], items: Iterable[T], jobs: int, waiting: int
) -> Generator[R, None, None]:
    with _thread_pools().limit(limits=1), ThreadPoolExecutor(jobs) as pool:
        futures = (pool.submit(task, item) for item in items)
        try:
            ahead = deque(islice(futures, max(waiting, jobs)))
            while ahead:
                yield ahead.popleft().result()
                ahead.extend(islice(futures, 1))
        finally:
            pool.shutdown(cancel_futures=True)


def _on_cores(task: Callable[[T], R], items: Iterable[T], jobs: int) -> Generator[R, None, None]:
    from joblib import Parallel, delayed

    # joblib writes a large array to a file once, and every worker maps it.
    parallel = Parallel(jobs, return_as="generator", initializer=_end_with, initargs=(os.getpid(),))
    yield from parallel(delayed(_on_one_thread)(task, item) for item in items)


def _end_with(parent: int) -> None:
    """End this worker when its parent has gone, or the workers of a killed job would live on."""

    def watch() -> None:
        wait_for_the_end_of(parent)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _on_cluster(task: Callable[[T], R], items: Iterable[T], scheduler: Any) -> Generator[R, None, None]:
    try:
        from distributed import Client, KilledWorker, WorkerPlugin
    except ImportError:
        raise SetupError(
            f'{option("scheduler")} needs Dask. Install it with: pip install "dask[distributed]"'
        ) from None

    class Holder(WorkerPlugin):
        """Dask hands a plugin to each worker once: also to one that starts later, or replaces a dead one."""

        def __init__(self) -> None:
            self.task = task

    with ExitStack() as stack:
        try:
            client = scheduler if isinstance(scheduler, Client) else Client(scheduler, set_as_default=False)
        except (OSError, ValueError) as error:
            raise SetupError(f"No Dask scheduler answers at {scheduler}: {error}") from None
        if client is not scheduler:
            stack.callback(client.close)
        if not client.nthreads():
            notes.status("The cluster has no workers yet. Waiting for them.")
        name = f"steadyrank-{uuid.uuid4().hex}"
        client.register_plugin(Holder(), name=name)
        ahead: deque[Any] = deque()
        stack.callback(_leave, client, name, ahead)
        futures = (client.submit(_on_worker, name, item, pure=False) for item in items)
        try:
            ahead.extend(islice(futures, _TASKS_AHEAD))
            while ahead:
                yield ahead.popleft().result()
                ahead.extend(islice(futures, 1))
        except KilledWorker:
            raise SteadyrankError(
                f"One run killed several Dask workers; they may need more memory. {_RESUME}"
            ) from None
        except CancelledError:
            raise SteadyrankError(f"The Dask scheduler was lost, or cancelled the work. {_RESUME}") from None


def _leave(client: Any, plugin: str, futures: Iterable[Any]) -> None:
    """Free the cluster of our work and our matrix, if it is still there."""
    if client.status == "running":
        with suppress(OSError):
            client.cancel(list(futures))
            client.unregister_worker_plugin(plugin)


def _on_worker(name: str, item: Any) -> Any:
    from distributed import get_worker

    return _on_one_thread(get_worker().plugins[name].task, item)


def _on_one_thread(task: Callable[[T], R], item: T) -> R:
    """A threaded BLAS rounds by its number of threads, which would make results depend on `jobs`."""
    with _thread_pools().limit(limits=1):
        return task(item)


@cache
def _thread_pools() -> Any:
    import scipy.linalg  # noqa: F401  It brings a BLAS of its own, and only loaded ones are found.
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
