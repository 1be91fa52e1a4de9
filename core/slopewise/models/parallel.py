"""Running independent training tasks on several cores, with one stream of progress events."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from queue import SimpleQueue
from typing import Any, Generic, TypeVar

from slopewise.errors import CancelledError
from slopewise.models.processes import borrow_worker
from slopewise.progress import ProgressEvent, Reporter, sub_reporter

Result = TypeVar("Result")

# A run trains on six sets by default, and every worker process holds its own copy of torch.
MAX_WORKERS = 6


def worker_count() -> int:
    """Return how many tasks to run at once. This follows torch's thread count, and so OMP_NUM_THREADS."""
    import torch

    return min(torch.get_num_threads(), MAX_WORKERS)


def parallel_map(
    tasks: Sequence[Callable[[Reporter], Result]],
    report: Reporter,
    workers: int,
    *,
    use_processes: bool = False,
) -> list[Result]:
    """Run the tasks, at most `workers` at a time, and return their results in order.

    `report` is called only from the calling thread, with the tasks' mean progress. If it or a task raises, the
    other tasks stop at their next progress event.

    The workers are threads, which suits tasks that release the GIL. With `use_processes`, all but the first pass
    their tasks to worker processes. A process takes tasks only once it has started, so no task waits for it.
    """
    count = len(tasks)
    if (workers := min(workers, count)) <= 1:
        return [
            task(sub_reporter(report, done / count, (done + 1) / count)) for done, task in enumerate(tasks)
        ]
    queue, fractions = _TaskQueue(tasks), [0.0] * count
    with ThreadPoolExecutor(workers) as threads:
        try:
            for number in range(workers):
                serve = queue.run_in_process if use_processes and number else queue.run_in_thread
                threads.submit(serve).add_done_callback(queue.messages.put)
            while workers:
                if isinstance(message := queue.messages.get(), Future):
                    message.result()  # raises the error of a task that failed
                    workers -= 1
                else:
                    index, event = message
                    fractions[index] = event.fraction
                    report(replace(event, fraction=sum(fractions) / count))
        finally:
            queue.stopped.set()
    return [queue.results[index] for index in range(count)]


class _TaskQueue(Generic[Result]):
    """The tasks of one `parallel_map`, which each worker takes from until none is left."""

    def __init__(self, tasks: Sequence[Callable[[Reporter], Result]]) -> None:
        self.waiting = deque(enumerate(tasks))
        self.results: dict[int, Result] = {}
        # For the calling thread: a task's index with its progress event, or the future of a worker that ended.
        self.messages: SimpleQueue[tuple[int, ProgressEvent] | Future[Any]] = SimpleQueue()
        self.stopped = threading.Event()

    def run_in_thread(self) -> None:
        self._run_all(lambda task, report: task(report))

    def run_in_process(self) -> None:
        with borrow_worker() as worker:
            while self.waiting and not self.stopped.is_set():
                if worker.is_ready.wait(0.02):
                    self._run_all(worker.run)

    def _run_all(self, run: Callable[[Callable[[Reporter], Result], Reporter], Result]) -> None:
        while not self.stopped.is_set():
            try:
                index, task = self.waiting.popleft()
            except IndexError:
                return
            self.results[index] = run(task, partial(self._report, index))

    def _report(self, index: int, event: ProgressEvent) -> None:
        if self.stopped.is_set():
            raise CancelledError
        self.messages.put((index, event))
