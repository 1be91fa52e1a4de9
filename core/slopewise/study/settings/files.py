"""How the study file names the user's files."""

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
    if crs_references_file(text):
        raise ValueError("a CRS cannot name a file; write a code such as EPSG:32643")
    try:
        CRS.from_user_input(text)
    except CRSError:
        raise ValueError(f"'{text}' is not a known CRS; write a code such as EPSG:32643") from None
    return text


def _plain_path(text: str) -> str:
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
    """A misspelt key is an error: ignoring it would quietly give another map than the one asked for."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, revalidate_instances="always")

    def to_dict(self, rewrite_path: Callable[[str], str] = str, **options: Any) -> dict[str, Any]:
        """As TOML can hold it. Paths are rewritten apart, since pydantic would bury a refusal raised in its dump."""
        paths: list[str] = []
        self.model_dump(context=paths.append)
        rewritten = {path: rewrite_path(path) for path in paths}
        return self.model_dump(mode="json", exclude_none=True, context=rewritten.__getitem__, **options)


class FileOptions(Settings):
    layer: str | None = Field(
        None, description="The layer of a GeoPackage or KML file, or a workbook's sheet."
    )
    band: int = Field(1, ge=1, title="Band", description="The band of a raster.")
    crs: Crs | None = Field(
        None,
        title="True coordinate system",
        description="The file's true CRS, in place of the one that it states.",
    )
    swap_xy: bool = Field(
        False, title="Swap x and y", description="The file has latitude where longitude belongs."
    )
    x: str | None = Field(None, title="X column", description="A table's column of eastings or longitudes.")
    y: str | None = Field(None, title="Y column", description="A table's column of northings or latitudes.")
    nodata: float | None = Field(
        None, title="Value for missing", description="A raster value that means missing."
    )
    height_unit: Literal["m", "ft"] | None = Field(
        None, title="Heights in", description="A DEM's unit. Default: as the file implies."
    )


class FileSettings(FileOptions):
    """Written as the path alone, or as a table when it has options."""

    path: FilePath = Field(description="Relative to the study file.")

    @model_validator(mode="before")
    @classmethod
    def _from_path(cls, written: Any) -> Any:
        return {"path": written} if isinstance(written, str) else written

    @model_serializer(mode="wrap")
    def _to_path(self, dump: SerializerFunctionWrapHandler) -> Any:
        table = dump(self)
        return table["path"] if len(table) == 1 else {"path": table["path"]} | table


class InventorySettings(FileSettings):
    date: str | None = Field(
        None, title="Date column", description="The column with each landslide's date or year."
    )
    where: dict[str, tuple[str | int | float, ...]] = Field(
        default_factory=dict,
        title="Filter by",
        description="Keep only landslides with one of these values in each named column.",
    )
    samples_per_landslide: int = Field(
        1,
        ge=1,
        le=100,
        title="Most samples per landslide",
        description="Up to this many cells of a large landslide, which together weigh as one.",
    )

    @model_validator(mode="before")
    @classmethod
    def _list_single_values(cls, written: Any) -> Any:
        if not (isinstance(written, dict) and isinstance(written.get("where"), dict)):
            return written
        where = {name: v if isinstance(v, list | tuple) else [v] for name, v in written["where"].items()}
        return written | {"where": where}


class FactorSettings(FileOptions):
    name: Name = Field(title="Name", description="How the factor is called in tables and file names.")
    path: FilePath | None = Field(
        None, description="Its file. Leave it out for a column of the table or the polygons."
    )
    kind: FactorKind | None = Field(
        None, title="Use as", description="What the values are. A column's is told from its content."
    )
    column: str | None = Field(
        None, title="Column", description="The attribute or table column that holds the values."
    )
    encoding: Encoding | None = Field(
        None, title="Encoding", description="How the values are shown to a model."
    )
    method: Literal["idw", "kriging"] = Field(
        "idw", title="Method", description="How gauges are interpolated."
    )
    nir: FileSettings | None = Field(
        None,
        title="Near-infrared band",
        description="For NDVI, the near-infrared band; `path` is the red one.",
    )

    @model_validator(mode="after")
    def _has_what_its_kind_needs(self) -> "FactorSettings":
        if self.kind in ("distance", "interpolated", "ndvi") and self.path is None:
            raise ValueError(f"the {self.kind} factor '{self.name}' needs a path")
        if self.kind == "interpolated" and self.column is None:
            raise ValueError(
                f"the interpolated factor '{self.name}' needs the column that holds the readings"
            )
        if self.kind == "ndvi" and self.nir is None:
            raise ValueError(f"the NDVI factor '{self.name}' needs its near-infrared band (nir)")
        if self.nir and (self.nir.path, self.nir.band) == (self.path, self.band):
            raise ValueError(
                f"the factor '{self.name}' has one band as both red and near-infrared; set each band"
            )
        return self


def unused_factor_keys(kind: str | None) -> list[str]:
    """The keys of a `[[factors]]` entry that mean nothing to a factor of this kind."""
    uses = {
        "column": kind not in ("distance", "ndvi"),
        "method": kind == "interpolated",
        "nir": kind == "ndvi",
    }
    return [key for key, used in uses.items() if not used]
