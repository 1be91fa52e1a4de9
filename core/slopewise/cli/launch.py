"""Starting the dashboard."""

from streamlit.web import cli as streamlit_cli

from slopewise.locations import app_folder


def launch(port: int | None, browser: bool) -> None:
    """Go through Streamlit's own `run`, which reads the config beside app.py; `App.run()` would not."""
    options = [] if port is None else ["--server.port", str(port)]
    options += [] if browser else ["--server.headless", "true"]
    streamlit_cli.main(["run", str(app_folder() / "app.py"), *options], prog_name="slopewise")
