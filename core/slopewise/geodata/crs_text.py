"""Telling a CRS that names a file or URL, which PROJ would open, from one that says all itself."""

import re
from pathlib import Path

from slopewise.geodata.formats import namesakes, refers_elsewhere
from slopewise.geodata.limits import MAX_SIDE_FILE_BYTES

_FILE_KEY = re.compile(r"(init|grids?|file|model)\s*=(?!@null\s)|PARAMETERFILE|PROJ4_GRIDS", re.IGNORECASE)
_PATH = re.compile(r"[^\s/]/|/[^\s/]|\\")  # not the spaced slash of "WGS 84 / UTM zone 43N"


def names_path(crs: str) -> bool:
    """A bare name, such as `+init=epsg:4326` or `+nadgrids=ntv2_0.gsb`, is looked up in PROJ's own data only.

    >>> names_path("+proj=longlat +nadgrids=../a.gsb"), names_path("+init=epsg:4326")
    (True, False)
    """
    return (
        bool(_FILE_KEY.search(crs) and _PATH.search(crs)) or "\\u00" in crs
    )  # JSON can spell either in codes


def require_plain_prj(path: Path) -> None:
    """GDAL opens the files that a dataset's .prj names, while it looks for the CRS's code."""
    for side in namesakes(path):
        if side.suffix.lower() == ".prj":
            with side.open(encoding="latin-1") as file:
                if names_path("".join(file.read(MAX_SIDE_FILE_BYTES).splitlines())):
                    raise refers_elsewhere(side.name)
