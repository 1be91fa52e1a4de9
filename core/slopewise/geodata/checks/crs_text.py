"""Detecting a CRS definition that names a file or a URL, which PROJ would open."""

import re
from pathlib import Path

from slopewise.geodata.formats import external_reference_error, sidecar_candidates
from slopewise.geodata.limits import MAX_SIDECAR_BYTES

_FILE_KEY = re.compile(r"(init|grids?|file|model)\s*=(?!@null\s)|PARAMETERFILE|PROJ4_GRIDS", re.IGNORECASE)
_PATH = re.compile(r"[^\s/]/|/[^\s/]|\\")  # not the spaced slash of "WGS 84 / UTM zone 43N"


def crs_references_file(crs: str) -> bool:
    """Return whether a CRS definition gives a path or a URL to a grid or an init file.

    A bare name, such as `+init=epsg:4326` or `+nadgrids=ntv2_0.gsb`, is safe: PROJ looks for it only in its own
    data.

    >>> crs_references_file("+proj=longlat +nadgrids=../a.gsb"), crs_references_file("+init=epsg:4326")
    (True, False)
    """
    has_escapes = "\\u00" in crs  # JSON can hide a key or a slash in an escape sequence
    return has_escapes or bool(_FILE_KEY.search(crs) and _PATH.search(crs))


def validate_prj(path: Path) -> None:
    """Refuse a dataset whose .prj names a file. GDAL would open that file while it looks for the CRS's code."""
    for sidecar in sidecar_candidates(path):
        if sidecar.suffix.lower() == ".prj":
            with sidecar.open(encoding="latin-1") as file:
                if crs_references_file("".join(file.read(MAX_SIDECAR_BYTES).splitlines())):
                    raise external_reference_error(sidecar.name)
