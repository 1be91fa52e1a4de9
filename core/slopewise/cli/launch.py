"""Starting the dashboard. Heavy imports wait until it starts, so that `--help` is instant."""

import runpy
import sys
from typing import Annotated

import typer

from slopewise.locations import app_folder


def dashboard(
    context: typer.Context,
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="Default: 8501, or the next free.")
    ] = None,
    browser: Annotated[bool, typer.Option(help="Open the dashboard in a browser.")] = True,
) -> None:
    """Landslide susceptibility maps. With no command, opens the dashboard."""
    if context.invoked_subcommand is None:
        launch(port, browser)


def launch(port: int | None, browser: bool) -> None:
    """Go through Streamlit's own `run`, which reads the config beside app.py; `App.run()` would not."""
    options = [] if port is None else ["--server.port", str(port)]
    options += [] if browser else ["--server.headless", "true"]
    sys.argv = ["streamlit", "run", str(app_folder() / "app.py"), *options]
    runpy.run_module("streamlit", run_name="__main__")
