"""The templates under assets/report. Whatever is put into one is escaped."""

from functools import cache
from typing import Any

import jinja2

from slopewise.display import text
from slopewise.geodata.wording import counted, metres
from slopewise.locations import app_folder
from slopewise.mapping.zones import rgba
from slopewise.report.drawing import day


def render(template: str, **values: Any) -> str:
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
        "day": day,
        "area": text.area,
        "counted": counted,
        "metres": metres,
        "words": text.words,
        "factor_title": text.factor_title,
        "run_title": text.run_name_title,
        "rgba": lambda colour, alpha=255: ",".join(map(str, rgba(colour, round(alpha)))),
    }
    return environment
