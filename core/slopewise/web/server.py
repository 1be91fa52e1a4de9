"""What the server owns for as long as it runs: its worker, and its housekeeping."""

import math
import os
import pkgutil
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache

import streamlit as st

from slopewise.geodata.cache import Cache
from slopewise.jobs.queue import JobQueue

_TRIM_EVERY_S = 300


@cache
def job_queue() -> JobQueue:
    return JobQueue(60 * float(os.environ.get("SLOPEWISE_TURN_MINUTES", math.inf)))


@asynccontextmanager
async def lifespan(app: st.App) -> AsyncIterator[None]:
    queue, stopped = job_queue(), threading.Event()
    threading.Thread(target=_keep_house, args=(stopped,), daemon=True).start()
    yield
    stopped.set()
    queue.close()


def _keep_house(stopped: threading.Event) -> None:
    if stopped.wait(5):  # the first page has the machine to itself
        return
    _warm_up()
    while not stopped.wait(_TRIM_EVERY_S):
        Cache.of_user().trim()


def _warm_up() -> None:
    """Load and compile what later pages need while the user is still reading."""
    pkgutil.resolve_name("slopewise.workflow.preparation")
    pkgutil.resolve_name("slopewise.units.warmup:warm_up")()
