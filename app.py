"""The Slopewise dashboard: navigation and routes."""

import streamlit as st

from slopewise.web import access, downloads, server
from slopewise.web.maps.routes import routes
from slopewise.web.shell import run_page, show_fault

PAGES = {
    "start": ("Start", "home"),
    "data": ("Data", "upload_file"),
    "factors": ("Factors", "layers"),
    "units": ("Units", "landscape"),
    "train": ("Train", "model_training"),
    "compare": ("Compare", "leaderboard"),
    "experiments": ("Experiments", "experiment"),
    "map": ("Map", "map"),
    "exposure": ("Exposure", "home_work"),
    "what_if": ("What-if", "science"),
    "report": ("Report", "description"),
}


def main() -> None:
    run_page(
        [
            st.Page(f"pages/{name}.py", title=title, icon=f":material/{icon}:")
            for name, (title, icon) in PAGES.items()
        ]
    )


app = st.App(
    main,
    routes=[*routes(), downloads.route()],
    middleware=access.middleware(),
    lifespan=server.lifespan,
    on_script_error=show_fault,
)
