"""Write reference.md from the typed settings: `python docs/make_reference.py`."""

import dataclasses
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel

from slopewise.mapping.zones.settings import ZoneSettings
from slopewise.models.registry import MODELS
from slopewise.models.training.plan import TuningSettings
from slopewise.optimizers import OPTIMIZERS
from slopewise.sampling.settings import SamplingSettings, ValidationSettings
from slopewise.screening.settings import ScreeningSettings
from slopewise.study.settings.answers import Answer
from slopewise.study.settings.corrections import Corrections
from slopewise.study.settings.exposure import ExposureSettings
from slopewise.study.settings.files import FactorSettings, FileOptions, FileSettings, InventorySettings
from slopewise.study.settings.models import ModelEntry
from slopewise.study.settings.study import StudySettings, UnitSettings
from slopewise.terrain.settings import TerrainSettings

PAGE = Path(__file__).with_name("reference.md")

# A section's title, its settings, and the settings among those that another section lists.
_SECTIONS: list[tuple[str, type, type | None]] = [
    ("Top level", StudySettings, None),
    ("Any file", FileSettings, None),
    ("`inventory` and `test_inventory`", InventorySettings, FileSettings),
    ("`[[factors]]`", FactorSettings, FileOptions),
    ("`[screening.<factor>]`", ScreeningSettings, None),
    ("`[corrections]`", Corrections, None),
    ("`[[answers]]`", Answer, None),
    ("`[terrain_scales]`", TerrainSettings, None),
    ("`[units]`", UnitSettings, None),
    ("`[sampling]`", SamplingSettings, None),
    ("`[validation]`", ValidationSettings, None),
    ("`[zones]`", ZoneSettings, None),
    ("`[exposure]`", ExposureSettings, None),
    ("`[[models]]`", ModelEntry, None),
    *((f"Model `{name}`", spec.settings, None) for name, spec in MODELS.items()),
    *((f"Optimizer `{name}`", spec.settings, None) for name, spec in OPTIMIZERS.items()),
    ("When a swarm searches settings", TuningSettings, None),
]


def reference() -> str:
    """Return the page as Markdown, with a table of keys for each section of the study file."""
    lines = [
        "# Every key of the study file",
        "",
        "Made from the code by `python docs/make_reference.py`. [The study file](study-file.md) shows how the keys go",
        "together. A model may prefer other defaults for an optimizer than those listed; a run's `settings.toml`",
        "and the Train page show the values in force.",
    ]
    for title, kind, inherited in _SECTIONS:
        listed = {name for name, *_ in _keys(inherited)} if inherited else set()
        rows = [
            f"| `{name}` | {_text(default)} | {about}{_choices(annotation)} |"
            for name, default, annotation, about in _keys(kind)
            if about and name not in listed
        ]
        if rows:
            lines += ["", f"## {title}", "", "| key | default | meaning |", "|---|---|---|", *rows]
    return "\n".join(lines) + "\n"


def _keys(kind: Any) -> Iterator[tuple[str, Any, Any, str | None]]:
    """Yield the name, default, annotation and description of each field of a pydantic model or a dataclass."""
    if issubclass(kind, BaseModel):
        for name, info in kind.model_fields.items():
            yield name, info.default, info.annotation, info.description
    else:
        for field in dataclasses.fields(kind):
            yield field.name, field.default, field.type, field.metadata["description"]


def _text(default: Any) -> str:
    """Format a default for the table, or return nothing if it is not a plain value."""
    if isinstance(default, bool):
        return str(default).lower()
    return f"{default:g}" if isinstance(default, int | float) else default if isinstance(default, str) else ""


def _choices(annotation: Any) -> str:
    """Return a sentence that lists the choices of a `Literal`, or nothing for other types."""
    literals = [one for one in (annotation, *get_args(annotation)) if get_origin(one) is Literal]
    return f" One of {', '.join(f'`{choice}`' for choice in get_args(literals[0]))}." if literals else ""


if __name__ == "__main__":
    PAGE.write_text(reference(), "utf-8")
