"""The installed command's server. SLOPEWISE_COMMAND names another installation to test, such as a wheel's."""

import os
import subprocess
import sys

import psutil
import pytest
import requests
from playwright.sync_api import expect

from tests.browser.dashboard import Dashboard, run_server

COMMAND = (
    [os.environ["SLOPEWISE_COMMAND"]]
    if "SLOPEWISE_COMMAND" in os.environ
    else [sys.executable, "-m", "slopewise"]
)


@pytest.fixture(scope="module")
def launched(tmp_path_factory, private_folders):
    with run_server(tmp_path_factory.mktemp("elsewhere"), COMMAND) as server:
        yield server


def test_it_listens_on_loopback_only(launched):
    connections = psutil.Process(launched.process.pid).net_connections()
    assert {one.laddr.ip for one in connections if one.status == psutil.CONN_LISTEN} == {"127.0.0.1"}


@pytest.mark.parametrize(
    "path", ["/", "/_stcore/health", "/slopewise/leaflet/leaflet.js", "/slopewise/assets/map.js"]
)
def test_it_refuses_a_foreign_host(launched, path):
    def status(host):
        return requests.get(
            launched.url + path, headers={"Host": f"{host}:{launched.port}"}, timeout=30
        ).status_code

    assert (status("localhost"), status("slopewise.example")) == (200, 400)


def test_tiles_are_served_only_for_what_a_page_has_shown(launched):
    assert requests.get(f"{launched.url}/slopewise/tiles/{'0' * 24}/1/0/0.png", timeout=30).status_code == 404


def test_every_page_opens_with_no_study_and_sends_no_statistics(launched, tab):
    dashboard = Dashboard(tab, launched.url)
    dashboard.expect_text("Try an example")
    links = tab.get_by_test_id("stSidebarNavLink")
    assert links.count() >= 10
    for link in links.all()[1:]:
        link.click()
        dashboard.wait_until_idle()
        dashboard.expect_text("No study is open")
    assert dashboard.external_requests == []


def test_a_study_run_by_the_command_reopens_after_a_restart_and_no_worker_outlives_a_kill(tab, tmp_path):
    study = tmp_path / "studies" / "kept"
    subprocess.run([*COMMAND, "example", "valley", "--out", study], cwd=tmp_path, check=True)
    subprocess.run(
        [*COMMAND, "run", study, "--out", study / "results", "--model", "logistic"], cwd=tmp_path, check=True
    )
    with run_server(tmp_path, COMMAND) as server:
        dashboard = Dashboard(tab, f"{server.url}/data?study=kept")
        tab.get_by_text("Files and their roles").click()
        dashboard.fill("Study name", "Kept for later")
        dashboard.press("Check and save")
        family = psutil.Process(server.process.pid).children(recursive=True)
        server.process.kill()
        assert family
        _, left = psutil.wait_procs(family, 20)
        assert [process for process in left if process.status() != psutil.STATUS_ZOMBIE] == []
    with run_server(
        tmp_path, COMMAND, base="/under/here", STREAMLIT_SERVER_BASE_URL_PATH="under/here"
    ) as server:
        dashboard = Dashboard(tab, f"{server.url}/under/here/")
        with tab.expect_popup() as opened:
            tab.get_by_role("link", name="Manual", exact=True).click()
        opened.value.get_by_role("navigation").locator("a[href$='maps.md']").click()
        expect(opened.value.get_by_role("main").get_by_role("heading", level=1)).to_be_visible()
        dashboard.press("Kept for later")
        expect(dashboard.map().locator(".legend")).to_contain_text("Very high")
