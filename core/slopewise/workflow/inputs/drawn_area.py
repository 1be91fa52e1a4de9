"""A mapped area that the user draws on the map. It becomes a file of the study, like any other area."""

import io
import warnings
from contextlib import suppress
from pathlib import PurePosixPath

import geopandas as gpd
import shapely

from slopewise.errors import InputError
from slopewise.geodata.grid import Grid
from slopewise.progress import Reporter, silent
from slopewise.study.folder import Study
from slopewise.study.settings.files import FileSettings
from slopewise.workflow.inputs.editing import remove_file, validate_and_save
from slopewise.workflow.inputs.uploads import store_uploads
from slopewise.workflow.questions import searched_ground

_FILE_NAME = "drawn_searched_area.gpkg"


def has_drawn_area(study: Study) -> bool:
    """Return whether the study's mapped area is one that was drawn on the map."""
    return study.settings.area is not None and PurePosixPath(study.settings.area.path).name == _FILE_NAME


def save_drawn_area(
    study: Study,
    outline: shapely.Geometry,
    grid: Grid,
    room_bytes: int | None = None,
    report: Reporter = silent,
) -> None:
    """Make an outline in the grid's CRS the mapped area, but only if the study can then be trained on."""
    content = io.BytesIO()
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # a grid may have no CRS
        gpd.GeoSeries([outline], crs=grid.crs).to_file(content, driver="GPKG", layer="area")
    [path] = store_uploads(study, [(_FILE_NAME, content)], room_bytes)
    _save_area(study, FileSettings(path=path.relative_to(study.folder).as_posix()), report)


def remove_drawn_area(study: Study) -> None:
    """Remove the drawn area from the study, so that the searched ground is inferred again."""
    if has_drawn_area(study.reload()):
        _save_area(study, None, silent)


def _save_area(study: Study, area: FileSettings | None, report: Reporter) -> None:
    """Save the area in place of any answer about the searched ground, and delete a drawing that is left unused."""

    def edit(now: Study) -> Study:
        answers = [one for one in now.settings.answers if one.question != searched_ground.KIND.name]
        return now.changed(area=area, answers=answers)

    before = study.reload()
    try:
        validate_and_save(study, edit, report)
    finally:
        for file in filter(None, [area, before.settings.area if has_drawn_area(before) else None]):
            with suppress(InputError):  # it is in use
                remove_file(study, study.folder / file.path)
