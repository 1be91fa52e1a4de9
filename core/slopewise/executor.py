"""Other machines to compute on. Work that is given no executor calls the same functions in its own process."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import ParamSpec, Protocol, TypeVar

Params = ParamSpec("Params")
ReturnT = TypeVar("ReturnT")


class Executor(Protocol):
    @property
    def worker_count(self) -> int:
        """How many calls it can run at once."""

    def remote_function(
        self, work: Callable[Params, ReturnT]
    ) -> AbstractContextManager[Callable[Params, ReturnT]]:
        """Send `work` once, and give a stand-in that runs it elsewhere and may be called from many threads.

        `work` and its arguments must be picklable, and it must touch no file, since it may run twice and on any
        machine. A reporter passed as `report=` hears its progress, and stops it by raising.
        """
