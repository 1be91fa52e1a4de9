"""What the server owns for as long as it runs: its worker, and its housekeeping."""

import math
import os
import pkgutil
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache
from importlib import import_module

import streamlit as st
from streamlit.runtime.scriptrunner import add_script_run_ctx

from slopewise.jobs.journal import JobJournal
from slopewise.jobs.queue import JobQueue
from slopewise.storage.cache import Cache
from slopewise.study.library import StudyLibrary
from slopewise.web import panels

_FIRST_PAGE_S, _TRIM_EVERY_S = 1, 300
_loading = threading.Lock()


@cache
def job_queue() -> JobQueue:
    turn_s = 60 * float(os.environ.get("SLOPEWISE_TURN_MINUTES", math.inf))
    return JobQueue(turn_s, JobJournal(StudyLibrary.of_user().folder / "_jobs"))


@asynccontextmanager
async def lifespan(app: st.App) -> AsyncIterator[None]:
    queue, stopped = job_queue(), threading.Event()
    threading.Thread(target=_trim_cache, args=(stopped,), daemon=True).start()
    yield
    stopped.set()
    queue.close()


def import_panels() -> None:
    """Import all that pages need, once. Two threads that enter SciPy by different doors can find it half loaded."""
    with _loading:
        _import_panels()


@cache
def _import_panels() -> None:
    for module in pkgutil.iter_modules(panels.__path__, f"{panels.__name__}."):
        import_module(module.name)


@cache
def schedule_warm_up() -> None:
    """Load and compile what later pages need while the user is still reading the first."""

    def warm_up() -> None:
        import_panels()
        pkgutil.resolve_name("slopewise.units.warmup:compile_kernels")()

    timer = threading.Timer(_FIRST_PAGE_S, warm_up)
    timer.daemon = True
    add_script_run_ctx(timer).start()  # without a page's context, the map's component would not register


def _trim_cache(stopped: threading.Event) -> None:
    while not stopped.wait(_TRIM_EVERY_S):
        Cache.for_user().trim()
