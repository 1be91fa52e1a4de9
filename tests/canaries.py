"""A URL on loopback and a file, each of which tells whether anything has tried to read it."""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

# In a process of its own, since a library that opens the canary may hold the interpreter's lock meanwhile.
_WATCHER = """
import http.server, sys, threading
pipe, log = sys.argv[1:]

def note(what):
    with open(log, "a") as file:
        print(what, file=file)

class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        note(self.path)
        self.send_error(404)
    do_HEAD = do_POST = do_GET

def watch_pipe():
    while True:
        with open(pipe, "w"):  # waits for a reader
            note(pipe)

server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
for work in (server.serve_forever, watch_pipe):
    threading.Thread(target=work, daemon=True).start()
print(server.server_port, flush=True)
sys.stdin.read()
"""


@dataclass(frozen=True)
class Canary:
    url: str
    pipe: str
    log: Path

    @property
    def accesses(self):
        return self.log.read_text().splitlines()


@pytest.fixture(scope="module")
def canary_server(tmp_path_factory):
    if not hasattr(os, "mkfifo"):
        pytest.skip("needs named pipes")
    folder = tmp_path_factory.mktemp("canary")
    os.mkfifo(folder / "pipe")
    command = [sys.executable, "-c", _WATCHER, folder / "pipe", folder / "log"]
    with subprocess.Popen(command, stdin=-1, stdout=-1, stderr=subprocess.DEVNULL) as process:
        yield int(process.stdout.readline()), folder


@pytest.fixture
def canary(canary_server, tmp_path):
    """Each test has its own URL, since GDAL remembers those that failed."""
    port, folder = canary_server
    (folder / "log").write_text("")
    return Canary(f"http://127.0.0.1:{port}/{tmp_path.name}/a.tif", str(folder / "pipe"), folder / "log")
