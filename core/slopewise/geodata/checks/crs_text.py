"""Telling a CRS that names a file or URL, which PROJ would open, from one that says all itself."""

import re
from pathlib import Path

from slopewise.geodata.formats import external_reference_error, sidecar_candidates
from slopewise.geodata.limits import MAX_SIDECAR_BYTES

_FILE_KEY = re.compile(r"(init|grids?|file|model)\s*=(?!@null\s)|PARAMETERFILE|PROJ4_GRIDS", re.IGNORECASE)
_PATH = re.compile(r"[^\s/]/|/[^\s/]|\\")  # not the spaced slash of "WGS 84 / UTM zone 43N"


def crs_references_file(crs: str) -> bool:
    """A bare name, such as `+init=epsg:4326` or `+nadgrids=ntv2_0.gsb`, is looked up in PROJ's own data only.

    >>> crs_references_file("+proj=longlat +nadgrids=../a.gsb"), crs_references_file("+init=epsg:4326")
    (True, False)
    """
    return (
        bool(_FILE_KEY.search(crs) and _PATH.search(crs)) or "\\u00" in crs
    )  # JSON can spell either in codes


def validate_prj(path: Path) -> None:
    """GDAL opens the files that a dataset's .prj names, while it looks for the CRS's code."""
    for side in sidecar_candidates(path):
        if side.suffix.lower() == ".prj":
            with side.open(encoding="latin-1") as file:
                if crs_references_file("".join(file.read(MAX_SIDECAR_BYTES).splitlines())):
                    raise external_reference_error(side.name)
