"""Starting the real server, and driving it as a user would."""

import os
import re
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import psutil
from playwright.sync_api import TimeoutError as PlaywrightTimeoutError
from playwright.sync_api import expect

PATIENCE_MS = int(os.environ.get("SLOPEWISE_PATIENCE_MS", 90_000))
CHROMIUM_FLAGS = [
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
]


@dataclass
class Server:
    process: subprocess.Popen
    port: int
    log: Path

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    @property
    def teachers_link(self):
        """As a shared server prints it."""
        return re.findall(r"For the teacher: (\S+)", self.log.read_text())[-1]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(address, process, log):
    for _ in range(1200):
        assert process.poll() is None, log.read_text()
        with suppress(OSError):
            return urllib.request.urlopen(address, timeout=5).close()
        time.sleep(0.05)
    raise TimeoutError(address)


@contextmanager
def serving(folder, command=(sys.executable, "-m", "slopewise"), base="", options=(), **environment):
    """The dashboard, launched from `folder`, which also holds its studies and its log."""
    port = free_port()
    environment = os.environ | {"SLOPEWISE_HOME": str(folder / "studies")} | environment
    with (folder / "server.log").open("a") as log:
        arguments = [*command, "--port", str(port), "--no-browser", *options]
        server = Server(
            subprocess.Popen(arguments, cwd=folder, env=environment, stdout=log, stderr=log),
            port,
            Path(log.name),
        )
    try:
        wait_for(f"{server.url}{base}/_stcore/health", server.process, server.log)
        yield server
    finally:
        if server.process.poll() is None:
            family = psutil.Process(server.process.pid).children(recursive=True)
            server.process.terminate()
            server.process.wait(30)
            for survivor in psutil.wait_procs(family, 10)[1]:
                survivor.kill()


class Dashboard:
    """A browser tab. `outside` collects every request that is meant for another host."""

    def __init__(self, page, url, studies=None):
        self.page, self.studies, self.outside = page, studies, []
        page.set_default_timeout(PATIENCE_MS)
        expect.set_options(timeout=PATIENCE_MS)
        page.context.on("request", self._watch)
        page.goto(url)
        self.settle()

    @property
    def folder(self):
        """That of the open study."""
        return self.studies / parse_qs(urlsplit(self.page.url).query)["study"][0]

    def _watch(self, request):
        if urlsplit(request.url).hostname not in ("127.0.0.1", None):
            self.outside.append(request.url)

    def settle(self):
        """Wait until the page has stopped running, and fail if it shows a traceback."""
        for _ in range(2):
            self.page.wait_for_timeout(250)
            self.page.locator('[data-testid="stApp"][data-test-script-state="notRunning"]').wait_for()
        faults = self.page.locator('[data-testid="stException"], .st-key-fault')
        assert not faults.count(), faults.first.inner_text()

    def go(self, title):
        self.page.get_by_test_id("stSidebarNav").get_by_role("link", name=title).click()
        self.settle()

    def press(self, name, nth=0):
        self.page.get_by_role("button", name=name).nth(nth).click()
        self.settle()

    def tab(self, name):
        """A click can miss while charts are still moving the page, so it is repeated until the tab is open."""
        tab = self.page.get_by_role("tab", name=name)
        for _ in range(3):
            tab.click()
            self.settle()
            if tab.get_attribute("aria-selected") == "true":
                return
        raise AssertionError(f"The tab {name} does not open")

    def choose(self, label, option, nth=0):
        """A list closes when its page is redrawn or scrolled, so it is opened again until the option is taken."""
        self.settle()
        box = self.page.get_by_role("combobox", name=label).nth(nth)
        for tries_left in reversed(range(5)):
            box.click()
            if isinstance(option, str) and box.is_editable():
                box.fill(option)  # a long list holds only the options that are in view
            try:
                self.page.get_by_role("option", name=option).first.click(timeout=5000)
                break
            except PlaywrightTimeoutError:
                assert tries_left, f"{label} does not offer {option}"
                box.blur()
        self.settle()

    def fill(self, label, text, nth=0):
        box = self.page.get_by_label(label, exact=True).nth(nth)
        box.fill(text)
        box.press("Enter")
        self.settle()

    def download(self, name):
        with self.page.expect_download() as started:
            self.page.get_by_role("button", name=name).first.click()
        return started.value.path()

    def sees(self, text):
        expect(self.page.get_by_text(text).first).to_be_visible()

    def new_study(self, name, files):
        self.go("Start")
        self.page.get_by_label("Study name").fill(name)
        self.press("Create study")
        self.upload(files)

    def upload(self, files):
        self.page.locator("input[type=file]").set_input_files(files)
        self.page.wait_for_timeout(300)
        expect(self.page.get_by_test_id("stFileChip")).to_have_count(0)
        self.settle()

    def table(self, nth=0):
        """A table's rows, from the text that stands behind its canvas."""
        rows = self.page.get_by_test_id("stDataFrame").nth(nth).locator("tbody tr")
        rows.first.wait_for(state="attached")
        return [row.locator("td").all_text_contents() for row in rows.all()]

    def map(self):
        """The map's frame, once its tiles have come."""
        frame = self.page.locator("iframe").first.element_handle().content_frame()
        frame.wait_for_selector(".leaflet-tile-loaded")
        frame.wait_for_function("Object.values(map._layers).every((layer) => !layer.isLoading?.())")
        self.page.wait_for_timeout(400)
        return frame

    def click_map(self, latitude, longitude, zoom=17):
        """Centre the map on a place, click it, and read the popup."""
        frame = self.map()
        frame.evaluate(
            f"void map.closePopup().setView([{latitude}, {longitude}], {zoom}, {{animate: false}})"
        )
        expect(frame.locator("table.place")).to_have_count(0)
        frame.locator("#map_div").click()
        rows = frame.locator("table.place tr")
        rows.first.wait_for()
        # In one step, since the popup is redrawn when its reasons come.
        return dict(
            rows.evaluate_all("rows => rows.map((row) => [0, 1].map((n) => row.cells[n]?.innerText))")
        )
