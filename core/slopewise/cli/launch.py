"""Starting the dashboard."""

import runpy
import sys

from slopewise.locations import app_folder


def launch(port: int | None, browser: bool) -> None:
    """Go through Streamlit's own `run`, which reads the config beside app.py; `App.run()` would not."""
    options = [] if port is None else ["--server.port", str(port)]
    options += [] if browser else ["--server.headless", "true"]
    sys.argv = ["streamlit", "run", str(app_folder() / "app.py"), *options]
    runpy.run_module("streamlit", run_name="__main__")
