"""Where a file lies, and what would cure it when that is the wrong place."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from slopewise.geodata.crs import (
    WGS84,
    Bounds,
    could_be_degrees,
    crs_name,
    lonlat_bounds,
    parse_crs,
    utm_zone,
)
from slopewise.geodata.grid import Grid
from slopewise.geodata.source import Source
from slopewise.questions import AnswerOption, GeoreferenceError, Question, QuestionMap

PlacementFix = dict[str, str | bool]

# Faults, epicentres and rain gauges may lie this far outside a study.
NEAR_M = 200_000
_DEGREE_M = 111_200


@dataclass(frozen=True)
class Extent:
    """A file's bounds in its own CRS. It belongs to a study if it lies within `reach_m` of the grid."""

    name: str
    crs: str | None
    bounds: Bounds
    tolerance_m: float = 0
    swapped: bool | None = None  # whether swap_xy is set; None for a raster, which has no such setting
    study_path: str | None = None  # see `Source.written`

    @classmethod
    def from_grid(cls, grid: Grid) -> "Extent":
        return cls("the study's grid", grid.crs, grid.bounds)

    @classmethod
    def from_features(
        cls, source: Source, crs: str | None, bounds: Bounds, tolerance_m: float = NEAR_M
    ) -> "Extent":
        return cls(source.name, crs, bounds, tolerance_m, source.swap_xy, source.study_path)

    @property
    def lonlat(self) -> Bounds | None:
        return lonlat_bounds(self.bounds, self.crs) if self.crs else None

    def distance_m(self, other: "Extent") -> float:
        """Roughly how far apart the two lie: 0 if they overlap, infinite if they cannot be compared."""
        if self.crs is None and other.crs is None:
            return math.hypot(*_gaps(self.bounds, other.bounds))
        if not ((a := self.lonlat) and (b := other.lonlat)):
            return math.inf
        across, up = min(_gaps((a[0] + turn, a[1], a[2] + turn, a[3]), b) for turn in (-360, 0, 360))
        return _DEGREE_M * math.hypot(across * math.cos(math.radians(b[1])), up)

    def is_near(self, other: "Extent") -> bool:
        return self.distance_m(other) <= max(self.tolerance_m, other.tolerance_m)

    def crs_plausibility(self) -> int:
        """2 for a registered CRS used where it is meant to be, 1 for an unregistered one, else 0."""
        if not (self.crs and self.lonlat):
            return 0
        area = parse_crs(self.crs).area_of_use
        if area is None:
            return 0 if self.is_off_centre() else 1
        return 2 if self.distance_m(Extent("", WGS84, area.bounds)) <= NEAR_M else 0

    def is_off_centre(self) -> bool:
        """Whether it lies far from the centre that its projection names: the mark of a garbled CRS."""
        if not (self.crs and (box := self.lonlat)):
            return False
        crs = parse_crs(self.crs)
        projection = (crs.source_crs if crs.is_bound and crs.source_crs else crs).coordinate_operation
        return any(
            part.name == "Latitude of projection centre" and abs(float(part.value) - box[1]) > 20
            for part in (projection.params if projection else ())
        )

    def find_fix(self, anchor: "Extent", others: Sequence["Extent"] = ()) -> PlacementFix:
        """The settings that bring this file closest to `anchor`; empty if none brings it within reach."""
        witnesses = sorted([anchor, *others], key=Extent.crs_plausibility, reverse=True)
        cures = [cure for cure in self._trials(witnesses) if self.with_fix(cure).is_near(anchor)]
        return min(cures, key=lambda cure: self.with_fix(cure).distance_m(anchor), default={})

    def _trials(self, witnesses: Sequence["Extent"]) -> Iterator[PlacementFix]:
        known = [witness.crs for witness in witnesses if witness.crs]
        zones = [utm_zone(box) for witness in witnesses if witness is not self and (box := witness.lonlat)]
        for crs in dict.fromkeys([self.crs, *known, WGS84, *zones]):
            cure: PlacementFix = {"crs": crs} if crs and crs != self.crs else {}
            if cure:
                yield cure
            if self.swapped is not None:
                yield cure | {"swap_xy": not self.swapped}

    def with_fix(self, cure: PlacementFix) -> "Extent":
        """Where the file would lie with these settings."""
        west, south, east, north = self.bounds
        bounds = (south, west, north, east) if "swap_xy" in cure else self.bounds
        return replace(self, crs=str(cure["crs"]) if "crs" in cure else self.crs, bounds=bounds)

    def describe_location(self) -> str:
        if self.crs and (box := self.lonlat):
            return f"at latitude {(box[1] + box[3]) / 2:.2f}, longitude {(box[0] + box[2]) / 2:.2f}"
        return f"at x {self.bounds[0]:,.2f}, y {self.bounds[1]:,.2f}"

    def error(self, fault: str, cure: PlacementFix, anchor: "Extent | None" = None) -> GeoreferenceError:
        """Ask whether to apply the cure. With no cure, or no study file to hold the answer, say what to set."""
        if not (cure and self.study_path):
            return _without_choices(self.name, fault, self._advice(cure), cure)
        steps = [f"read it in {crs_name(str(cure['crs']))}"] if "crs" in cure else []
        steps += ["swap its x and y"] if "swap_xy" in cure else []
        change = " and ".join(steps)
        places = {self.name: self, "After the change": self.with_fix(cure)}
        places |= {anchor.name: anchor} if anchor else {}
        boxes = {name: box for name, extent in places.items() if (box := extent.lonlat)}
        question = Question(
            GeoreferenceError.KIND,
            f"{self.name} {fault}.",
            f"Should Slopewise {change}?",
            [AnswerOption(GeoreferenceError.ANSWER, change[0].upper() + change[1:], cure)],
            file=self.study_path,
            figure=QuestionMap("Where the files lie, by longitude and latitude", boxes=boxes),
        )
        return GeoreferenceError([question], self.name, cure)

    def _advice(self, cure: PlacementFix) -> str:
        settings = ", ".join(
            f"{key} = {str(value).lower() if isinstance(value, bool) else _toml_text(value)}"
            for key, value in (cure or {"crs": "EPSG:..."}).items()
        )
        lead = "Set" if cure else "If it is the right file, set its true CRS,"
        return (
            f'{lead} {settings} on it: in the study file, write {{ path = "{self.name}", {settings} }} in place '
            "of its name, or add the setting to its [[factors]] entry."
        )


def _without_choices(
    name: str, fault: str, advice: str, cure: PlacementFix | None = None
) -> GeoreferenceError:
    return GeoreferenceError([Question(GeoreferenceError.KIND, f"{name} {fault}.", advice, ())], name, cure)


def _toml_text(text: str) -> str:
    return f"'{text}'" if '"' in text else f'"{text}"'


def _gaps(a: Bounds, b: Bounds) -> tuple[float, float]:
    return max(a[0] - b[2], b[0] - a[2], 0), max(a[1] - b[3], b[1] - a[3], 0)


def placement_error(extent: Extent, anchor: Extent, others: Sequence[Extent] = ()) -> GeoreferenceError:
    """The error for a file that does not lie with `anchor`."""
    cure = extent.find_fix(anchor, others)
    if extent.crs is None and anchor.crs:
        return extent.error(f"states no CRS, while {anchor.name} is in {crs_name(anchor.crs)}", cure, anchor)
    if anchor.crs is None and extent.crs:
        return _without_choices(
            extent.name,
            f"is in {crs_name(extent.crs)}, but {anchor.name} has no CRS",
            f"Set the study's, as in crs = {_toml_text(extent.crs)} at the top of the study file.",
        )
    fault = (
        f"lies {extent.describe_location()}, and does not overlap {anchor.name}, {anchor.describe_location()}"
    )
    if "swap_xy" in cure:
        fault += ": its x and y (longitude and latitude) are swapped"
    elif cure:
        fault += f": its CRS ({crs_name(extent.crs)}) looks wrong"
    return extent.error(fault, cure, anchor)


def require_near_grid(extent: Extent, grid: Grid) -> None:
    if not extent.is_near(Extent.from_grid(grid)):
        raise placement_error(extent, Extent.from_grid(grid))


def no_overlap_error(name: str) -> GeoreferenceError:
    """The error for a file that lies near the grid, yet gives none of its cells a value."""
    return _without_choices(
        name, "has no data on the study's grid", "Check its CRS, and that it covers the study area."
    )


def validate_georeferencing(extent: Extent, cell: float = 0) -> None:
    """Refuse a file that cannot give a grid in metres; `cell` is a raster's cell size in its own units."""
    in_degrees = could_be_degrees(extent.bounds)
    if extent.crs is None:
        if in_degrees and cell < 0.1:
            raise extent.error("states no CRS, and its coordinates look like degrees", {"crs": WGS84})
    elif extent.lonlat is None:
        cure: PlacementFix = (
            {"swap_xy": not extent.swapped} if in_degrees and extent.swapped is not None else {}
        )
        raise extent.error(
            f"lies {extent.describe_location()}, which is no place on Earth in {crs_name(extent.crs)}", cure
        )
    elif in_degrees and 0 < cell < 0.005 and parse_crs(extent.crs).is_projected:
        fault = f"states {crs_name(extent.crs)}, but its coordinates look like degrees"
        raise extent.error(fault, {"crs": WGS84})
