import pytest
from starlette.exceptions import HTTPException

from slopewise.web import downloads, offers


def test_a_file_that_has_changed_since_the_page_showed_it_is_not_sent(tmp_path, monkeypatch):
    path, shown = tmp_path / "scores.tif", []
    monkeypatch.setattr(offers, "offer", lambda thing, *identity: shown.append(thing))
    monkeypatch.setattr(offers, "offered", lambda request, kind: shown[0])
    path.write_bytes(b"first run")
    downloads.address(path, path.name)
    assert downloads.route().endpoint(None).path == path
    path.write_bytes(b"a later run")
    with pytest.raises(HTTPException, match="changed or deleted"):
        downloads.route().endpoint(None)
