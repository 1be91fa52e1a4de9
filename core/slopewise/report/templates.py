"""The Jinja templates under assets/report. Every value that is put into one is escaped."""

from functools import cache
from typing import Any

import jinja2

from slopewise.display import names
from slopewise.locations import app_folder
from slopewise.mapping.zones.definitions import hex_to_rgba
from slopewise.report.drawing import format_date
from slopewise.text import format_metres, pluralize


def render_template(template: str, **values: Any) -> str:
    """Render the template of that file name with the given values."""
    return _environment().get_template(template).render(**values)


@cache
def _environment() -> jinja2.Environment:
    assets = app_folder() / "assets"
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([assets / "report", assets]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "shown": format,
        "day": format_date,
        "area": names.format_area,
        "counted": pluralize,
        "metres": format_metres,
        "words": names.humanize,
        "factor_title": names.factor_title,
        "run_title": names.run_name_title,
        "rgba": lambda colour, alpha=255: ",".join(map(str, hex_to_rgba(colour, round(alpha)))),
    }
    return environment
