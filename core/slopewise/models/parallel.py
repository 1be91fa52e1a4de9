"""Independent pieces of training on several cores."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from queue import SimpleQueue
from typing import Any, TypeVar

from slopewise.errors import CancelledError
from slopewise.models.helper import WorkerProcess
from slopewise.progress import ProgressEvent, Reporter, sub_reporter

Result = TypeVar("Result")

# A run has six sets, and every helper process holds its own copy of torch.
MAX_WORKERS = 6

_helpers: list[WorkerProcess] = []  # kept warm between calls


def worker_count() -> int:
    """How many pieces to run at once. It follows torch's thread count, and so OMP_NUM_THREADS."""
    import torch

    return min(torch.get_num_threads(), MAX_WORKERS)


def parallel_map(
    works: Sequence[Callable[[Reporter], Result]],
    report: Reporter,
    workers: int,
    *,
    use_processes: bool = False,
) -> list[Result]:
    """Each work's result. Only the calling thread reports, with the works' mean progress.

    Lanes are threads, which suits work that frees the interpreter for long. With `apart`, all but the first
    hand their works to helper processes, once these have started; nothing waits for them to do so.
    """
    count = len(works)
    if (workers := min(workers, count)) <= 1:
        return [
            work(sub_reporter(report, done / count, (done + 1) / count)) for done, work in enumerate(works)
        ]
    waiting = deque(enumerate(works))
    news: SimpleQueue[tuple[int, Any]] = SimpleQueue()
    stopped = threading.Event()

    def do(index: int, work: Callable[[Reporter], Result], helper: WorkerProcess | None) -> None:
        def tell(event: ProgressEvent) -> None:
            if stopped.is_set():
                raise CancelledError
            news.put((index, event))

        try:
            news.put((index, helper.run(work, tell) if helper else work(tell)))
        except Exception as error:
            news.put((index, error))
            stopped.set()

    def lane(helper: WorkerProcess | None) -> None:
        while waiting and not stopped.is_set():
            if helper is None or helper.is_ready.wait(0.02):
                with suppress(IndexError):
                    do(*waiting.popleft(), helper)
        if helper:
            helper.release()

    helpers = [None, *(_take_helper() if use_processes else None for _ in range(workers - 1))]
    threads = [threading.Thread(target=lane, args=(helper,)) for helper in helpers]
    fractions = [0.0] * count
    results: dict[int, Result] = {}
    try:
        for thread in threads:
            thread.start()
        while len(results) < count:
            index, item = news.get()
            if isinstance(item, Exception):
                raise item
            if isinstance(item, ProgressEvent):
                fractions[index] = item.fraction
                report(replace(item, fraction=sum(fractions) / count))
            else:
                results[index] = item
    finally:
        stopped.set()
        for thread in threads:
            thread.join()
    return [results[index] for index in range(count)]


def _take_helper() -> WorkerProcess:
    _helpers[:] = [helper for helper in _helpers if helper.is_alive]
    if (free := next((helper for helper in _helpers if helper.acquire()), None)) is None:
        _helpers.append(free := WorkerProcess())
    return free
