"""Running a browser tab's callbacks one at a time, and each to its end.

At every click Streamlit starts a new script thread, and stops the previous one at its next call to Streamlit. A click
soon after an edit would thus drop the edit, or act on the study from before it.
"""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx


@contextmanager
def uninterrupted_callback() -> Iterator[None]:
    """Run the block after the tab's earlier ones, and put off stopping the script until it has ended.

    The block must not call `st.rerun` or `st.switch_page`, which work by stopping the script.
    """
    context = get_script_run_ctx()
    assert context and context.script_requests
    # Streamlit has no public way to do this. The script asks this method whether it is to stop.
    requests, asks = context.script_requests, context.script_requests.on_scriptrunner_yield
    vars(requests)["on_scriptrunner_yield"] = lambda: None
    try:
        with _lock():
            yield
    finally:
        vars(requests)["on_scriptrunner_yield"] = asks


def wait_for_callbacks() -> None:
    """Wait for the callback of an earlier click, so that the page shows what it saves."""
    with _lock():
        pass


def _lock() -> AbstractContextManager[bool]:
    return st.session_state.setdefault("callback lock", threading.RLock())
