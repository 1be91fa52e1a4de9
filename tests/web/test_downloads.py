import shutil
from types import SimpleNamespace

import pytest
import streamlit as st
from starlette.exceptions import HTTPException

from slopewise.study.folder import Study
from slopewise.study.runs.reading import find_run
from slopewise.web import downloads, tokens
from slopewise.workflow.runs.management import delete_run


@pytest.fixture(autouse=True)
def new_tab(monkeypatch):
    monkeypatch.setattr(st, "session_state", {})


def fetch(address):
    request = SimpleNamespace(cookies={}, path_params={"token": address.rpartition("/")[2]})
    return downloads.download_route().endpoint(request)


def test_a_file_that_has_changed_since_the_page_showed_it_is_not_sent(tmp_path):
    path = tmp_path / "scores.tif"
    path.write_bytes(b"first run")
    address = downloads.download_url(path, path.name)
    assert fetch(address).path == path
    path.write_bytes(b"a later run")
    with pytest.raises(HTTPException, match="changed or deleted"):
        fetch(address)


@pytest.mark.parametrize(
    "change",
    [
        lambda study: study.changed(name="Renamed").save(),
        lambda study: delete_run(study, find_run(study, "mlp")),
    ],
    ids=["settings", "run"],
)
def test_a_table_is_not_sent_once_its_study_has_changed_elsewhere(trained_valley, tmp_path, change):
    study = Study.open(shutil.copytree(trained_valley, tmp_path / "valley"))
    tokens.track_study_files(study)
    address = downloads.download_url(lambda: b"a,b", "zones.csv")
    assert fetch(address).body == b"a,b"
    change(study)
    with pytest.raises(HTTPException, match="changed or deleted"):
        fetch(address)
