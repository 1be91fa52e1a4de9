"""Processing strips on every core, while holding only a few of them in memory."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Result = TypeVar("Result")

# Beyond this, threads wait on each other for the disk and the interpreter.
_MAX_THREADS = 8


def map_strips(work: Callable[[slice], Result], strips: Iterable[slice]) -> Iterator[tuple[slice, Result]]:
    """Yield each strip with the result of `work` on it, in order, from a pool of threads.

    `Executor.map` would run far ahead of a slow reader, and fill the memory.
    """
    threads = min(os.cpu_count() or 1, _MAX_THREADS)
    pending: deque[Future[tuple[slice, Result]]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for rows in strips:
            pending.append(pool.submit(lambda rows: (rows, work(rows)), rows))
            if len(pending) > threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
