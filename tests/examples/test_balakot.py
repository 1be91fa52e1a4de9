import socket
import threading
import tomllib
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pyogrio
import pytest

from slopewise.errors import InputError
from slopewise.examples.balakot import write_balakot


@contextmanager
def publisher(folder):
    """The address of a loopback server of `folder`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@pytest.fixture
def offline():
    """A loopback address whose port is ours, and where nothing listens."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{reserved.getsockname()[1]}"


@pytest.fixture
def study(tmp_path, monkeypatch):
    monkeypatch.setenv("SLOPEWISE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return tmp_path / "studies" / "balakot"


def test_the_download_is_a_credited_study_and_a_second_needs_no_network(real_data, study, offline):
    with publisher(real_data / "balakot") as url:
        write_balakot(study, base_url=url)
    settings = tomllib.loads((study / "study.toml").read_text(encoding="utf-8"))
    assert "Geological Survey of Pakistan" in settings["credit"]
    assert pyogrio.read_info(study / settings["inventory"]["path"])["features"] == 3820
    for name in [settings["dem"], *(factor["path"] for factor in settings["factors"])]:
        assert (study / name).read_bytes() == (real_data / "balakot" / name).read_bytes()

    write_balakot(again := study.with_name("again"), base_url=offline)
    assert {path.name for path in again.iterdir()} == {path.name for path in study.iterdir()}


def test_offline_the_message_says_so_and_nothing_is_left(study, offline):
    with pytest.raises(InputError, match="offline"):
        write_balakot(study, base_url=offline)
    assert not any(study.parent.iterdir())


def test_an_altered_file_is_named_and_neither_kept_nor_cached(study, tmp_path):
    (tmp_path / "AW3D30.tif").write_text("<html>Sign in to this network</html>")
    with (
        publisher(tmp_path) as url,
        pytest.raises(InputError, match=r"AW3D30\.tif does not match its checksum"),
    ):
        write_balakot(study, base_url=url)
    assert not any(study.parent.iterdir())
    assert not any((tmp_path / "cache" / "balakot").iterdir())


def test_a_file_that_the_publisher_lacks_is_not_blamed_on_the_network(study, tmp_path):
    with publisher(tmp_path) as url, pytest.raises(InputError, match=r"did not send AW3D30\.tif \(404"):
        write_balakot(study, base_url=url)
