"""Starting the dashboard. Heavy imports wait until it starts, so that `--help` is instant."""

import os
import runpy
import sys
from typing import Annotated, Any

import typer

from slopewise.errors import InputError
from slopewise.locations import app_folder


def launch_dashboard(
    context: typer.Context,
    port: Annotated[
        int | None,
        typer.Option(
            metavar="N", min=1, max=65535, help="The dashboard's port. Default: 8501, or the next free one."
        ),
    ] = None,
    browser: Annotated[bool, typer.Option(help="Open the dashboard in a browser.")] = True,
    base_path: Annotated[
        str, typer.Option(metavar="PATH", help="The path under which a reverse proxy serves the dashboard.")
    ] = "",
    share: Annotated[
        bool,
        typer.Option(
            "--share",
            help="Open the dashboard to the local network, with a private workspace for each browser.",
        ),
    ] = False,
    address: Annotated[
        str, typer.Option(metavar="IP", help="With --share: the address to listen on.")
    ] = "0.0.0.0",
    host: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME", help="With --share: another host name that the dashboard may be reached by."
        ),
    ] = None,
    quota_mb: Annotated[
        int, typer.Option(metavar="N", min=1, help="With --share: each visitor's disk space, in MB.")
    ] = 500,
    turn_minutes: Annotated[
        float,
        typer.Option(
            metavar="N",
            min=0.01,
            help="With --share: how many minutes a visitor's job may keep others waiting.",
        ),
    ] = 5,
    max_cells: Annotated[
        int,
        typer.Option(
            metavar="N", min=1, help="With --share: the most cells that a grid or a raster may have."
        ),
    ] = 20_000_000,
) -> None:
    """Map landslide susceptibility. With no command, this opens the dashboard."""
    if context.invoked_subcommand:
        return
    options: dict[str, list[Any]] = {
        "server.port": [port],
        "server.baseUrlPath": [base_path.strip("/")],
        "server.headless": [not browser],
    }
    if share:
        os.environ.update(
            SLOPEWISE_QUOTA_MB=str(quota_mb),
            SLOPEWISE_TURN_MINUTES=str(turn_minutes),
            SLOPEWISE_MAX_CELLS=str(max_cells),
        )
        # Imported only now, because `geodata.limits` reads SLOPEWISE_MAX_CELLS as it loads.
        from slopewise.cli.sharing import open_classroom

        options |= open_classroom(address, port, base_path.strip("/"), host or [], quota_mb, browser)
    else:
        for name in "address", "host", "quota_mb", "turn_minutes", "max_cells":
            if (source := context.get_parameter_source(name)) and source.name == "COMMANDLINE":
                raise InputError(f"--{name.replace('_', '-')} applies only to a shared server. Add --share.")
    # Go through Streamlit's own `run`, which reads the config beside app.py; `App.run()` would not.
    flags = [f"--{name}={value}" for name, values in options.items() for value in values if value]
    sys.argv = ["streamlit", "run", str(app_folder() / "app.py"), *flags]
    runpy.run_module("streamlit", run_name="__main__")
