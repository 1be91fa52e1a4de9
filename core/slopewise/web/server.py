"""What the server owns for as long as it runs: its worker, and its housekeeping."""

import math
import os
import pkgutil
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache

import streamlit as st

from slopewise.jobs.queue import JobQueue


@cache
def job_queue() -> JobQueue:
    return JobQueue(60 * float(os.environ.get("SLOPEWISE_TURN_MINUTES", math.inf)))


@asynccontextmanager
async def lifespan(app: st.App) -> AsyncIterator[None]:
    queue = job_queue()
    warm_up = threading.Timer(5, _warm_up)  # once the first page has had the machine to itself
    warm_up.daemon = True
    warm_up.start()
    yield
    warm_up.cancel()
    queue.close()


def _warm_up() -> None:
    """Load and compile what later pages need while the user is still reading."""
    pkgutil.resolve_name("slopewise.workflow.preparation")
    pkgutil.resolve_name("mapclassify")
    pkgutil.resolve_name("slopewise.units.warmup:warm_up")()
