"""The file formats that are read, and the sidecar files that belong to each.

The docstring of `slopewise.geodata` says how to add a format. Messages call a sidecar a "side file".
"""

import re
from pathlib import Path

from slopewise.errors import InputError
from slopewise.geodata.limits import MAX_SIDECAR_BYTES, check_limit

# A raster is opened by its own driver alone, so a file that points at other files or URLs is never followed.
RASTER_DRIVERS = {
    ".tif": "GTiff",
    ".tiff": "GTiff",
    ".asc": "AAIGrid",
    ".img": "HFA",
    ".sdat": "SAGA",
    ".hgt": "SRTMHGT",
}
VECTOR_SUFFIXES = (".shp", ".gpkg", ".geojson", ".json", ".kml")
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx")
ZIP_SUFFIXES = (".zip", ".kmz")
DATASET_SUFFIXES = (*RASTER_DRIVERS, *VECTOR_SUFFIXES, *TABLE_SUFFIXES)

# Sidecar files, each by what replaces the main file's suffix in its name; * stands for that suffix.
_REQUIRED_SIDECARS = {".shp": (".shx", ".dbf"), ".sdat": (".sgrd",)}
_RASTER_SIDECARS = ("*.aux.xml", "*.vat.dbf", "*.vat.cpg", "*.msk", ".prj")
_WORLD_FILES = (".tfw", ".tifw", ".tiffw", ".wld")
_TEXT_SIDECARS = (
    ".prj",
    ".cpg",
    ".sgrd",
    "*.vat.cpg",
    *_WORLD_FILES,
)  # loaded in one piece, so limited in size
_OPTIONAL_SIDECARS = {
    ".shp": (".prj", ".cpg"),
    ".tif": _WORLD_FILES,
    ".tiff": _WORLD_FILES,
    ".img": (".ige", ".igw"),
}
# Matches those above, and also the indexes, styles and pyramids that GIS programs leave and that are not read.
_SIDECAR_NAME = re.compile(
    r"(\.(shp|tiff?|img|asc|sdat|hgt|gpkg|txt))?(\.(shx|dbf|prj|cpg|sgrd|mgrd|tfw|tiff?w|wld|ige|igw|msk|vat|aux"
    r"|xml|ovr|rrd|sbn|sbx|qix|qpj|qml|qmd|lyrx?|sld|gpkg-(wal|shm|journal)))+$"
)


def is_sidecar(name: str) -> bool:
    """Return whether a file of this name only accompanies a dataset, as a .prj or a .qml does."""
    return bool(_SIDECAR_NAME.search(name.lower()))


def is_required_file(name: str) -> bool:
    """Return whether this is a main file, or a sidecar without which its main file cannot be read."""
    return not is_sidecar(name) or any(
        name.lower().endswith(endings) for endings in _REQUIRED_SIDECARS.values()
    )


def dataset_stem(name: str) -> str:
    """Return the part of the name, in lower case, that a main file shares with its sidecars.

    >>> dataset_stem("DEM.tif.aux.xml"), dataset_stem("dem.TIF")
    ('dem', 'dem')
    """
    return _SIDECAR_NAME.sub("", name.lower()) if is_sidecar(name) else Path(name).stem.lower()


def orphan_sidecar_error(name: str) -> InputError:
    """Return the error for a sidecar whose main file is missing."""
    suffix = Path(name).suffix.lower()
    main = next(
        (
            main
            for main, endings in _REQUIRED_SIDECARS.items()
            if suffix in (*endings, *_OPTIONAL_SIDECARS.get(main, ())[1:])
        ),
        "",
    )
    wanted = Path(name).stem + main if main else "the layer that it describes"
    return InputError(f"{name} is a side file, and cannot be read without {wanted}. Add that file beside it.")


def format_suffix(path: Path) -> str:
    """Return the usual suffix of a file's format, in lower case.

    ArcGIS saves ASCII grids as .txt, which is also a table's suffix, so a .txt is told by its first word.
    """
    suffix = path.suffix.lower()
    if suffix == ".txt" and path.is_file():
        with path.open("rb") as file:
            if file.read(64).lower().split()[:1] == [b"ncols"]:
                return ".asc"
    return suffix


def unknown_format_error(name: str) -> InputError:
    """Return the error for a file in a format that is not read. It lists those that are."""
    return InputError(
        f"{name} is not in a format that Slopewise reads. Save it as GeoTIFF, ESRI ASCII, ERDAS .img, SAGA, "
        "SRTM .hgt, shapefile, GeoPackage, GeoJSON, KML, KMZ, CSV or XLSX."
    )


def unreadable_file_error(name: str, kind: str) -> InputError:
    """Return the error for a damaged file. `kind` is what it should have been, such as "a raster"."""
    return InputError(
        f"{name} cannot be read as {kind}: it is damaged, cut short or in another format. "
        "Copy or export it again."
    )


def external_reference_error(name: str) -> InputError:
    """Return the error for a file that would make a library open another file or a URL."""
    return InputError(
        f"{name} refers to another file or a URL, which Slopewise does not follow. Export it again, with all "
        "its data inside and a standard CRS."
    )


def sidecar_candidates(path: Path) -> list[Path]:
    """List the files beside `path` that GDAL could take for its sidecars."""
    start = f"{path.stem.lower()}."
    return [file for file in path.parent.iterdir() if file.name.lower().startswith(start) and file.is_file()]


def _optional_endings(suffix: str) -> tuple[str, ...]:
    return _OPTIONAL_SIDECARS.get(suffix, ()) + (_RASTER_SIDECARS if suffix in RASTER_DRIVERS else ())


def is_optional_sidecar(name: str, main: Path) -> bool:
    """Return whether a file of this name is read with `main` if it is there, and so can change what `main` means.

    >>> is_optional_sidecar("Roads.PRJ", Path("roads.shp")), is_optional_sidecar("roads.qml", Path("roads.shp"))
    (True, False)
    """
    endings = _optional_endings(format_suffix(main))
    return name.lower() in [(main.stem + ending.replace("*", main.suffix)).lower() for ending in endings]


def dataset_files(path: Path) -> dict[str, Path]:
    """Find the main file and then its sidecars, in any letter case, each under the name that GDAL looks for.

    A missing main file or required sidecar raises an InputError.
    """
    if not path.is_file():
        raise InputError(f"{path.name} was not found in {path.absolute().parent}. Check its path.")
    siblings = {file.name.lower(): file for file in sorted(sidecar_candidates(path))}

    def find(name: str, required: bool) -> Path | None:
        exact = path.with_name(name)
        file = exact if exact.is_file() else siblings.get(name.lower())
        if required and not file:
            raise InputError(f"{path.name} cannot be read without {name}. Add that file beside it.")
        return file

    if path.suffix.lower() == ".sgrd":
        path = find(f"{path.stem}.sdat", required=True) or path
    suffix = format_suffix(path)
    required = _REQUIRED_SIDECARS.get(suffix, ())
    files = {path.stem + path.suffix.lower(): path}
    for ending in required + _optional_endings(suffix):
        name = path.stem + ending.replace("*", path.suffix.lower())
        if file := find(name, ending in required):
            files[name] = file
            if ending in _TEXT_SIDECARS:
                check_limit(MAX_SIDECAR_BYTES, file.stat().st_size, file.name, "bytes", "Export it again.")
    return files
