"""The interface to other machines that compute. Work that is given no executor runs in its own process."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import ParamSpec, Protocol, TypeVar

Params = ParamSpec("Params")
ReturnT = TypeVar("ReturnT")


class Executor(Protocol):
    """Something that runs functions on other machines, such as a Dask cluster."""

    @property
    def worker_count(self) -> int:
        """The number of calls that it can run at once."""

    def remote_function(
        self, work: Callable[Params, ReturnT]
    ) -> AbstractContextManager[Callable[Params, ReturnT]]:
        """Send `work` once, and yield a function that runs it remotely and may be called from many threads.

        `work` and its arguments must be picklable, and it must touch no file, since it may run twice and on any
        machine. A reporter passed as `report=` receives its progress, and stops it by raising.
        """
