"""What the server owns for as long as it runs: the job queue, and the trimming of the cache."""

import math
import os
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache

import streamlit as st

from slopewise.jobs.journal import JobJournal
from slopewise.jobs.queue import JobQueue
from slopewise.storage.cache import Cache
from slopewise.study.library import StudyLibrary

_TRIM_EVERY_S = 300


@cache
def job_queue() -> JobQueue:
    """Return the server's one job queue, which is made on first use."""
    time_slice_s = 60 * float(os.environ.get("SLOPEWISE_TURN_MINUTES", math.inf))
    return JobQueue(time_slice_s, JobJournal(StudyLibrary.of_user().folder / "_jobs"))


@asynccontextmanager
async def lifespan(app: st.App) -> AsyncIterator[None]:
    """Start the job queue and the trimming of the cache with the server, and stop them with it."""
    queue, stopped = job_queue(), threading.Event()
    threading.Thread(target=_trim_cache, args=(stopped,), daemon=True).start()
    yield
    stopped.set()
    queue.close()


def _trim_cache(stopped: threading.Event) -> None:
    while not stopped.wait(_TRIM_EVERY_S):
        Cache.for_user().trim()
