import io
import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from slopewise.storage.atomic import atomic_write
from slopewise.storage.digests import digest

RELEASES = ["80450b7"]
_HERE = Path(__file__).parent


@pytest.fixture(scope="session", params=RELEASES)
def made_by_release(request, tmp_path_factory, private_folders):
    """Studies made by a release's own code, and then moved. Copy them before changing them.

    A release never changes, so they are kept in pytest's cache until the script or the libraries do.
    """
    recipe = [
        path.read_bytes() for path in (_HERE / "make_studies.py", _HERE.parents[1] / "requirements.txt")
    ]
    kept = request.config.cache.mkdir("released") / digest(request.param, *recipe)
    if not kept.exists():
        made = make_studies(request.param, tmp_path_factory.mktemp("release"))
        with atomic_write(kept) as scratch:
            shutil.move(made, scratch)
    studies = shutil.copytree(kept, tmp_path_factory.mktemp("released") / "moved")
    assert not any("fingerprint" in run for run in json.loads((studies / "runs.json").read_text()).values())
    return studies


def make_studies(release, folder):
    """Take the release's code from git, run the script with it, and return the folder of studies."""
    command = ["git", "archive", "--format=zip", release, "core"]
    archive = (
        shutil.which("git") and subprocess.run(command, cwd=_HERE.parents[1], capture_output=True).stdout
    )
    if not archive:
        pytest.skip(f"the commit {release} is not in this checkout's history")
    zipfile.ZipFile(io.BytesIO(archive)).extractall(folder)
    (folder / "made").mkdir()
    environment = os.environ | {"PYTHONPATH": str(folder / "core"), "SLOPEWISE_CACHE": str(folder / "cache")}
    subprocess.run([sys.executable, _HERE / "make_studies.py", folder / "made"], env=environment, check=True)
    return (folder / "made").rename(folder / "moved")


@pytest.fixture
def released(made_by_release, tmp_path):
    """Gives a copy of one of the release's studies: cells, units, units-off, table or apart."""
    return lambda name: shutil.copytree(made_by_release / name, tmp_path / name)
