"""The Slopewise dashboard: navigation and routes."""

import streamlit as st

from slopewise.web import access, downloads, server
from slopewise.web.maps.routes import routes
from slopewise.web.shell import run_page, show_fault
from slopewise.web.steps import STEPS


def main() -> None:
    run_page(
        {
            name: st.Page(f"pages/{name}.py", title=step.title, icon=f":material/{step.icon}:")
            for name, step in STEPS.items()
        }
    )


app = st.App(
    main,
    routes=[*routes(), downloads.route()],
    middleware=access.middleware(),
    lifespan=server.lifespan,
    on_script_error=show_fault,
)
