"""Which control on which page stands for each key of the study file.

A label is declared once, as the title of its setting. Forms and messages both take it from here or from there.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cache
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel

from slopewise.display.names import humanize
from slopewise.mapping.zones.settings import ZoneSettings
from slopewise.models.registry import MODELS
from slopewise.models.training.plan import TuningSettings
from slopewise.optimizers import OPTIMIZERS
from slopewise.sampling.settings import SamplingSettings, ValidationSettings
from slopewise.screening.settings import ScreeningSettings
from slopewise.study.settings.corrections import Corrections
from slopewise.study.settings.exposure import ExposureSettings
from slopewise.study.settings.files import FactorSettings, InventorySettings
from slopewise.study.settings.models import ModelEntry
from slopewise.study.settings.study import LAYER_KEYS, StudySettings, UnitSettings
from slopewise.terrain.settings import TerrainSettings

# The labels of the folds and menus in which some controls lie out of sight.
CORRECTIONS_LABEL, MORE_LABEL = "Automatic corrections", "More"
FEWER_SAMPLES_LABEL = "Train on fewer samples"
# The choices whose title is not simply their name in words.
CHOICE_TITLES = {
    "continuous": "Numbers",
    "categorical": "Classes",
    "circular": "Compass bearings",
    "distance": "Distance to it",
    "interpolated": "Gauge readings",
    "ndvi": "Greenness (NDVI)",
    "cells": "Grid cells",
    "polygons": "My polygons",
    "cell": "People in each cell",
    "km2": "People per km²",
    "m": "Metres",
    "ft": "Feet",
}
_FILE_KEYS = *LAYER_KEYS, "table"
_UNDER_MORE = "name", "crs", "swap_xy", "nodata", "height_unit", "samples_per_landslide"


@dataclass(frozen=True)
class Control:
    """The widget that edits one setting.

    `page` is a key of `navigation.PAGES`, and `within` the label of the fold or menu that holds the widget, if any.
    `choices` gives the title of each value that it offers. A setting that names a file has no widget of its own:
    `is_role` says that its label is a role that a file is given on the Data page.
    """

    label: str
    page: str
    help: str | None = None
    choices: Mapping[str, str] = field(default_factory=dict)
    within: str = ""
    is_role: bool = False


def choice_title(name: str) -> str:
    """Return the title under which a select box offers one value of a setting."""
    return CHOICE_TITLES.get(name) or humanize(name)


def require_control(key: str, table: str) -> Control:
    """Return the control for a key that is known to have one."""
    return _controls()[table][key]


def study_control(key: str) -> Control:
    """Return the control for a top-level key of the study file."""
    return require_control(key, "study")


def file_control(key: str) -> Control:
    """Return the control for an option in a file's row on the Data page."""
    return find_control(key, "file") or find_control(key, "exposure") or study_control(key)


def find_control(key: str, table: str = "") -> Control | None:
    """Return the control for a key of a table of the study file, or None if no page has one.

    Without a table, the key is looked for among a file's options, then at the top level, then among the models'
    settings. The table "study" stands for the top level alone.

    >>> find_control("folds", "validation").label, find_control("crs").label
    ('Folds', 'True coordinate system')
    """
    table = table.partition(".")[0]  # [screening.slope]
    tables = (
        ["file"] if table in (*_FILE_KEYS, "factors") else [table] if table else ["file", "study", "models"]
    )
    return next(filter(None, (_controls().get(name, {}).get(key) for name in tables)), None)


@cache
def _controls() -> dict[str, dict[str, Control]]:
    """Build the controls, by table and key."""
    study = _of_settings(StudySettings, "data") | _of_settings(StudySettings, "train", ["seed"])
    study |= _of_settings(StudySettings, "factors", ["terrain"])
    study |= {key: replace(study[key], is_role=True) for key in _FILE_KEYS}
    study |= {key: replace(study[key], within=MORE_LABEL) for key in ("crs", "cell_size")}
    file = _of_settings(InventorySettings, "data") | _of_settings(FactorSettings, "data")
    file |= _of_settings(FactorSettings, "factors", ["encoding"])
    file |= {key: replace(file[key], within=MORE_LABEL) for key in _UNDER_MORE}
    units = _of_settings(UnitSettings, "units")
    units["path"] = replace(units["path"], page="data", is_role=True)
    sampling = _of_settings(SamplingSettings, "train")
    sampling["share"] = replace(sampling["share"], within=FEWER_SAMPLES_LABEL)
    corrections = _of_settings(Corrections, "data")
    return {
        "study": study,
        "file": file,
        "corrections": {key: replace(one, within=CORRECTIONS_LABEL) for key, one in corrections.items()},
        "terrain_scales": _of_settings(TerrainSettings, "factors"),
        "screening": _of_settings(ScreeningSettings, "factors", ["method", "classes", "breaks", "encoding"]),
        "units": units,
        "sampling": sampling,
        "validation": _of_settings(ValidationSettings, "train"),
        "models": _model_controls() | _of_settings(ModelEntry, "train"),
        "zones": _of_settings(ZoneSettings, "map"),
        "exposure": _of_settings(ExposureSettings, "exposure"),
    }


def _model_controls() -> dict[str, Control]:
    """Gather the settings of all models and optimizers. A key that they label differently goes by its own name."""
    controls: dict[str, Control] = {}
    kinds = [spec.settings for spec in MODELS.values()] + [spec.settings for spec in OPTIMIZERS.values()]
    for kind in (*kinds, TuningSettings):
        for key, control in _of_settings(kind, "train").items():
            label = control.label if controls.get(key, control).label == control.label else humanize(key)
            controls[key] = replace(control, label=label, within="Settings")
    return controls


def _of_settings(kind: type, page: str, only: Collection[str] = ()) -> dict[str, Control]:
    """Make a control on `page` for each field of a settings class that has a title, or for those in `only`."""
    return {
        key: Control(
            title, page, description, {one: choice_title(one) for one in _literal_values(annotation)}
        )
        for key, title, description, annotation in _declarations(kind)
        if title and (not only or key in only)
    }


def _declarations(kind: Any) -> Iterator[tuple[str, str | None, str | None, Any]]:
    """Yield the key, title, description and type of each field of a pydantic model or a dataclass."""
    if issubclass(kind, BaseModel):
        for key, info in kind.model_fields.items():
            yield key, info.title, info.description, info.annotation
    else:
        for one in fields(kind):
            yield one.name, one.metadata.get("title"), one.metadata.get("description"), one.type


def _literal_values(annotation: Any) -> list[str]:
    literals = [one for one in (annotation, *get_args(annotation)) if get_origin(one) is Literal]
    return [value for one in literals for value in get_args(one)]
