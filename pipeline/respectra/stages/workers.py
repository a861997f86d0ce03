"""Runs a frame's tasks on this machine's threads, or on a Dask cluster."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, Protocol, TypeVar

from threadpoolctl import threadpool_limits

from respectra.settings import Settings

Result = TypeVar("Result")


class Aborted(BaseException):
    """The run is stopping. Not an error of the frame, whose staged work is kept."""


class Workers(Protocol):
    frames_at_once: int

    def map(self, function: Callable[[Any], Result], items: Sequence[Any]) -> list[Result]:
        """Run idempotent tasks that need only the store."""

    def beside(self, files: list[str], function: Callable[["Workers"], Result]) -> Result:
        """Run a function where the files can be read, giving it that machine's workers."""

    def abort(self) -> None: ...


class Threads:
    def __init__(self, count: int) -> None:
        self.count = count
        # One frame more than threads hides decoding, which is serial; the cap bounds memory.
        self.frames_at_once = 1 if count == 1 else min(count + 1, 8)
        self.pool = ThreadPoolExecutor(count, thread_name_prefix="respectra-task")
        self._aborted = threading.Event()

    def map(self, function: Callable[[Any], Result], items: Sequence[Any]) -> list[Result]:
        errors: list[BaseException] = []

        def task(index: int) -> Result | None:
            # Errors wait for the other tasks, so that nothing is still writing during clean-up.
            if self._aborted.is_set():
                errors.append(Aborted())
            try:
                return None if errors else function(items[index])
            except Exception as error:
                errors.append(error)
                return None

        if len(items) <= 2 or self.count == 1:  # small frames gain more from running side by side
            results: Sequence[Any] = [task(index) for index in range(len(items))]
        else:
            from dask.threaded import get

            graph = {("tile", index): (task, index) for index in range(len(items))}
            results = get(graph, list(graph), pool=self.pool)
        if errors:
            raise errors[0]
        return list(results)

    def beside(self, files: list[str], function: Callable[[Workers], Result]) -> Result:
        return function(self)

    def abort(self) -> None:
        self._aborted.set()


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@contextmanager
def open_workers(settings: Settings, out: str) -> Iterator[Workers]:
    threads = Threads(settings.threads or usable_cores())
    # BLAS rounds differently on several threads, and would only fight Dask for the cores.
    with threads.pool, threadpool_limits(1, "blas"):
        if settings.scheduler is None:
            yield threads
        else:
            from respectra.stages.cluster import connect

            with connect(settings.scheduler, out, threads) as cluster:
                yield cluster
