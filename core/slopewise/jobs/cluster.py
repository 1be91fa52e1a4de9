"""A Dask cluster as an executor. Workers are sent all that they need, and never see the study's files."""

import asyncio
import io
import logging
import pickle
import threading
import time
import uuid
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import fields
from pkgutil import resolve_name
from typing import Any, Self

import torch

from slopewise.device import choose_device
from slopewise.errors import CancelledError, InputError, SlopewiseError
from slopewise.executor import Params, ReturnT
from slopewise.models.fitted import FittedModel
from slopewise.progress import ProgressEvent, Reporter

try:
    import dask.config
    from distributed import Client, Future, KilledWorker, Security
    from distributed.client import FutureCancelledError
    from distributed.comm import connect
    from distributed.utils import silence_logging_cmgr

    from slopewise.jobs import remote
except ModuleNotFoundError:
    raise InputError(
        'A cluster needs Dask, which is not installed. Run pip install ".[cluster]" in the Slopewise folder.'
    ) from None

# Blocks go inside their tasks on purpose: the scheduler can then run one again when its worker dies.
_DASK_SETTINGS = {"distributed.admin.large-graph-warning-threshold": "4GB"}


class Cluster:
    """A connection to a Dask cluster, to pass as `executor` to `run_study`, `predict` or `run_experiment`.

    The connection is open inside a `with` block. It needs the `cluster` extra.

    Parameters
    ----------
    address : str
        The address that `dask scheduler` prints, such as "tcp://HOST:8786".
    device : {"auto", "cuda", "mps", "cpu"}
        Where to compute. Each worker resolves it for itself.
    patience_s : float
        How many seconds the scheduler may take to answer, and the cluster may be without workers.

    Raises
    ------
    InputError
        On entering the block, if no scheduler answers, it has no workers, or a machine has another Slopewise.

    Examples
    --------
    >>> with slopewise.Cluster("tcp://HOST:8786") as cluster:  # doctest: +SKIP
    ...     runs = slopewise.run_study("valley", models=["logistic"], executor=cluster)
    """

    def __init__(self, address: str, *, device: str = "auto", patience_s: float = 20) -> None:
        self.address, self._device, self._patience_s = address, device, patience_s
        self._progress: dict[str, ProgressEvent] = {}  # the latest progress of each call under way
        self._load: Counter[str] = Counter()  # calls under way, by worker
        self._no_workers_since: float | None = None  # shared, so that calls do not each wait their own time
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        with ExitStack() as opened:
            opened.enter_context(dask.config.set(_DASK_SETTINGS))
            # Dask would log a traceback beside each of the messages below.
            opened.enter_context(silence_logging_cmgr(logging.CRITICAL))
            try:
                with ThreadPoolExecutor(1) as apart:  # a notebook's thread has an event loop already
                    apart.submit(asyncio.run, self._check_handshake()).result()
                self._client = Client(self.address, timeout=self._patience_s, set_as_default=False)
            except (OSError, ValueError, TypeError, RuntimeError) as error:
                raise InputError(
                    f"No Dask scheduler answers at '{self.address}' ({str(error) or 'no reply'}). Give the "
                    "address that `dask scheduler` prints, such as tcp://HOST:8786."
                ) from None
            opened.callback(self._client.close)
            with self._translate_errors():
                self._workers()
                self._require_same_code()
                self._client.subscribe_topic(remote.PROGRESS_TOPIC, self._record_progress)
            self._opened = opened.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._opened.close()

    async def _check_handshake(self) -> None:
        """Check that Dask answers at the address. A client would wait for ever on an open port that stays silent."""
        greeting = connect(self.address, self._patience_s, **Security().get_connection_args("client"))
        await (await asyncio.wait_for(greeting, self._patience_s)).close()

    @property
    def worker_count(self) -> int:
        """The number of calls that the cluster can run at once, which is its workers' threads together."""
        with self._translate_errors():
            return sum(self._workers().values())

    @contextmanager
    def remote_function(self, work: Callable[Params, ReturnT]) -> Iterator[Callable[Params, ReturnT]]:
        """Send `work` to the cluster once, and yield a function that calls it there. See `Executor`."""
        closed = threading.Event()
        with self._translate_errors():
            sent = self._client.submit(bytes, self._pickle(work), pure=False)

        def call_remotely(*args: Any, **kwargs: Any) -> ReturnT:
            if closed.is_set():
                raise CancelledError
            report = kwargs.pop("report", None)
            with self._translate_errors():
                return self._call(sent, self._pickle((args, kwargs)), report, closed)

        try:
            yield call_remotely
        finally:
            closed.set()
            sent.release()

    def _call(self, work: Future, arguments: bytes, report: Reporter | None, closed: threading.Event) -> Any:
        """Run one call on a worker and wait for its result, passing on its progress, until `closed` is set."""
        key, woken = f"slopewise-{uuid.uuid4().hex}", threading.Event()
        with self._least_busy() as worker:
            self._progress[key] = ProgressEvent("Waiting for a worker", 0.0)
            task = (remote.run_remote_call, remote.CODE_DIGEST, work, arguments, key if report else None)
            future = self._client.submit(*task, key=key, workers=[worker], allow_other_workers=True)
            future.add_done_callback(lambda _: woken.set())
            try:
                while not closed.is_set():
                    # Not `future.result` with a short timeout, which fails if the result comes just as that ends.
                    woken.wait(remote.PROGRESS_INTERVAL_S)
                    woken.clear()
                    if future.status == "finished":
                        with suppress(TimeoutError):  # its worker died with the result, and it runs again
                            return future.result(self._patience_s)
                    elif future.done():
                        return future.result()
                    if report:
                        report(self._progress[key])
                    self._workers()
                raise CancelledError
            finally:
                future.release()
                with self._lock:
                    del self._progress[key]

    @contextmanager
    def _least_busy(self) -> Iterator[str]:
        """Yield the worker with the fewest calls for its threads, and count one more against it meanwhile.

        Dask would queue every call on the one worker that first got the work, and spread them only later.
        """
        threads = self._workers()
        with self._lock:
            worker = min(threads, key=lambda one: self._load[one] / threads[one])
            self._load[worker] += 1
        try:
            yield worker
        finally:
            with self._lock:
                self._load[worker] -= 1

    def _workers(self) -> dict[str, int]:
        """Return each worker's number of threads, waiting up to `patience_s` for one. Dask would wait for ever."""
        while self._client.status == "running":
            if threads := self._client.nthreads(callback_timeout=self._patience_s):
                self._no_workers_since = None
                return threads
            since = self._no_workers_since = self._no_workers_since or time.monotonic()
            if time.monotonic() > since + self._patience_s:
                raise InputError(
                    f"The scheduler at {self.address} has no workers. Start some with `dask worker {self.address}`."
                )
            time.sleep(remote.PROGRESS_INTERVAL_S)
        raise ConnectionError

    def _record_progress(self, event: tuple[float, tuple[str, str, float]]) -> None:
        key, stage, fraction = event[1]
        with self._lock:
            if key in self._progress:
                self._progress[key] = ProgressEvent(stage, fraction)

    def _require_same_code(self) -> None:
        """Refuse a scheduler or worker whose Slopewise differs from this one.

        They are asked through the standard library, which a machine without Slopewise has too.
        """
        name = f"{remote.__name__}:CODE_DIGEST"
        try:
            theirs = self._client.run_on_scheduler(resolve_name, name)
        except (ImportError, AttributeError):
            theirs = None
        remote.require_same_code(f"The scheduler at {self.address}", theirs, remote.CODE_DIGEST)
        for worker, theirs in self._client.run(resolve_name, name, on_error="return").items():
            if not isinstance(theirs, OSError):  # a worker that has just died
                remote.require_same_code(f"The worker {worker}", theirs, remote.CODE_DIGEST)

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        """Turn dead workers and lost connections into an `InputError` that says what to do."""
        try:
            yield
        except SlopewiseError:
            raise
        except (KilledWorker, MemoryError):
            raise InputError(
                "Workers died on one piece of this work, perhaps for lack of memory. Give each a higher "
                "--memory-limit, and run again."
            ) from None
        except Exception as error:
            if isinstance(error, OSError | FutureCancelledError) or self._client.status != "running":
                raise InputError(
                    f"The connection to the scheduler at {self.address} was lost. Start it, and run again."
                ) from error
            self._require_same_code()  # the likeliest cause is a worker that joined late
            raise

    def _pickle(self, value: object) -> bytes:
        packed = io.BytesIO()
        _PortablePickler(packed, self._device).dump(value)
        return packed.getvalue()


class _PortablePickler(pickle.Pickler):
    """A pickler that leaves out what belongs to this machine: its device, and what a model has put on it."""

    def __init__(self, file: io.BytesIO, device: str) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self._device = device

    def reducer_override(self, value: object) -> Any:
        if isinstance(value, torch.device):
            return choose_device, (self._device,)
        if isinstance(value, FittedModel):
            return type(value), tuple(getattr(value, field.name) for field in fields(value) if field.init)
        return NotImplemented
