import io
import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

RELEASES = ["80450b7"]
_HERE = Path(__file__).parent


@pytest.fixture(scope="session", params=RELEASES)
def made_by_release(request, tmp_path_factory, private_folders):
    """Studies made by a release's own code, taken from git, and then moved. Copy them before changing them."""
    folder = tmp_path_factory.mktemp("release")
    command = ["git", "archive", "--format=zip", request.param, "core"]
    archive = (
        shutil.which("git") and subprocess.run(command, cwd=_HERE.parents[1], capture_output=True).stdout
    )
    if not archive:
        pytest.skip(f"the commit {request.param} is not in this checkout's history")
    zipfile.ZipFile(io.BytesIO(archive)).extractall(folder)
    (folder / "made").mkdir()
    environment = os.environ | {"PYTHONPATH": str(folder / "core"), "SLOPEWISE_CACHE": str(folder / "cache")}
    subprocess.run([sys.executable, _HERE / "make_studies.py", folder / "made"], env=environment, check=True)
    studies = (folder / "made").rename(folder / "moved")
    assert not any("fingerprint" in run for run in json.loads((studies / "runs.json").read_text()).values())
    return studies


@pytest.fixture
def released(made_by_release, tmp_path):
    """Gives a copy of one of the release's studies: cells, units, units-off, table or apart."""
    return lambda name: shutil.copytree(made_by_release / name, tmp_path / name)
