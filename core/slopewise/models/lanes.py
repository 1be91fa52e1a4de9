"""Independent pieces of training on several cores. torch and scikit-learn free the interpreter as they work."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from queue import SimpleQueue
from typing import TypeVar

import torch

from slopewise.errors import CancelledError
from slopewise.progress import Event, Reporter, share

Result = TypeVar("Result")

# More threads than this only wait for each other's turn at the interpreter.
MOST_THREADS = 4


def cores() -> int:
    """How many pieces to run at once. It follows torch's thread count, and so OMP_NUM_THREADS."""
    return min(torch.get_num_threads(), MOST_THREADS)


def side_by_side(
    works: Sequence[Callable[[Reporter], Result]], report: Reporter, threads: int
) -> list[Result]:
    """Each work's result. Only the calling thread reports, with the works' mean progress."""
    count = len(works)
    if min(threads, count) <= 1:
        return [work(share(report, done / count, (done + 1) / count)) for done, work in enumerate(works)]
    news: SimpleQueue[tuple[int, Event | None]] = SimpleQueue()
    stopped = threading.Event()

    def run(index: int) -> Result:
        def tell(event: Event) -> None:
            if stopped.is_set():
                raise CancelledError
            news.put((index, event))

        try:
            return works[index](tell)
        finally:
            news.put((index, None))

    pool = ThreadPoolExecutor(threads)
    futures = [pool.submit(run, index) for index in range(count)]
    fractions, results = [0.0] * count, {}
    try:
        while len(results) < count:
            index, event = news.get()
            if event:
                fractions[index] = event.fraction
                report(replace(event, fraction=sum(fractions) / count))
            else:
                results[index] = futures[index].result()
    finally:
        stopped.set()
        pool.shutdown(cancel_futures=True)
    return [results[index] for index in range(count)]
