"""The content of study.toml."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, fields, replace
from itertools import combinations
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, Field, ValidationError, ValidationInfo, field_validator, model_validator

from slopewise.errors import InputError
from slopewise.geodata.limits import MAX_COLUMNS
from slopewise.mapping.zones.settings import ZoneSettings
from slopewise.options import option
from slopewise.sampling.settings import SamplingSettings, ValidationScheme, ValidationSettings
from slopewise.screening.settings import ScreeningSettings
from slopewise.study.settings.answers import ALL_SEARCHED, FACTOR_EXCLUDING_ANSWERS, Answer
from slopewise.study.settings.corrections import Corrections
from slopewise.study.settings.exposure import ExposureSettings
from slopewise.study.settings.faults import describe_fault
from slopewise.study.settings.files import (
    Crs,
    FactorSettings,
    FileSettings,
    InventorySettings,
    Name,
    Settings,
    unused_factor_keys,
)
from slopewise.study.settings.models import DEFAULT_ENTRIES, ModelEntry
from slopewise.study.settings.presets import PRESETS
from slopewise.terrain.registry import TERRAIN_FACTORS
from slopewise.terrain.settings import TerrainSettings
from slopewise.units.settings import SlopeUnitSettings
from slopewise.versions import FORMAT_VERSION, require_supported_format

LAYER_KEYS = "dem", "inventory", "area", "non_landslides", "test_inventory", "test_area"

SettingsT = TypeVar("SettingsT", bound=BaseModel)


@dataclass(frozen=True)
class UnitSettings(SlopeUnitSettings):
    kind: Literal["cells", "slope_units", "polygons"] = option(
        "cells", "The study is modelled on", "The pieces of ground that each get one score."
    )
    path: FileSettings | None = option(None, "Mapping units", "Your own units, for the kind polygons.")

    def slope_unit_settings(self) -> SlopeUnitSettings:
        return SlopeUnitSettings(
            **{field.name: getattr(self, field.name) for field in fields(SlopeUnitSettings)}
        )


class StudySettings(Settings):
    format: int = Field(
        FORMAT_VERSION, ge=1, le=FORMAT_VERSION, description="The version of this file's format."
    )
    name: Name = Field("Untitled study", title="Study name", description="Shown on every page.")
    trigger: str | None = Field(
        None,
        title="What set the landslides off",
        description="What set the landslides off; printed with every map.",
    )
    credit: str | None = Field(None, title="Whose data this is", description="Whose data this is.")
    dem: FileSettings | None = Field(
        None, title="Elevation model", description="Elevations. Optional when factor rasters are given."
    )
    inventory: InventorySettings | None = Field(
        None, title="Landslides", description="Landslide points, polygons, table or raster."
    )
    area: FileSettings | None = Field(
        None, title="Mapped area", description="Where landslides were looked for."
    )
    non_landslides: FileSettings | None = Field(
        None, title="Non-landslides", description="Your own stable places, to train on."
    )
    test_inventory: InventorySettings | None = Field(
        None, title="Test landslides", description="Other landslides, used only to score."
    )
    test_area: FileSettings | None = Field(
        None, title="Area mapped for the test", description="Where test or later landslides were looked for."
    )
    table: FileSettings | None = Field(
        None, title="Sample table", description="Ready-made samples, in place of dem and inventory."
    )
    label: str | None = Field(
        None, title="Label column", description="The table's column that marks or counts landslides."
    )
    x: str | None = Field(None, description="The table's column of eastings or longitudes.")
    y: str | None = Field(None, description="The table's column of northings or latitudes.")
    crs: Crs | None = Field(
        None,
        title="Coordinate system of files that state none",
        description="The CRS of files that state none.",
    )
    cell_size: float | None = Field(
        None, gt=0, title="Cell size (m)", description="In metres. Default: the DEM's."
    )
    terrain: tuple[str, ...] | None = Field(
        None, title="Derived from the DEM", description="Factors from the DEM. Default: the standard set."
    )
    seed: int = Field(0, ge=0, lt=2**32, title="Seed", description="One seed on one device gives one result.")
    corrections: Corrections = Corrections()
    terrain_scales: TerrainSettings = TerrainSettings()
    units: UnitSettings = UnitSettings()
    sampling: SamplingSettings = SamplingSettings()
    validation: ValidationSettings = ValidationSettings()
    zones: ZoneSettings = ZoneSettings()
    exposure: ExposureSettings = ExposureSettings()
    screening: dict[str, ScreeningSettings] = Field(default_factory=dict)
    factors: tuple[FactorSettings, ...] = Field((), max_length=MAX_COLUMNS)
    models: tuple[ModelEntry, ...] = ()
    answers: tuple[Answer, ...] = Field((), max_length=MAX_COLUMNS)  # last, since its check reads the others

    @field_validator("answers")
    @classmethod
    def _still_hold(cls, answers: tuple[Answer, ...], info: ValidationInfo) -> tuple[Answer, ...]:
        """Drop the answers about files that the study no longer names, and refuse two to one question."""
        paths = cls.model_construct(**info.data).paths()
        answers = tuple(dict.fromkeys(one for one in answers if one.file is None or one.file in paths))
        for one, other in combinations(answers, 2):
            if one.contradicts(other):
                raise ValueError(
                    f"two [[answers]] entries answer the question about {one.about or one.file}, with "
                    f"'{one.answer}' and '{other.answer}'; keep one"
                )
        return answers

    @field_validator("zones", mode="before")
    @classmethod
    def _without_retired_key(cls, written: Any) -> Any:
        """Pass over the distance by which 0.1.0 marked unsearched ground, which is now inferred."""
        if isinstance(written, dict):
            return {key: value for key, value in written.items() if key != "unsearched_beyond_m"}
        return written

    @field_validator("units", mode="before")
    @classmethod
    def _names_its_kind(cls, written: Any) -> Any:
        if isinstance(written, dict) and written and "kind" not in written:
            kind = "polygons" if "path" in written else "slope_units"
            raise ValueError(f'[units] does not say which units to use; add kind = "{kind}"')
        return written

    @model_validator(mode="after")
    def _is_consistent(self) -> "StudySettings":
        for name in self.terrain or ():
            if name not in TERRAIN_FACTORS:
                raise ValueError(
                    f"there is no terrain factor '{name}'; choose from {', '.join(TERRAIN_FACTORS)}"
                )
        _require_distinct("factors", [*self.terrain_factors, *(factor.name for factor in self.factors)])
        _require_distinct("[[models]] entries", [entry.run_name for entry in self.models])
        if self.table:
            layers = [key for key in LAYER_KEYS if getattr(self, key)]
            layers += [f"the file of '{factor.name}'" for factor in self.factors if factor.path]
            if layers or self.units.kind != "cells":
                other = layers[0] if layers else "[units]"
                raise ValueError(f"a table of ready-made samples cannot be combined with {other}; keep one")
        elif key := next((key for key in ("label", "x", "y") if getattr(self, key)), None):
            raise ValueError(
                f"{key} names a column of table, and the study has none. Remove it; another file's coordinate "
                'columns are written as { path = "points.csv", x = "east", y = "north" }'
            )
        if self.units.kind == "slope_units" and not self.dem:
            raise ValueError("slope units are cut from a DEM, and the study has none")
        if self.units.kind == "polygons" and not self.units.path:
            raise ValueError("polygon units need their file, as path under [units]")
        for factor in self.factors:
            if not (factor.path or self.table or self.units.kind == "polygons"):
                raise ValueError(
                    f"the factor '{factor.name}' needs a path, as only tables and polygon units have columns"
                )
            for key in unused_factor_keys(factor.kind) if factor.kind else ():
                if getattr(factor, key) != FactorSettings.model_fields[key].default:
                    raise ValueError(
                        f"the {factor.kind} factor '{factor.name}' makes no use of {key}; remove it"
                    )
        return self

    @model_validator(mode="after")
    def _can_be_validated(self) -> "StudySettings":
        if self.scheme == "temporal" and not (self.inventory and self.inventory.date):
            raise ValueError("temporal validation needs the inventory's date column")
        if self.scheme == "temporal" and not self.validation.date:
            raise ValueError("temporal validation needs date under [validation], such as date = 2005-10-08")
        if self.scheme == "test_inventory" and not self.test_inventory:
            raise ValueError("validation on a test inventory needs that file, as test_inventory")
        return self

    @property
    def scheme(self) -> ValidationScheme:
        return self.validation.scheme or ("test_inventory" if self.test_inventory else "spatial")

    @property
    def has_data(self) -> bool:
        return bool(self.table or self.inventory)

    @property
    def terrain_factors(self) -> tuple[str, ...]:
        """A layer of the user's own takes the place of the standard factor of the same name."""
        if not self.dem:
            return ()
        if self.terrain is not None:
            return self.terrain
        own = {factor.name.casefold() for factor in self.factors}
        return tuple(name for name, factor in TERRAIN_FACTORS.items() if factor.standard and name not in own)

    def files_by_key(self) -> dict[str, FileSettings | FactorSettings]:
        """Every file in use by its dotted key, starting with the one that sets the grid: the DEM or the table."""
        factors = [factor for factor in self.factors if factor.path]
        files = {
            "dem": self.dem,
            "table": self.table,
            **{f"factors.{factor.name}": factor for factor in factors},
            **{f"factors.{factor.name}.nir": factor.nir for factor in factors},
            "units.path": self.units.path if self.units.kind == "polygons" else None,
            **{key: getattr(self, key) for key in LAYER_KEYS},
        }
        return {key: file for key, file in files.items() if file}

    def paths(self) -> set[str]:
        """The path of every file that the study names, whether or not the model uses it."""
        files = *self.files_by_key().values(), self.units.path, *self.exposure.files()
        return {file.path for file in files if file and file.path}

    def georeference_overrides(self, path: str) -> dict[str, Any]:
        """The options that answers set on a file, in place of its own."""
        placements = (one.georeference_overrides for one in self.answers if one.file == path)
        return {key: value for placement in placements for key, value in placement.items()}

    @property
    def is_all_searched(self) -> bool:
        """Whether an answer says that all of the ground was searched for the inventory."""
        files = None, self.inventory and self.inventory.path
        return any(one.answer == ALL_SEARCHED and one.file in files for one in self.answers)

    @property
    def excluded_factors(self) -> set[str]:
        """The names of the factors that an answer leaves out."""
        return set(self.answers_by_factor(*FACTOR_EXCLUDING_ANSWERS))

    def answers_by_factor(self, *answers: str) -> dict[str, Answer]:
        """The entries that give any of these answers, by the factor that each is about."""
        paths = {factor.name: factor.path for factor in self.factors if factor.path}
        return {
            one.about: one
            for one in self.answers
            if one.answer in answers and one.about and one.file in (None, paths.get(one.about, one.file))
        }

    def corridor_widths(self, answer: str) -> dict[str, float]:
        """The width of the searched corridor along each distance factor that has this answer."""
        return {
            name: one.within for name, one in self.answers_by_factor(answer).items() if one.within is not None
        }

    def screening_of(self, name: str) -> ScreeningSettings:
        """A factor's `[screening]` table, with the encoding of its `[[factors]]` entry unless it names one.

        A factor that an answer leaves out is switched off.
        """
        settings = self.screening.get(name, ScreeningSettings())
        listed = next((factor.encoding for factor in self.factors if factor.name == name), None)
        use = settings.use and not (self.answers and name in self.excluded_factors)
        return replace(settings, encoding=settings.encoding or listed, use=use)

    def entries_for(self, models: Sequence[str | ModelEntry]) -> tuple[ModelEntry, ...]:
        """The entries to run. ``"mlp:bbo"`` takes the settings of the `[[models]]` entries that match it."""
        entries: dict[str, ModelEntry] = {}
        for wanted in models:
            matches = [wanted] if isinstance(wanted, ModelEntry) else self._matching(wanted)
            entries |= {entry.run_name.casefold(): entry for entry in matches}
        return tuple(entries.values()) or self.models or DEFAULT_ENTRIES

    def _matching(self, text: str) -> list[ModelEntry]:
        if named := [entry for entry in self.models if entry.name == text]:
            return named
        model, _, optimizer = text.strip().lower().partition(":")
        key = "preset" if model in PRESETS else "model"
        plain = validate_settings(
            ModelEntry, {key: model, "optimizer": optimizer or None}, f"'{text}' cannot be run"
        )
        alike = [entry for entry in self.models if getattr(entry, key) == model]
        same = [entry for entry in alike if entry.effective_optimizer == plain.effective_optimizer]
        return same or (alike if not optimizer else []) or [plain]

    def to_toml_dict(self, rewrite_path: Callable[[str], str] = str) -> dict[str, Any]:
        """As the study file holds it: only what differs from the defaults. `rewrite` is applied to each path."""
        written = self.to_dict(rewrite_path, exclude_defaults=True)
        if "units" in written:
            written["units"] = {"kind": self.units.kind} | written["units"]
        return {"format": self.format} | written


def validate_settings(kind: type[SettingsT], written: dict[str, Any], origin: str) -> SettingsT:
    """Validate settings, and turn the first fault into an `InputError` whose message starts with `origin`."""
    if "format" in kind.model_fields:
        require_supported_format(written.get("format"), origin)
    try:
        return kind.model_validate(written)
    except ValidationError as error:
        raise InputError(f"{origin}: {describe_fault(kind, error.errors()[0])}") from None


def _require_distinct(what: str, names: Iterable[str]) -> None:
    seen: set[str] = set()
    for name in names:
        if name.casefold() in seen:
            raise ValueError(f"two {what} are called '{name}'; give one another name")
        seen.add(name.casefold())
