import os
import secrets
import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.browser.dashboard import CHROMIUM_FLAGS, Dashboard, run_server

# The headless shell comes first, since the others build a whole browser window around every tab.
CHROMIUMS = "chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"
# Tabs share a process, which keeps the scripts that it has compiled. No tab lives long enough to repay optimizing.
COMPILE_ONCE = [
    "--process-per-site",
    "--js-flags=--no-flush-bytecode --no-turbofan --no-maglev --min-semi-space-size=64",
]
# Without a GPU, every frame of a spinner or a fade is painted by the processor. Maps keep their own.
NO_ANIMATION = """if (window === top) {
    const sheet = new CSSStyleSheet();
    sheet.replaceSync("*, ::before, ::after { animation: none !important; transition: none !important; }");
    document.adoptedStyleSheets.push(sheet);
}"""


def pytest_collection_modifyitems(items):
    for item in items:
        if "browser" in item.fixturenames:
            item.add_marker("browser")


@pytest.fixture(scope="session")
def browser():
    names = os.environ.get("SLOPEWISE_CHROMIUM", ""), *CHROMIUMS
    path = next(filter(None, map(shutil.which, names)), None)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(
            "no Chromium on the PATH; set SLOPEWISE_CHROMIUM"
        )
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=CHROMIUM_FLAGS + COMPILE_ONCE)


@pytest.fixture(scope="session")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("dashboard")


@pytest.fixture(scope="session")
def server(home, private_folders):
    with run_server(home) as running:
        yield running


@pytest.fixture(scope="session")
def context(browser):
    """One browser profile for all tests, so that Streamlit's scripts are fetched and compiled only once."""
    context = browser.new_context(viewport={"width": 1440, "height": 1000})
    context.add_init_script(NO_ANIMATION)
    # This tab keeps alive the process that all tabs share, and with it the compiled scripts.
    keeper = context.new_page()
    keeper.route("**", lambda route: route.fulfill(body=""))
    keeper.goto("http://127.0.0.1/")
    return context


@pytest.fixture
def tab(context):
    """A new tab in a browser that has no cookies and no local storage."""
    yield context.new_page()
    for page in context.pages[1:]:
        page.close()
    context.set_storage_state({"cookies": [], "origins": []})


@pytest.fixture
def visit(tab, server, home):
    """Open the dashboard, with a copy of a study if one is given. No visit may reach outside the server."""
    visits = []

    def open_dashboard(study=None, page=""):
        address = f"{server.url}/{page}"
        if study:
            study_id = f"copy-{secrets.token_hex(3)}"
            shutil.copytree(study, home / "studies" / study_id, copy_function=shutil.copyfile)
            address += f"?study={study_id}"
        visits.append(Dashboard(tab, address, home / "studies"))
        return visits[-1]

    yield open_dashboard
    assert [request for dashboard in visits for request in dashboard.external_requests] == []
