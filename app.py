"""The Slopewise dashboard: navigation and routes."""

import streamlit as st

from slopewise.web import access, downloads, server
from slopewise.web.maps.routes import map_routes
from slopewise.web.navigation import PAGES
from slopewise.web.shell import run_page, show_exception


def main() -> None:
    run_page(
        {
            name: st.Page(f"pages/{name}.py", title=step.title, icon=f":material/{step.icon}:")
            for name, step in PAGES.items()
        }
    )


app = st.App(
    main,
    routes=[*map_routes(), downloads.download_route()],
    middleware=access.build_middleware(),
    lifespan=server.lifespan,
    on_script_error=show_exception,
)
