"""Starting the real server, and driving it as a user would."""

import os
import re
import socket
import subprocess
import sys
import urllib.request
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import psutil
from playwright.sync_api import expect

from tests.browser.reruns import RerunTracker
from tests.waiting import TIMEOUT_MS, wait_until

CHROMIUM_FLAGS = [
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
]

LIVE_CHARTS = '[data-testid="stVegaLiteChart"] .marks:has(.role-axis)'
# Streamlit shows a skeleton until the code that draws an element has loaded.
LOADING = """() => !document.querySelector('[data-testid="stApp"]:not([data-test-script-state="initial"])')
    || [...document.querySelectorAll('[data-testid="stSkeleton"], [data-testid="stSkeletonElement"]')]
        .some((skeleton) => skeleton.checkVisibility())"""
TILES_SHOWN = """() => window.map && window.slopewise?.row() && document.querySelector('.leaflet-tile-loaded')
    && Object.values(map._layers).every((layer) => !layer.isLoading?.())
    && [...document.querySelectorAll('.leaflet-tile-loaded')].every((tile) => getComputedStyle(tile).opacity === '1')"""


@dataclass
class DashboardServer:
    process: subprocess.Popen
    port: int
    log: Path

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    @property
    def teachers_link(self):
        """The sign-in link that a shared server prints for the teacher."""
        return re.findall(r"For the teacher: (\S+)", self.log.read_text())[-1]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for_server(address, process, log):
    def answers():
        assert process.poll() is None, log.read_text()
        with suppress(OSError), urllib.request.urlopen(address, timeout=TIMEOUT_MS / 1000):
            return True

    wait_until(answers)


@contextmanager
def run_server(
    folder, command=(sys.executable, "-m", "slopewise"), base="", options=(), port=None, **environment
):
    """Run the dashboard from `folder`, which also holds its studies and its log."""
    port = port or free_port()
    environment = os.environ | {"SLOPEWISE_HOME": str(folder / "studies")} | environment
    with (folder / "server.log").open("a") as log:
        arguments = [*command, "--port", str(port), "--no-browser", *options]
        server = DashboardServer(
            subprocess.Popen(arguments, cwd=folder, env=environment, stdout=log, stderr=log),
            port,
            Path(log.name),
        )
    try:
        wait_for_server(f"{server.url}{base}/_stcore/health", server.process, server.log)
        yield server
    finally:
        if server.process.poll() is None:
            family = psutil.Process(server.process.pid).children(recursive=True)
            server.process.terminate()
            server.process.wait(30)
            for survivor in psutil.wait_procs(family, 10)[1]:
                survivor.kill()


class Dashboard:
    """A browser tab. `external_requests` collects every request that is meant for another host."""

    def __init__(self, page, url, studies=None):
        self.page, self.studies, self.external_requests = page, studies, []
        page.set_default_timeout(TIMEOUT_MS)
        expect.set_options(timeout=TIMEOUT_MS)
        page.context.on("request", self._watch)
        page.on("close", lambda: page.context.remove_listener("request", self._watch))
        page.add_init_script(path=Path(__file__).with_name("rest.js"))
        self._reruns = RerunTracker(page)
        page.goto(url)
        self.wait_until_idle()

    @property
    def folder(self):
        """The folder of the open study."""
        return self.studies / parse_qs(urlsplit(self.page.url).query)["study"][0]

    def _watch(self, request):
        if urlsplit(request.url).hostname not in ("127.0.0.1", None):
            self.external_requests.append(request.url)

    def wait_until_idle(self):
        """Wait until the server has answered all that was done and the page is drawn. Fail on a traceback.

        A job may still be running: `expect_text` or `wait_for_jobs` waits for its end.
        """
        wait_until(self._is_at_rest, self.page.wait_for_timeout)
        faults = self.page.locator('[data-testid="stException"], .st-key-fault')
        assert not faults.count(), faults.first.inner_text()

    def _is_at_rest(self):
        before = self._reruns.completed_runs
        if before is None:
            return False
        drawn = self.page.wait_for_function(f"rest().then({LOADING}).then((loading) => !loading)")
        return drawn.json_value() and self._reruns.completed_runs == before

    def wait_for_jobs(self):
        """Wait until the page follows no job. The end of one redraws the page, which closes any open list."""
        self.wait_until_idle()
        expect(self.page.get_by_role("button", name="Cancel", exact=True)).to_have_count(0)
        self.wait_until_idle()

    def click(self, target):
        """Click once the page has stopped moving, and wait for the answer."""
        self._scroll_to(target)
        target.click()
        self.wait_until_idle()

    def _scroll_to(self, target):
        target.evaluate("target => target.scrollIntoViewIfNeeded()")
        self.wait_until_idle()

    def go_to(self, title):
        self.page.get_by_test_id("stSidebarNav").get_by_role("link", name=title).click()
        self.wait_until_idle()

    def press(self, name, nth=0):
        self.click(self.page.get_by_role("button", name=name).nth(nth))

    def tab(self, name):
        tab = self.page.get_by_role("tab", name=name)
        self.click(tab)
        expect(tab).to_have_attribute("aria-selected", "true")

    def choose(self, label, option, nth=0):
        box = self.page.get_by_role("combobox", name=label).nth(nth)
        self._scroll_to(box)  # scrolling closes a list, even if it has opened since
        box.click()
        if isinstance(option, str) and box.is_editable():
            box.fill(option)  # a long list holds only the options that are in view
        self.page.get_by_role("option", name=option).first.click()
        self.wait_until_idle()

    def fill(self, label, text, nth=0):
        box = self.page.get_by_label(label, exact=True).nth(nth)
        box.fill(text)
        box.press("Enter")
        self.wait_until_idle()

    def download(self, name):
        with self.page.expect_download() as started:
            self.page.get_by_role("button", name=name).first.click()
        return started.value.path()

    def expect_text(self, text):
        expect(self.page.get_by_text(text).first).to_be_visible()

    def new_study(self, name, files):
        self.go_to("Start")
        self.page.get_by_label("Study name").fill(name)
        self.press("Create study")
        self.upload(files)

    def upload(self, files):
        with self.page.expect_response(re.compile("/_stcore/upload_file/")):
            self.page.locator("input[type=file]").set_input_files(files)
        expect(self.page.get_by_test_id("stFileChip")).to_have_count(0)
        self.wait_until_idle()

    def table(self, nth=0):
        """A table's rows, from the text that stands behind its canvas."""
        rows = self.page.get_by_test_id("stDataFrame").nth(nth).locator("tbody tr")
        rows.first.wait_for(state="attached")
        return [row.locator("td").all_text_contents() for row in rows.all()]

    def map(self):
        """The map's frame, once its tiles have come."""
        self.page.locator("iframe").first.wait_for()
        self.wait_until_idle()
        frame = self.page.locator("iframe").first.element_handle().content_frame()
        frame.wait_for_function(TILES_SHOWN)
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
        # In one step, since the popup is redrawn when its attribution comes.
        return dict(
            rows.evaluate_all("rows => rows.map((row) => [0, 1].map((n) => row.cells[n]?.innerText))")
        )
