"""The top level of study.toml, and the validation of settings."""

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
    """The `[units]` table: the kind of mapping units, with the settings of slope units or the file of polygons."""

    kind: Literal["cells", "slope_units", "polygons"] = option(
        "cells", "The study is modelled on", "The pieces of ground that each get one score."
    )
    path: FileSettings | None = option(
        None, "Mapping units", "The file of your own mapping units. It is used if their kind is polygons."
    )

    @property
    def has_automatic_scale(self) -> bool:
        """Whether these are slope units whose size is chosen from the terrain."""
        return self.kind == "slope_units" and self.is_automatic

    def slope_unit_settings(self) -> SlopeUnitSettings:
        """Return only the settings that decide how slope units are cut."""
        return SlopeUnitSettings(
            **{field.name: getattr(self, field.name) for field in fields(SlopeUnitSettings)}
        )


class StudySettings(Settings):
    """The whole content of a study file. Keys that contradict each other are refused."""

    format: int = Field(
        FORMAT_VERSION, ge=1, le=FORMAT_VERSION, description="The version of this file's format."
    )
    name: Name = Field(
        "Untitled study", title="Study name", description="The study's name, which is shown on every page."
    )
    trigger: str | None = Field(
        None,
        title="What set the landslides off",
        description="What set the landslides off, such as an earthquake or a storm. It is printed with every map.",
    )
    credit: str | None = Field(
        None, title="Whose data this is", description="The people or organisations to credit for the data."
    )
    dem: FileSettings | None = Field(
        None,
        title="Elevation model",
        description="The digital elevation model (DEM). It can be left out if factor rasters are given.",
    )
    inventory: InventorySettings | None = Field(
        None,
        title="Landslides",
        description="The mapped landslides, as points, polygons, a table or a raster.",
    )
    area: FileSettings | None = Field(
        None, title="Mapped area", description="The area in which landslides were looked for."
    )
    non_landslides: FileSettings | None = Field(
        None,
        title="Non-landslides",
        description="Your own stable places, which are used to train the models.",
    )
    test_inventory: InventorySettings | None = Field(
        None,
        title="Test landslides",
        description="A second set of landslides, which is used only to score the models.",
    )
    test_area: FileSettings | None = Field(
        None,
        title="Area mapped for the test",
        description="The area in which the test landslides, or those of the later period, were looked for.",
    )
    table: FileSettings | None = Field(
        None,
        title="Sample table",
        description="A table of ready-made samples, which takes the place of the DEM and the inventory.",
    )
    label: str | None = Field(
        None,
        title="Label column",
        description="The column of the sample table that tells landslides from non-landslides, or counts "
        "landslides.",
    )
    x: str | None = Field(
        None, description="The column of the sample table that holds eastings or longitudes."
    )
    y: str | None = Field(
        None, description="The column of the sample table that holds northings or latitudes."
    )
    crs: Crs | None = Field(
        None,
        title="Coordinate system of files that state none",
        description="The coordinate system to assume for files that do not state their own.",
    )
    cell_size: float | None = Field(
        None,
        gt=0,
        title="Cell size (m)",
        description="The size of the grid's cells, in metres. By default it is that of the DEM.",
    )
    terrain: tuple[str, ...] | None = Field(
        None,
        title="Derived from the DEM",
        description="The factors to derive from the DEM. By default they are the standard set.",
    )
    seed: int = Field(
        0,
        ge=0,
        lt=2**32,
        title="Seed",
        description="The seed of all random choices. The same seed on the same device gives the same result.",
    )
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
    def _drop_lapsed_answers(cls, answers: tuple[Answer, ...], info: ValidationInfo) -> tuple[Answer, ...]:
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
        """Ignore `unsearched_beyond_m`, by which 0.1.0 masked unsearched ground. That ground is now inferred."""
        if isinstance(written, dict):
            return {key: value for key, value in written.items() if key != "unsearched_beyond_m"}
        return written

    @field_validator("units", mode="before")
    @classmethod
    def _require_unit_kind(cls, written: Any) -> Any:
        """Refuse a `[units]` table without a kind, whose other keys would be ignored in favour of cells."""
        if isinstance(written, dict) and written and "kind" not in written:
            kind = "polygons" if "path" in written else "slope_units"
            raise ValueError(f'[units] does not say which units to use; add kind = "{kind}"')
        return written

    @model_validator(mode="after")
    def _is_consistent(self) -> "StudySettings":
        """Refuse unknown terrain factors, repeated names, and files, columns or units that do not go together."""
        for name in self.terrain or ():
            if name not in TERRAIN_FACTORS:
                raise ValueError(
                    f"there is no terrain factor '{name}'; choose from {', '.join(TERRAIN_FACTORS)}"
                )
        _require_distinct("factors", [*self.terrain_factors, *(factor.name for factor in self.factors)])
        _require_distinct("[[models]] entries", [entry.run_name for entry in self.models])
        if self.table:
            layers = [f"`{key}`" for key in LAYER_KEYS if getattr(self, key)]
            layers += [f"the file of '{factor.name}'" for factor in self.factors if factor.path]
            if layers or self.units.kind != "cells":
                other = layers[0] if layers else "slope units or polygon units"
                raise ValueError(
                    f"a table of ready-made samples cannot be combined with {other}; keep one of the two"
                )
        elif key := next((key for key in ("label", "x", "y") if getattr(self, key)), None):
            raise ValueError(
                f"`{key}` names a column of a sample table, and the study has none. Remove it. Another "
                "file's coordinate columns are written as "
                '{ path = "points.csv", x = "east", y = "north" }'
            )
        if self.units.kind == "slope_units" and not self.dem:
            raise ValueError("slope units are cut from a DEM, and the study has none")
        if self.units.kind == "polygons" and not self.units.path:
            raise ValueError("polygon units need their file; set `path` under [units]")
        for factor in self.factors:
            if not (factor.path or self.table or self.units.kind == "polygons"):
                raise ValueError(
                    f"the factor '{factor.name}' needs a file as its `path`, since only sample tables and "
                    "polygon units have columns"
                )
            for key in unused_factor_keys(factor.kind) if factor.kind else ():
                if getattr(factor, key) != FactorSettings.model_fields[key].default:
                    raise ValueError(
                        f"the {factor.kind} factor '{factor.name}' makes no use of `{key}`; remove it"
                    )
        return self

    @model_validator(mode="after")
    def _can_be_validated(self) -> "StudySettings":
        """Refuse a validation scheme that lacks the dates or the file that it needs."""
        if self.scheme == "temporal" and not (self.inventory and self.inventory.date):
            raise ValueError(
                "temporal validation needs the inventory's date column; set `date` under [inventory]"
            )
        if self.scheme == "temporal" and not self.validation.date:
            raise ValueError(
                "temporal validation needs the date that divides earlier from later landslides; set "
                "`date` under [validation] to one such as 2005-10-08"
            )
        if self.scheme == "test_inventory" and not self.test_inventory:
            raise ValueError("validation on a test inventory needs that file; set `test_inventory`")
        return self

    @property
    def scheme(self) -> ValidationScheme:
        """The validation scheme in force: by default the test inventory if there is one, and otherwise spatial."""
        return self.validation.scheme or ("test_inventory" if self.test_inventory else "spatial")

    @property
    def has_data(self) -> bool:
        """Whether the study names landslides, in an inventory or a sample table."""
        return bool(self.table or self.inventory)

    @property
    def has_rasters_under_units(self) -> bool:
        """Whether the study is of slope units or polygons, with layers on whose cells a model can learn."""
        has_layers = bool(self.dem) or any(factor.path for factor in self.factors)
        return self.units.kind != "cells" and not self.table and has_layers

    @property
    def terrain_factors(self) -> tuple[str, ...]:
        """The names of the factors that are derived from the DEM.

        In the standard set, a layer of the user's own takes the place of the terrain factor of the same name.
        """
        if not self.dem:
            return ()
        if self.terrain is not None:
            return self.terrain
        own = {factor.name.casefold() for factor in self.factors}
        return tuple(name for name, factor in TERRAIN_FACTORS.items() if factor.standard and name not in own)

    def files_by_key(self) -> dict[str, FileSettings | FactorSettings]:
        """Return every file in use by its dotted key, starting with the DEM or the table, which sets the grid."""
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
        """Return the path of every file that the study names, whether or not the model uses it."""
        files = *self.files_by_key().values(), self.units.path, *self.exposure.files()
        return {file.path for file in files if file and file.path}

    def georeference_overrides(self, path: str) -> dict[str, Any]:
        """Return the `crs` and `swap_xy` that answers set on a file, in place of its own."""
        overrides = (one.georeference_overrides for one in self.answers if one.file == path)
        return {key: value for override in overrides for key, value in override.items()}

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
        """Return the `[[answers]]` entries that give any of these answers, by the factor that each is about."""
        paths = {factor.name: factor.path for factor in self.factors if factor.path}
        return {
            one.about: one
            for one in self.answers
            if one.answer in answers and one.about and one.file in (None, paths.get(one.about, one.file))
        }

    def corridor_widths(self, answer: str) -> dict[str, float]:
        """Return the width of the searched corridor along each distance factor that has this answer."""
        return {
            name: one.within for name, one in self.answers_by_factor(answer).items() if one.within is not None
        }

    def screening_of(self, name: str) -> ScreeningSettings:
        """Return a factor's `[screening]` table, with the encoding of its `[[factors]]` entry unless it names one.

        A factor that an answer leaves out is switched off.
        """
        settings = self.screening.get(name, ScreeningSettings())
        listed = next((factor.encoding for factor in self.factors if factor.name == name), None)
        use = settings.use and not (self.answers and name in self.excluded_factors)
        return replace(settings, encoding=settings.encoding or listed, use=use)

    def entries_for(self, models: Sequence[str | ModelEntry]) -> tuple[ModelEntry, ...]:
        """Resolve models to the entries to run. With none, return the study's own entries, or else the default ones.

        A text such as ``"mlp:bbo"`` stands for the `[[models]]` entries that match it, or else for that model's
        defaults.
        """
        entries: dict[str, ModelEntry] = {}
        for wanted in models:
            matches = [wanted] if isinstance(wanted, ModelEntry) else self._entries_matching(wanted)
            entries |= {entry.run_name.casefold(): entry for entry in matches}
        return tuple(entries.values()) or self.models or DEFAULT_ENTRIES

    def _entries_matching(self, text: str) -> list[ModelEntry]:
        """Find the entries that a text stands for: by their name, or else by their model or preset and optimizer."""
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
        """Return what the study file holds: the keys that differ from their defaults, each path rewritten."""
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
    """Refuse two names that are the same in any letter case, since they may become the names of files."""
    seen: set[str] = set()
    for name in names:
        if name.casefold() in seen:
            raise ValueError(f"two {what} are called '{name}'; give one another name")
        seen.add(name.casefold())
