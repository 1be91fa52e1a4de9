"""Proposing a role for one dataset, from its name and a preview of its content."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from slopewise.errors import InputError
from slopewise.geodata.columns.coordinates import find_coordinate_columns
from slopewise.geodata.columns.dates import parse_dates
from slopewise.geodata.columns.roles import (
    exclusion_reason,
    infer_scale,
    is_aspect_name,
    is_categorical_name,
    is_date_name,
    parse_label,
)
from slopewise.geodata.columns.values import as_numbers, as_texts, split_name
from slopewise.geodata.discover.metadata import DatasetMetadata, DatasetPreview
from slopewise.geodata.source import Source

# Each pattern matches whole words of a name, joined by spaces.
_SLIDE = r"(land ?)?(slides?|slips?)|lsl?|lslpts"
_HINTS = {
    "dem": r"dem|dtm|dsm|mnt|mde|dgm|elev\w*|altitude|heights?|srtm\w*|aw 3 d|aster|gdem|alos|fabdem|nasadem"
    r"|copernicus|lidar",
    "derived": r"slope|aspect|curv\w*|twi|spi|tpi|tri|dist\w*|ndvi|rain\w*|precip\w*|pga|flow|relief",
    "picture": r"hillshade|shade\w*|ortho\w*|basemap",
    "inventory": rf"{_SLIDE}|inventory|inventario|scarps?|scars?|rockfalls?|failures?|frane|deslizamientos?"
    r"|glissements?|rutschung\w*",
    "non_landslides": rf"(non?|not) ?({_SLIDE})|stable|absences?|negatives?",
    "area": r"area|aoi|roi|boundary|extent|mask|outline|border|perimeter|limits?|basin|watershed|catchment",
    "units": r"(slope|mapping|terrain) ?units?|sus?|units",
    "gauges": r"gauges?|gages?|stations?|rain\w*|precip\w*|pga",
    "water": r"rivers?|streams?|lakes?|water\w*|roads?|faults?|coast\w*",
    "exposure": r"buildings?|houses?|districts?|admin\w*|wards?|villages?|schools?|parcels?|municipal\w*",
    "label": rf"{_SLIDE}|label|target|presence|occurrence|response|event|failure",
    "weak_label": r"y|class|status|count",
    "class_name": r"name|descr\w*|label|legend",
}


def dataset_title(source: Source) -> str:
    """Return the name from which a dataset's role is judged: its layer's, or else its file's."""
    if source.layer and source.path.suffix.lower() == ".xlsx":
        return f"{source.path.stem} {source.layer}"  # a sheet's own name seldom says much
    return source.layer or source.path.stem


def name_suggests(name: str, hint: str) -> bool:
    """Return whether a name has a word that is typical of `hint`, which is a key of `_HINTS`.

    >>> name_suggests("AW3D30", "dem"), name_suggests("demography", "dem")
    (True, False)
    """
    return bool(re.search(rf"\b(?:{_HINTS[hint]})\b", " ".join(split_name(name))))


def propose_role(preview: DatasetPreview) -> DatasetMetadata:
    """Return the dataset's metadata with a proposed role and name.

    `kind` and `column` are filled in whatever the role, since the user may change it.
    """
    title = dataset_title(preview.metadata.source)
    name = re.sub(r"[\W_]+", "_", title.casefold()).strip("_") or "factor"
    choose = {"raster": _propose_for_raster, "table": _propose_for_table}.get(
        preview.metadata.dataset_type, _propose_for_shapes
    )
    metadata = replace(preview.metadata, name=name, **choose(preview, title))
    if (metadata.role, metadata.kind) == ("factor", "distance") and "dist" not in name:
        metadata = replace(metadata, name=f"{name}_distance")
    return metadata


def looks_like_elevation(values: np.ndarray) -> bool:
    """Return whether values could be heights on Earth in metres: many distinct ones, spanning over 100."""
    return (
        len(np.unique(values)) > 50 and values.min() > -450 and values.max() < 8900 and np.ptp(values) > 100
    )


def _propose_for_raster(preview: DatasetPreview, title: str) -> dict[str, Any]:
    values = np.unique(preview.values)
    codes = len(values) <= 60 and (values % 1 == 0).all()
    if preview.has_class_names or (is_categorical_name(title) and (values % 1 == 0).all()):
        kind = "categorical"
    elif is_aspect_name(title) and 20 < values.max(initial=0) <= 360:
        kind = "circular"
    else:
        measured = name_suggests(title, "dem") or (
            name_suggests(title, "derived") and not is_aspect_name(title)
        )
        kind = "categorical" if codes and len(values) and not measured else "continuous"
    derived = name_suggests(title, "derived")
    if (
        preview.is_rgb
        or name_suggests(title, "picture")
        or (len(preview.metadata.bands) > 1 and not name_suggests(title, "dem"))
    ):
        role = "unused"
    elif not derived and (named := _named_role(title, ("non_landslides", "inventory"))):
        role = named
    elif name_suggests(title, "area") and np.count_nonzero(values) <= 1:
        role = "area"
    elif not derived and (
        name_suggests(title, "dem") or preview.metadata.source.path.suffix.lower() == ".hgt"
    ):
        role = "dem" if kind == "continuous" else "factor"
    else:
        role = "factor"
    return {"role": role, "kind": kind}


def _named_role(title: str, roles: tuple[str, ...]) -> str | None:
    """Return the first of `roles` that the title suggests, if any."""
    return next((role for role in roles if name_suggests(title, role)), None)


def _propose_for_shapes(preview: DatasetPreview, title: str) -> dict[str, Any]:
    dataset_type, rows = preview.metadata.dataset_type, preview.rows
    usable = [name for name in rows if exclusion_reason(rows[name]) is None]
    column = _best_column(rows[usable], title, measured=dataset_type == "points")
    proposal: dict[str, Any] = {"kind": "distance", "date": _date_column(rows)}
    if column and dataset_type == "polygons" and not name_suggests(title, "water"):
        proposal |= {"kind": infer_scale(rows[column]), "column": column}
    elif (
        column
        and dataset_type == "points"
        and (name_suggests(title, "gauges") or name_suggests(column, "gauges"))
    ):
        proposal |= {"kind": "interpolated", "column": column}
    label = _label_column(rows)
    if label and len(usable) > 2 and dataset_type != "lines" and not is_categorical_name(title):
        return proposal | {"role": "table", "label": label}
    role = _named_role(title, ("non_landslides", "inventory"))
    if dataset_type == "polygons":
        whole_area = (
            name_suggests(title, "area")
            and (not role or preview.count <= 5)
            and not is_categorical_name(title)
        )
        if whole_area or (preview.count == 1 and not role and not name_suggests(title, "water")):
            role = "area"
        elif name_suggests(title, "units") and not re.search("geol|lith|soil", title.lower()):
            role = "units"
    if name_suggests(title, "exposure") and role in (None, "area"):
        role = "unused"
    return proposal | {"role": role or "factor"}


def _propose_for_table(preview: DatasetPreview, title: str) -> dict[str, Any]:
    rows = preview.rows
    label = _label_column(rows)
    x, y = find_coordinate_columns(preview.metadata.source, [name for name in rows if name != label]) or (
        None,
        None,
    )
    proposal = {"label": label, "x": x, "y": y}
    usable = [name for name in rows if name != label and exclusion_reason(rows[name]) is None]
    if label and usable:
        return proposal | {"role": "table"}
    if x is None:
        return proposal
    return proposal | _propose_for_shapes(
        replace(preview, metadata=replace(preview.metadata, dataset_type="points")), title
    )


def _label_column(rows: pd.DataFrame) -> str | None:
    """Find the label: a column named like one that has both classes, else the last column if it is all 0 and 1."""

    def counts(name: str) -> set[float]:
        try:
            return set(parse_label(rows[name], "").dropna())
        except InputError:
            return set()

    def is_label(name: str) -> bool:
        values = counts(name)
        return 0 in values and 2 <= len(values) <= 100

    named = [name for name in rows if name_suggests(name, "label") and not name_suggests(name, "derived")]
    named += [name for name in rows if re.fullmatch(_HINTS["weak_label"], name.lower())]
    last = [name for name in rows.columns[-1:] if rows.shape[1] > 3 and counts(name) == {0, 1}]
    return next(filter(is_label, named + last), None)


def _date_column(rows: pd.DataFrame) -> str | None:
    """Find the fullest column that is named as a date and reads as one, leaving aside dates of data entry."""
    filled = {}
    for name in rows:
        if is_date_name(name) and not re.search("entry|edit|updat|creat|modif", name.lower()):
            try:
                filled[name] = np.count_nonzero(~np.isnat(parse_dates(rows[name], "")))
            except InputError:
                continue
    return max((name for name in filled if filled[name]), key=filled.__getitem__, default=None)


def _best_column(rows: pd.DataFrame, title: str, measured: bool) -> str | None:
    """Choose the column most likely to hold the factor, favouring one that is named like the file.

    For gauges (`measured`) it must be numeric. For polygons, short class names are preferred.
    """

    def rank(name: str) -> tuple[bool, ...]:
        text = as_numbers(rows[name]) is None
        shares_word = any(word[:4] in name.lower() for word in split_name(title) if len(word) > 2)
        if measured:
            return name_suggests(name, "gauges"), shares_word, not name_suggests(name, "dem")
        brief = text and as_texts(rows[name]).str.len().mean() < 40
        return shares_word or is_categorical_name(name), brief, text, name_suggests(name, "class_name")

    names = [name for name in rows if not measured or as_numbers(rows[name]) is not None]
    return max(names, key=rank, default=None)
