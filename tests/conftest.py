import gc
import os
import shutil
import sys
from pathlib import Path

import pytest
from hypothesis import settings

import slopewise
from slopewise.examples.valley import write_valley
from slopewise.storage.cache import Cache

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")

REAL_DATA = Path(os.environ.get("SLOPEWISE_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Keep the garbage collector from walking the libraries' objects, both as they load and ever after."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


@pytest.fixture(scope="session")
def real_data():
    """The folder of real studies, which is not part of the repository."""
    if not REAL_DATA.is_dir():
        pytest.skip(f"no real studies at {REAL_DATA}; set SLOPEWISE_TEST_DATA")
    return REAL_DATA


@pytest.fixture(scope="session", autouse=True)
def private_folders(tmp_path_factory):
    """Keep the tests out of the user's own studies and cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SLOPEWISE_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("SLOPEWISE_HOME", str(tmp_path_factory.mktemp("studies")))
        yield


@pytest.fixture(autouse=True)
def interpreter_state(monkeypatch):
    """Restore what decides how new processes start.

    Streamlit's test runner leaves its script as `__main__`, and the job queue sets PYTHONSAFEPATH.
    """
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
    monkeypatch.setenv("PYTHONSAFEPATH", "")


@pytest.fixture
def cache(tmp_path):
    return Cache(tmp_path / "cache")


@pytest.fixture(scope="session")
def valley(tmp_path_factory, private_folders):
    """A small simulated study. Copy it before changing it."""
    folder = tmp_path_factory.mktemp("simulated") / "valley"
    write_valley(folder, size=260)
    return folder


@pytest.fixture(scope="session")
def trained_valley(tmp_path_factory, valley):
    """The valley with the runs `logistic` and `mlp`. Copy it before changing it."""
    folder = shutil.copytree(valley, tmp_path_factory.mktemp("trained") / "valley")
    slopewise.run_study(folder, models=["logistic", "mlp"])
    return folder
