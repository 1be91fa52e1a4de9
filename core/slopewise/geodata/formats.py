"""The file formats that are read, and the side files that belong to each."""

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

# What replaces the main file's suffix in the name of each side file; * stands for that suffix.
_NEEDED = {".shp": (".shx", ".dbf"), ".sdat": (".sgrd",)}
_OF_ANY_RASTER = ("*.aux.xml", "*.vat.dbf", "*.vat.cpg", "*.msk", ".prj")
_OF_TIFF = (".tfw", ".tifw", ".tiffw", ".wld")
_READ_WHOLE = (".prj", ".cpg", ".sgrd", "*.vat.cpg", *_OF_TIFF)
_OPTIONAL = {".shp": (".prj", ".cpg"), ".tif": _OF_TIFF, ".tiff": _OF_TIFF, ".img": (".ige", ".igw")}
# Also the indexes, styles and pyramids that GIS programs leave beside a layer, which are not read.
_SIDE_FILE = re.compile(
    r"(\.(shp|tiff?|img|asc|sdat|hgt|gpkg|txt))?(\.(shx|dbf|prj|cpg|sgrd|mgrd|tfw|tiff?w|wld|ige|igw|msk|vat|aux"
    r"|xml|ovr|rrd|sbn|sbx|qix|qpj|qml|qmd|lyrx?|sld|gpkg-(wal|shm|journal)))+$"
)


def is_sidecar(name: str) -> bool:
    return bool(_SIDE_FILE.search(name.lower()))


def is_required_file(name: str) -> bool:
    """Whether this is a main file, or a side file without which it cannot be read."""
    return not is_sidecar(name) or any(name.lower().endswith(sides) for sides in _NEEDED.values())


def dataset_stem(name: str) -> str:
    """What a main file's name and those of its side files share.

    >>> dataset_stem("DEM.tif.aux.xml"), dataset_stem("dem.TIF")
    ('dem', 'dem')
    """
    return _SIDE_FILE.sub("", name.lower()) if is_sidecar(name) else Path(name).stem.lower()


def orphan_sidecar_error(name: str) -> InputError:
    suffix = Path(name).suffix.lower()
    main = next(
        (main for main, sides in _NEEDED.items() if suffix in (*sides, *_OPTIONAL.get(main, ())[1:])), ""
    )
    wanted = Path(name).stem + main if main else "the layer that it describes"
    return InputError(f"{name} is a side file, and cannot be read without {wanted}. Add that file beside it.")


def format_suffix(path: Path) -> str:
    """The format's usual suffix. ArcGIS saves ASCII grids as .txt, which is also a table's suffix."""
    suffix = path.suffix.lower()
    if suffix == ".txt" and path.is_file():
        with path.open("rb") as file:
            if file.read(64).lower().split()[:1] == [b"ncols"]:
                return ".asc"
    return suffix


def unknown_format_error(name: str) -> InputError:
    return InputError(
        f"{name} is not in a format that Slopewise reads. Save it as GeoTIFF, ESRI ASCII, ERDAS .img, SAGA, "
        "SRTM .hgt, shapefile, GeoPackage, GeoJSON, KML, KMZ, CSV or XLSX."
    )


def unreadable_file_error(name: str, kind: str) -> InputError:
    return InputError(
        f"{name} cannot be read as {kind}: it is damaged, cut short or in another format. "
        "Copy or export it again."
    )


def external_reference_error(name: str) -> InputError:
    return InputError(
        f"{name} refers to another file or a URL, which Slopewise does not follow. Export it again, with all "
        "its data inside and a standard CRS."
    )


def sidecar_candidates(path: Path) -> list[Path]:
    """The files beside `path` that GDAL could take for its side files."""
    start = f"{path.stem.lower()}."
    return [file for file in path.parent.iterdir() if file.name.lower().startswith(start) and file.is_file()]


def _optional_endings(suffix: str) -> tuple[str, ...]:
    return _OPTIONAL.get(suffix, ()) + (_OF_ANY_RASTER if suffix in RASTER_DRIVERS else ())


def is_optional_sidecar(name: str, main: Path) -> bool:
    """Whether a file of this name is read with `main` if it is there, and so can change what `main` means.

    >>> is_optional_sidecar("Roads.PRJ", Path("roads.shp")), is_optional_sidecar("roads.qml", Path("roads.shp"))
    (True, False)
    """
    endings = _optional_endings(format_suffix(main))
    return name.lower() in [(main.stem + ending.replace("*", main.suffix)).lower() for ending in endings]


def dataset_files(path: Path) -> dict[str, Path]:
    """The main file and then its side files in any letter case, each under the name GDAL looks for."""
    if not path.is_file():
        raise InputError(f"{path.name} was not found in {path.absolute().parent}. Check its path.")
    siblings = {file.name.lower(): file for file in sorted(sidecar_candidates(path))}

    def find(name: str, needed: bool) -> Path | None:
        exact = path.with_name(name)
        found = exact if exact.is_file() else siblings.get(name.lower())
        if needed and not found:
            raise InputError(f"{path.name} cannot be read without {name}. Add that file beside it.")
        return found

    if path.suffix.lower() == ".sgrd":
        path = find(f"{path.stem}.sdat", needed=True) or path
    suffix = format_suffix(path)
    needed = _NEEDED.get(suffix, ())
    files = {path.stem + path.suffix.lower(): path}
    for ending in needed + _optional_endings(suffix):
        name = path.stem + ending.replace("*", path.suffix.lower())
        if found := find(name, ending in needed):
            files[name] = found
            if ending in _READ_WHOLE:
                check_limit(MAX_SIDECAR_BYTES, found.stat().st_size, found.name, "bytes", "Export it again.")
    return files
