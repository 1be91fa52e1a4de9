"""The input log: what was done to each input, and how much of the study area it covers."""

from dataclasses import dataclass

from slopewise.geodata.gap_filling import measure_coverage
from slopewise.geodata.layer import Layer
from slopewise.study.folder import Study
from slopewise.study.settings.files import FactorSettings
from slopewise.workflow.prepare.layers import AlignedLayers

GOOD_COVERAGE = 0.95


@dataclass(frozen=True)
class InputLogEntry:
    """The notes on one input, with its layer.

    `coverage` is the share of the DEM's cells, or of the grid if there is no DEM, on which `layer` has a value.
    """

    title: str
    file: str
    notes: tuple[str, ...]
    layer: Layer | None = None
    coverage: float | None = None
    has_values: bool = False  # the layer holds values, and is not just a mask


def build_input_log(study: Study, layers: AlignedLayers) -> list[InputLogEntry]:
    """Return an entry for the DEM, and for each inventory, searched area and factor file."""
    settings, entries = study.settings, []
    if settings.dem and layers.dem:
        name = study.source(settings.dem).name
        entries.append(
            InputLogEntry("Elevation model", name, layers.dem.notes, layers.dem, layers.dem.coverage, True)
        )
    for title, file, inventory in (
        ("Landslides", settings.inventory, layers.inventory),
        ("Test landslides", settings.test_inventory, layers.test),
        ("Non-landslides", settings.non_landslides or settings.inventory, layers.non_landslides),
    ):
        if file and inventory:
            entries.append(
                InputLogEntry(title, study.source(file).name, inventory.notes, inventory.footprint)
            )
    inferred_test = layers.test.searched_area if layers.test and layers.test.is_area_inferred else None
    for title, area in (("Searched ground", layers.searched_area), ("Test area", inferred_test)):
        if area and not settings.area:
            entries.append(
                InputLogEntry(title, "", area.notes, area, measure_coverage(area, layers.dem, study.cache))
            )
    test_area = layers.test and layers.test.searched_area
    areas = [
        ("Mapped area", settings.area, layers.searched_area),
        ("Test area", settings.test_area, test_area),
    ]
    factors = [(f.name, f, layers.factors[f.name]) for f in settings.factors if f.path]
    for title, cover, layer in [*areas, *factors]:
        if cover and layer:
            coverage = measure_coverage(layer, layers.valid_mask or layers.dem, study.cache)
            entries.append(
                InputLogEntry(
                    title,
                    study.source(cover).name,
                    layer.notes,
                    layer,
                    coverage,
                    isinstance(cover, FactorSettings),
                )
            )
    return entries


def format_input_log(entries: list[InputLogEntry]) -> tuple[str, ...]:
    """Return one line for each note, which begins with the name of its file."""
    return tuple(f"{one.file or one.title}: {note}" for one in entries for note in one.notes)


def coverage_warnings(study: Study, entries: list[InputLogEntry]) -> list[str]:
    """Warn of each factor in use that misses much of the study area, and say how that part is mapped."""
    used = {factor.name for factor in study.settings.factors if study.settings.screening_of(factor.name).use}
    return [
        f"{entry.file} ({entry.title}) covers only {entry.coverage:.0%} of the ground, and "
        f"{_describe_uncovered(study, entry)}. Extend the layer or switch the factor off."
        for entry in entries
        if entry.title in used and entry.coverage is not None and entry.coverage < GOOD_COVERAGE
    ]


def _describe_uncovered(study: Study, entry: InputLogEntry) -> str:
    """Say how the cells that a factor does not cover are mapped."""
    if entry.layer and entry.layer.scale == "circular":
        return "the rest is scored as flat"
    if study.settings.corrections.fill_gaps:
        return "the rest is scored as if it had the average value"
    return "the map is left blank elsewhere"
