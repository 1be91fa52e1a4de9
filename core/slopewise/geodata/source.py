"""One of the user's files, and what they told us about it."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path

from slopewise.errors import InputError
from slopewise.geodata.cache import digest


@dataclass(frozen=True)
class Source:
    """`crs` overrides what the file states; `assumed_crs` serves only a file that states none."""

    path: Path
    layer: str | None = None  # of a GeoPackage, KML file or workbook
    band: int = 1
    crs: str | None = None
    assumed_crs: str | None = None
    swap_xy: bool = False
    x: str | None = None  # a table's coordinate columns; found by name when not given
    y: str | None = None
    nodata: float | None = None

    @property
    def name(self) -> str:
        return self.path.name

    def files(self) -> list[Path]:
        """The file and the side files that are read with it."""
        if not self.path.is_file():
            raise InputError(f"{self.name} was not found in {self.path.parent}. Check its path in the study.")
        return [self.path]

    def key(self) -> str:
        """A name for the content and the options together, wherever the file lies."""
        hashes = []
        for path in self.files():
            with path.open("rb") as file:
                hashes.append(hashlib.file_digest(file, "sha256").hexdigest())
        return digest(hashes, replace(self, path=Path(self.name)))
