"""The Slopewise dashboard: navigation and routes."""

import streamlit as st

from slopewise.web import access, downloads, manual, server
from slopewise.web.maps.routes import map_routes
from slopewise.web.navigation import PAGES
from slopewise.web.shell import run_page, show_exception


def main() -> None:
    """Draw the page that the browser asks for, within the shell that all pages share."""
    run_page(
        {
            name: st.Page(f"pages/{name}.py", title=info.title, icon=f":material/{info.icon}:")
            for name, info in PAGES.items()
        }
    )


app = st.App(
    main,
    routes=[*map_routes(), downloads.download_route(), manual.manual_route()],
    middleware=access.build_middleware(),
    lifespan=server.lifespan,
    on_script_error=show_exception,
)
