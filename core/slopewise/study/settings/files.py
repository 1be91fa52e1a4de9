"""The settings of the files that a study names, and the base class of all settings."""

from collections.abc import Callable
from pathlib import PurePosixPath
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    SerializerFunctionWrapHandler,
    StringConstraints,
    model_serializer,
    model_validator,
)
from pyproj import CRS
from pyproj.exceptions import CRSError

from slopewise.geodata.checks.crs_text import crs_references_file
from slopewise.screening.settings import Encoding

FactorKind = Literal["continuous", "categorical", "circular", "distance", "interpolated", "ndvi"]


def _known_crs(text: str) -> str:
    """Return the text of a CRS unchanged, or refuse one that is unknown or names a file."""
    if crs_references_file(text):
        raise ValueError("a CRS cannot name a file; write a code such as EPSG:32643")
    try:
        CRS.from_user_input(text)
    except CRSError:
        raise ValueError(f"'{text}' is not a known CRS; write a code such as EPSG:32643") from None
    return text


def _plain_path(text: str) -> str:
    """Normalize a path to forward slashes. Refuse control characters, which a backslash in TOML often gives."""
    if not text or min(text) < " ":
        raise ValueError(
            f"{text!r} is not a file's path; write folders with /, or put the path in single quotes"
        )
    return PurePosixPath(text.replace("\\", "/")).as_posix()


Crs = Annotated[
    str, BeforeValidator(lambda v: f"EPSG:{v}" if str(v).isdigit() else v), AfterValidator(_known_crs)
]
# A dump's context, if given, is a function that rewrites every path.
FilePath = Annotated[
    str,
    AfterValidator(_plain_path),
    PlainSerializer(lambda path, info: info.context(path) if info.context else path),
]
MAX_NAME_LENGTH = 100  # characters
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_NAME_LENGTH)]


class Settings(BaseModel):
    """The base class of the study file's tables, which are immutable and accept no unknown key.

    Ignoring a misspelt key would quietly give another map than the one that was asked for.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, revalidate_instances="always")

    def collect_paths(self) -> list[str]:
        """List every path in the settings, at any depth and as it is written."""
        paths: list[str] = []
        self.model_dump(context=paths.append)
        return paths

    def to_dict(self, rewrite_path: Callable[[str], str] = str, **options: Any) -> dict[str, Any]:
        """Return the settings as values that TOML can hold, with `rewrite_path` applied to each path.

        The paths are rewritten before the dump, because pydantic would wrap an error that `rewrite_path` raises
        in it.
        """
        rewritten = {path: rewrite_path(path) for path in self.collect_paths()}
        return self.model_dump(mode="json", exclude_none=True, context=rewritten.__getitem__, **options)


class FileOptions(Settings):
    """The options that say how any file is read."""

    layer: str | None = Field(
        None,
        description="The layer to read from a GeoPackage or a KML file, or the sheet to read from a workbook.",
    )
    band: int = Field(1, ge=1, title="Band", description="The band to read from a raster.")
    crs: Crs | None = Field(
        None,
        title="True coordinate system",
        description="The file's true coordinate system, which is used in place of the one that it states.",
    )
    swap_xy: bool = Field(
        False, title="Swap x and y", description="Set this if the file has latitude where longitude belongs."
    )
    x: str | None = Field(
        None, title="X column", description="The column of a table that holds eastings or longitudes."
    )
    y: str | None = Field(
        None, title="Y column", description="The column of a table that holds northings or latitudes."
    )
    nodata: float | None = Field(
        None, title="Value for missing", description="The value that stands for missing data in a raster."
    )
    height_unit: Literal["m", "ft"] | None = Field(
        None,
        title="Heights in",
        description="The unit of a DEM's heights. By default it is the one that the file implies.",
    )


class FileSettings(FileOptions):
    """A file and its options. It is written as the path alone, or as a table if it has options."""

    path: FilePath = Field(description="The file's path, relative to the study file.")

    @model_validator(mode="before")
    @classmethod
    def _from_path(cls, written: Any) -> Any:
        return {"path": written} if isinstance(written, str) else written

    @model_serializer(mode="wrap")
    def _to_path(self, dump: SerializerFunctionWrapHandler) -> Any:
        table = dump(self)
        return table["path"] if len(table) == 1 else {"path": table["path"]} | table


class InventorySettings(FileSettings):
    """A file of landslides, with the options that date, filter and sample them."""

    date: str | None = Field(
        None, title="Date column", description="The column that holds each landslide's date or year."
    )
    where: dict[str, tuple[str | int | float, ...]] = Field(
        default_factory=dict,
        title="Filter by",
        description="Keep only the landslides that have one of the listed values in each named column.",
    )
    samples_per_landslide: int = Field(
        1,
        ge=1,
        le=100,
        title="Most samples per landslide",
        description="A large landslide is sampled at up to this many cells, which together weigh as much as one "
        "landslide.",
    )

    @model_validator(mode="before")
    @classmethod
    def _list_single_values(cls, written: Any) -> Any:
        if not (isinstance(written, dict) and isinstance(written.get("where"), dict)):
            return written
        where = {name: v if isinstance(v, list | tuple) else [v] for name, v in written["where"].items()}
        return written | {"where": where}


class FactorSettings(FileOptions):
    """One `[[factors]]` entry: a file, or a column of the table or the polygons, and how it becomes a factor."""

    name: Name = Field(
        title="Name", description="The name of the factor in tables and in the names of files."
    )
    path: FilePath | None = Field(
        None,
        description="The factor's file. Leave it out if the factor is a column of the sample table or of the "
        "polygon units.",
    )
    kind: FactorKind | None = Field(
        None,
        title="Use as",
        description="What the values are, or how the factor is made from the file. By default a column's kind is "
        "told from its content.",
    )
    column: str | None = Field(
        None, title="Column", description="The attribute or table column that holds the values."
    )
    encoding: Encoding | None = Field(
        None, title="Encoding", description="How the values are turned into a model's inputs."
    )
    method: Literal["idw", "kriging"] = Field(
        "idw", title="Method", description="How the readings of gauges are interpolated between them."
    )
    nir: FileSettings | None = Field(
        None,
        title="Near-infrared band",
        description="The near-infrared band of an NDVI factor. The factor's own file is the red band.",
    )

    @model_validator(mode="after")
    def _has_what_its_kind_needs(self) -> "FactorSettings":
        if self.kind in ("distance", "interpolated", "ndvi") and self.path is None:
            raise ValueError(f"the {self.kind} factor '{self.name}' needs a file, as `path`")
        if self.kind == "interpolated" and self.column is None:
            raise ValueError(
                f"the interpolated factor '{self.name}' needs the column that holds the readings"
            )
        if self.kind == "ndvi" and self.nir is None:
            raise ValueError(f"the NDVI factor '{self.name}' needs its near-infrared band (`nir`)")
        if self.nir and (self.nir.path, self.nir.band) == (self.path, self.band):
            raise ValueError(
                f"the factor '{self.name}' has one band as both red and near-infrared; choose a different "
                "band for each"
            )
        return self


def unused_factor_keys(kind: str | None) -> list[str]:
    """List the keys of a `[[factors]]` entry that mean nothing to a factor of this kind."""
    uses = {
        "column": kind not in ("distance", "ndvi"),
        "method": kind == "interpolated",
        "nir": kind == "ndvi",
    }
    return [key for key, used in uses.items() if not used]
