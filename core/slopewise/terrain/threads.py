"""Working strips on every core while holding only a few of them."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Result = TypeVar("Result")

# Beyond this, threads wait on each other for the disk and the interpreter.
_MOST_THREADS = 8


def map_strips(work: Callable[[slice], Result], strips: Iterable[slice]) -> Iterator[tuple[slice, Result]]:
    """Each strip with its result, in order. `Executor.map` would run far ahead of a slow reader."""
    threads = min(os.cpu_count() or 1, _MOST_THREADS)
    pending: deque[Future[tuple[slice, Result]]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for rows in strips:
            pending.append(pool.submit(lambda rows: (rows, work(rows)), rows))
            if len(pending) > threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
