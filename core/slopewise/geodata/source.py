"""One of the user's input files, with the options that say how to read it."""

import re
import shutil
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from slopewise.errors import InputError
from slopewise.geodata import formats
from slopewise.geodata.archives import extract_zip
from slopewise.storage.cache import Cache
from slopewise.storage.digests import digest, file_hash
from slopewise.text import join_names

_LINKS_ONLY_BYTES = 10_000_000  # a larger KML file is assumed to hold features, without being read
# pyogrio parses a path as a URI: "!" ends an archive's name, and ";" the file's.
_URI_CHARACTERS = re.compile(r"!|;(?=[^/\\]*$)")
_KINDS_OF_OPTIONS = {
    **dict.fromkeys(("band", "nodata", "height_unit"), ("raster",)),
    **dict.fromkeys(("layer", "swap_xy"), ("vector", "table")),
    **dict.fromkeys(("x", "y"), ("table",)),
}


@dataclass(frozen=True)
class Source:
    """An input file and its options. It can be a zip that holds one dataset.

    `crs` overrides the CRS that the file states; `assumed_crs` serves only a file that states none.
    """

    path: Path
    layer: str | None = None  # of a GeoPackage, KML file or workbook
    band: int = 1
    crs: str | None = None
    assumed_crs: str | None = None
    swap_xy: bool = False
    x: str | None = None  # a table's coordinate columns; found by name when not given
    y: str | None = None
    nodata: float | None = None
    height_unit: Literal["m", "ft"] | None = None  # of a DEM; overrides what the file states
    # The path as written in the study file, by which an answer to a question names it. `key` ignores it.
    study_path: str | None = field(default=None, repr=False, compare=False)

    @property
    def name(self) -> str:
        return self.path.name

    def files(self) -> list[Path]:
        """List the file and the sidecars that are read with it."""
        return list(formats.dataset_files(self.path).values())

    def key(self) -> str:
        """Return a cache key for the content and the options together, in whichever folder the file lies."""
        return digest([file_hash(path) for path in self.files()], replace(self, path=Path(self.name)))

    def has_same_data(self, other: "Source") -> bool:
        """Return whether both read the same shapes, cells or rows, under whatever name, and zipped or not."""
        layers = {layer and layer.casefold() for layer in (self.layer, other.layer)}
        # With no layer named, a vector file is read whole.
        overlap = len(layers) == 1 or (None in layers and self.kind() == "vector")
        return overlap and self.band == other.band and file_hash(self.dataset()) == file_hash(other.dataset())

    def dataset(self) -> Path:
        """Return the path to open. A zip is unpacked into the cache, and a file whose name GDAL misreads is copied
        there.
        """
        path = self._unzipped() if self.path.suffix.lower() in formats.ZIP_SUFFIXES else self.path
        files = formats.dataset_files(path)
        main = next(iter(files))
        if formats.format_suffix(files[main]) not in formats.DATASET_SUFFIXES:
            raise formats.unknown_format_error(self.name)
        is_plain = not _URI_CHARACTERS.search(str(path.absolute()))
        if is_plain and all(name == file.name for name, file in files.items() if name != main):
            return files[main].absolute()

        def copy(folder: Path) -> None:
            folder.mkdir()
            for name, file in files.items():
                shutil.copyfile(file, folder / _URI_CHARACTERS.sub("_", name))

        return self._cached_folder("renamed", copy) / _URI_CHARACTERS.sub("_", main)

    def kind(self) -> Literal["raster", "vector", "table"]:
        """Return which of the three readers opens this file."""
        suffix = formats.format_suffix(self.dataset())
        if suffix in formats.VECTOR_SUFFIXES:
            return "vector"
        return "table" if suffix in formats.TABLE_SUFFIXES else "raster"

    def validate_options(self) -> None:
        """Refuse an option that belongs to another kind of file, which would otherwise be silently ignored."""
        kind, defaults = self.kind(), Source(self.path)
        for option, kinds in _KINDS_OF_OPTIONS.items():
            if kind not in kinds and getattr(self, option) != getattr(defaults, option):
                raise InputError(
                    f"{self.name} is a {kind} file, so `{option}` does not apply to it. Remove that setting."
                )

    def _unzipped(self) -> Path:
        """Unpack the zip into the cache, and return the one dataset that it holds."""
        folder = self._cached_folder("unzipped", lambda target: extract_zip(self.path, target))
        files = sorted(filter(Path.is_file, folder.rglob("*")))
        datasets = [file for file in files if formats.format_suffix(file) in formats.DATASET_SUFFIXES]
        if self.path.suffix.lower() == ".kmz":
            # Its doc.kml may do no more than link to the file with the features.
            datasets = [
                file for file in datasets if file.suffix.lower() == ".kml" and _may_hold_features(file)
            ]
        # A read-me or a list often travels with a layer.
        spatial = [file for file in datasets if formats.format_suffix(file) not in formats.TABLE_SUFFIXES]
        datasets = spatial or [file for file in datasets if file.suffix.lower() != ".txt"] or datasets
        if len(datasets) != 1:
            held = (
                f"several datasets ({join_names(file.name for file in datasets)})"
                if datasets
                else "no dataset"
            )
            raise InputError(f"{self.name} holds {held}. Unzip it, and use the one file that you need.")
        return datasets[0]

    def _cached_folder(self, purpose: str, make: Callable[[Path], object]) -> Path:
        """Return the folder in the cache that `make` creates from this file."""
        return Cache.for_user().file(purpose, Source(self.path).key(), make=make, suffix="").absolute()


def _may_hold_features(kml: Path) -> bool:
    """Return whether a KML file may hold features, and not just links to other files."""
    return kml.stat().st_size > _LINKS_ONLY_BYTES or b"Placemark" in kml.read_bytes()
