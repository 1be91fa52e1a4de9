"""The account of what was done to each input, and of how much of the ground it covers."""

from dataclasses import dataclass

from slopewise.geodata.gap_filling import measure_coverage
from slopewise.geodata.layer import Layer
from slopewise.study.folder import Study
from slopewise.study.settings.files import FactorSettings
from slopewise.workflow.prepare.layers import AlignedLayers

GOOD_COVERAGE = 0.95


@dataclass(frozen=True)
class InputLogEntry:
    """`coverage` is the share of the DEM's ground, or of the grid if there is no DEM, that `layer` has values on."""

    title: str
    file: str
    notes: tuple[str, ...]
    layer: Layer | None = None
    coverage: float | None = None
    has_values: bool = False  # the layer is more than a mask


def build_input_log(study: Study, layers: AlignedLayers) -> list[InputLogEntry]:
    settings, accounts = study.settings, []
    if settings.dem and layers.dem:
        name = study.source(settings.dem).name
        accounts.append(
            InputLogEntry("Elevation model", name, layers.dem.notes, layers.dem, layers.dem.coverage, True)
        )
    for title, file, points in (
        ("Landslides", settings.inventory, layers.inventory),
        ("Test landslides", settings.test_inventory, layers.test and layers.test.inventory),
        ("Non-landslides", settings.non_landslides or settings.inventory, layers.non_landslides),
    ):
        if file and points:
            accounts.append(InputLogEntry(title, study.source(file).name, points.notes, points.footprint))
    inferred_test = layers.test.searched_area if layers.test and layers.test.is_area_inferred else None
    for title, area in (("Searched ground", layers.searched_area), ("Area of the test", inferred_test)):
        if area and not settings.area:
            accounts.append(
                InputLogEntry(title, "", area.notes, area, measure_coverage(area, layers.dem, study.cache))
            )
    test_area = layers.test and layers.test.searched_area
    areas = [
        ("Mapped area", settings.area, layers.searched_area),
        ("Area of the test", settings.test_area, test_area),
    ]
    covers = [(f.name, f, layers.factors[f.name]) for f in settings.factors if f.path]
    for title, cover, layer in [*areas, *covers]:
        if cover and layer:
            coverage = measure_coverage(layer, layers.valid_mask or layers.dem, study.cache)
            accounts.append(
                InputLogEntry(
                    title,
                    study.source(cover).name,
                    layer.notes,
                    layer,
                    coverage,
                    isinstance(cover, FactorSettings),
                )
            )
    return accounts


def format_input_log(accounts: list[InputLogEntry]) -> tuple[str, ...]:
    return tuple(f"{one.file or one.title}: {note}" for one in accounts for note in one.notes)


def coverage_warnings(study: Study, accounts: list[InputLogEntry]) -> list[str]:
    """Name each layer in use that misses much of the ground, and say what becomes of that ground."""
    used = {factor.name for factor in study.settings.factors if study.settings.screening_of(factor.name).use}
    return [
        f"{account.file} ({account.title}) covers only {account.coverage:.0%} of the ground, and "
        f"{_outside(study, account)}. Extend the layer or switch the factor off."
        for account in accounts
        if account.title in used and account.coverage is not None and account.coverage < GOOD_COVERAGE
    ]


def _outside(study: Study, account: InputLogEntry) -> str:
    if account.layer and account.layer.scale == "circular":
        return "the rest is scored as flat"
    if study.settings.corrections.fill_gaps:
        return "the rest is scored as if it had the average value"
    return "the map is left blank elsewhere"
