"""Where a file lies, and the settings that would correct it when that is the wrong place."""

import json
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
    """A file's bounds in its own CRS. It belongs to a study if it lies within `tolerance_m` of the grid."""

    name: str
    crs: str | None
    bounds: Bounds
    tolerance_m: float = 0
    swapped: bool | None = None  # whether swap_xy is set; None for a raster, which has no such setting
    study_path: str | None = None  # see `Source.study_path`

    @classmethod
    def from_grid(cls, grid: Grid) -> "Extent":
        return cls("the study's grid", grid.crs, grid.bounds)

    @classmethod
    def from_features(
        cls, source: Source, crs: str | None, bounds: Bounds, tolerance_m: float = NEAR_M
    ) -> "Extent":
        """Return the extent of a vector file or a table of points, which may lie some way outside the grid."""
        return cls(source.name, crs, bounds, tolerance_m, source.swap_xy, source.study_path)

    @property
    def lonlat(self) -> Bounds | None:
        """The bounds in longitude and latitude, or None if the file has no CRS or no place on Earth."""
        return lonlat_bounds(self.bounds, self.crs) if self.crs else None

    def distance_m(self, other: "Extent") -> float:
        """Return roughly how far apart the two lie: 0 if they overlap, infinite if they cannot be compared."""
        if self.crs is None and other.crs is None:
            return math.hypot(*_separation(self.bounds, other.bounds))
        if not ((a := self.lonlat) and (b := other.lonlat)):
            return math.inf
        across, up = min(_separation((a[0] + shift, a[1], a[2] + shift, a[3]), b) for shift in (-360, 0, 360))
        return _DEGREE_M * math.hypot(across * math.cos(math.radians(b[1])), up)

    def is_near(self, other: "Extent") -> bool:
        """Return whether the two lie within the larger of their tolerances of each other."""
        return self.distance_m(other) <= max(self.tolerance_m, other.tolerance_m)

    def crs_plausibility(self) -> int:
        """Rate the CRS: 2 if it is registered and used in its own region, 1 if it is unregistered but sound, else
        0.
        """
        if not (self.crs and self.lonlat):
            return 0
        area = parse_crs(self.crs).area_of_use
        if area is None:
            return 0 if self.is_off_centre() else 1
        return 2 if self.distance_m(Extent("", WGS84, area.bounds)) <= NEAR_M else 0

    def is_off_centre(self) -> bool:
        """Return whether the file lies far from the centre that its projection names, a sign of a garbled CRS."""
        if not (self.crs and (box := self.lonlat)):
            return False
        crs = parse_crs(self.crs)
        projection = (crs.source_crs if crs.is_bound and crs.source_crs else crs).coordinate_operation
        return any(
            part.name == "Latitude of projection centre" and abs(float(part.value) - box[1]) > 20
            for part in (projection.params if projection else ())
        )

    def find_fix(self, anchor: "Extent", others: Sequence["Extent"] = ()) -> PlacementFix:
        """Return the settings that bring this file closest to `anchor`, or none if no settings bring it near."""
        references = sorted([anchor, *others], key=Extent.crs_plausibility, reverse=True)
        fixes = [fix for fix in self._candidate_fixes(references) if self.with_fix(fix).is_near(anchor)]
        return min(fixes, key=lambda fix: self.with_fix(fix).distance_m(anchor), default={})

    def _candidate_fixes(self, references: Sequence["Extent"]) -> Iterator[PlacementFix]:
        """Yield the settings to try: the other files' CRSs, WGS 84 and the local UTM zones, also with x and y
        swapped.
        """
        known = [reference.crs for reference in references if reference.crs]
        zones = [
            utm_zone(box) for reference in references if reference is not self and (box := reference.lonlat)
        ]
        for crs in dict.fromkeys([self.crs, *known, WGS84, *zones]):
            fix: PlacementFix = {"crs": crs} if crs and crs != self.crs else {}
            if fix:
                yield fix
            if self.swapped is not None:
                yield fix | {"swap_xy": not self.swapped}

    def with_fix(self, fix: PlacementFix) -> "Extent":
        """Return where the file would lie with these settings."""
        west, south, east, north = self.bounds
        bounds = (south, west, north, east) if "swap_xy" in fix else self.bounds
        return replace(self, crs=str(fix["crs"]) if "crs" in fix else self.crs, bounds=bounds)

    def describe_location(self) -> str:
        """Return a phrase for messages, such as "at latitude 34.55, longitude 73.35"."""
        if self.crs and (box := self.lonlat):
            return f"at latitude {(box[1] + box[3]) / 2:.2f}, longitude {(box[0] + box[2]) / 2:.2f}"
        return f"at x {self.bounds[0]:,.2f}, y {self.bounds[1]:,.2f}"

    def error(self, fault: str, fix: PlacementFix, anchor: "Extent | None" = None) -> GeoreferenceError:
        """Return an error that asks whether to apply `fix`. `fault` completes a sentence that starts with the name.

        With no fix, or no study file to hold the answer, the error only says what to set.
        """
        if not (fix and self.study_path):
            return _error_without_choices(self.name, fault, self._advice(fix), fix)
        steps = [f"read it in {crs_name(str(fix['crs']))}"] if "crs" in fix else []
        steps += ["swap its x and y"] if "swap_xy" in fix else []
        change = " and ".join(steps)
        places = {self.name: self, "After the change": self.with_fix(fix)}
        places |= {anchor.name: anchor} if anchor else {}
        boxes = {name: box for name, extent in places.items() if (box := extent.lonlat)}
        question = Question(
            GeoreferenceError.KIND,
            f"{self.name} {fault}.",
            f"Should Slopewise {change}?",
            [AnswerOption(GeoreferenceError.ANSWER, change[0].upper() + change[1:], fix)],
            file=self.study_path,
            figure=QuestionMap("Where the files lie, by longitude and latitude", boxes=boxes),
        )
        return GeoreferenceError([question], self.name, fix)

    def _advice(self, fix: PlacementFix) -> str:
        """Tell the user what to set on this file. Pages leave out the last sentence, which is about the study file."""
        values = {
            key: json.dumps(value) for key, value in (fix or {"crs": "EPSG:..."}).items()
        }  # also valid TOML
        if fix:
            changes = " and ".join(f"`{key}` to {value}" for key, value in values.items())
            advice = f"For this file, set {changes}."
        else:
            advice = "Check that it is the right file. If it is, set its `crs`."
        settings = ", ".join(f"{key} = {value}" for key, value in values.items())
        return (
            f'{advice} In the study file, write {{ path = "{self.name}", {settings} }} in place of its name, '
            "or add the setting to its [[factors]] entry."
        )


def _error_without_choices(
    name: str, fault: str, advice: str, fix: PlacementFix | None = None
) -> GeoreferenceError:
    return GeoreferenceError([Question(GeoreferenceError.KIND, f"{name} {fault}.", advice, ())], name, fix)


def _separation(a: Bounds, b: Bounds) -> tuple[float, float]:
    """Return the distance between two boxes along x and along y, which is 0 where they overlap."""
    return max(a[0] - b[2], b[0] - a[2], 0), max(a[1] - b[3], b[1] - a[3], 0)


def placement_error(extent: Extent, anchor: Extent, others: Sequence[Extent] = ()) -> GeoreferenceError:
    """Return the error for a file that does not lie near `anchor`, with a fix if one can be found."""
    fix = extent.find_fix(anchor, others)
    if extent.crs is None and anchor.crs:
        return extent.error(f"states no CRS, while {anchor.name} is in {crs_name(anchor.crs)}", fix, anchor)
    if anchor.crs is None and extent.crs:
        return _error_without_choices(
            extent.name,
            f"is in {crs_name(extent.crs)}, but {anchor.name} has no CRS",
            f"If both are in the same CRS, set the study's `crs` to {extent.crs}.",
        )
    fault = (
        f"lies {extent.describe_location()}, and does not overlap {anchor.name}, {anchor.describe_location()}"
    )
    if "swap_xy" in fix:
        fault += ": its x and y (longitude and latitude) are swapped"
    elif fix:
        fault += f": its CRS ({crs_name(extent.crs)}) looks wrong"
    return extent.error(fault, fix, anchor)


def require_near_grid(extent: Extent, grid: Grid) -> None:
    """Raise a GeoreferenceError if the file lies too far from the study's grid."""
    if not extent.is_near(Extent.from_grid(grid)):
        raise placement_error(extent, Extent.from_grid(grid))


def no_overlap_error(name: str) -> GeoreferenceError:
    """Return the error for a file that lies near the grid, yet gives none of its cells a value."""
    return _error_without_choices(
        name, "has no data on the study's grid", "Check its CRS, and that it covers the study area."
    )


def validate_georeferencing(extent: Extent, cell_size: float = 0) -> None:
    """Refuse a file that cannot give a grid in metres. `cell_size` is a raster's, in its own units."""
    in_degrees = could_be_degrees(extent.bounds)
    if extent.crs is None:
        if in_degrees and cell_size < 0.1:
            raise extent.error("states no CRS, and its coordinates look like degrees", {"crs": WGS84})
    elif extent.lonlat is None:
        fix: PlacementFix = (
            {"swap_xy": not extent.swapped} if in_degrees and extent.swapped is not None else {}
        )
        raise extent.error(
            f"lies {extent.describe_location()}, which is no place on Earth in {crs_name(extent.crs)}", fix
        )
    elif in_degrees and 0 < cell_size < 0.005 and parse_crs(extent.crs).is_projected:
        fault = f"states {crs_name(extent.crs)}, but its coordinates look like degrees"
        raise extent.error(fault, {"crs": WGS84})
