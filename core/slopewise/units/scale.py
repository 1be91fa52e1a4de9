"""Choosing the threshold: by the terrain alone, or for a wanted number of units.

The automatic scale follows Alvioli et al. 2016, "Automatic delineation of geomorphological slope units with
r.slopeunits v1.0 and their optimization for landslide susceptibility modeling".
"""

import json
import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from slopewise.errors import InputError
from slopewise.geodata.layer import Layer
from slopewise.progress import ProgressEvent, Reporter
from slopewise.storage.cache import Cache
from slopewise.units.delineation import SlopeUnitDelineator
from slopewise.units.plains import aspect_vectors
from slopewise.units.run_length import RunLengthUnits
from slopewise.units.settings import SlopeUnitSettings
from slopewise.units.unit_map import UnitMap

# The useful range: from units of a hectare and 25 cells, up to 5 km2 or a fiftieth of the ground.
_FINEST_M2, _FINEST_CELLS = 10_000, 25
_COARSEST_M2, _FEWEST_UNITS = 5_000_000, 50
_CANDIDATES = 10
_COUNT_TOLERANCE = 0.01
_COUNT_TRIES = 12


@dataclass(frozen=True)
class ScaleQuality:
    """How good a set of slope units is. Good units are uniform inside and unlike their neighbours.

    `variance` is the circular variance of aspect within units, weighted by area: 0 at best, 1 at worst.
    `contrast` is 1 minus Moran's I of the units' mean aspects: 0 where neighbours face alike, 1 where they
    are unrelated, about 2 where they face each other.
    """

    variance: float
    contrast: float


def scale_quality(dem: Layer, unit_map: UnitMap, cache: Cache) -> ScaleQuality:
    """Return the `segmentation_quality` of a stored unit map, from the cache if it is there."""

    def measure(path: Path) -> None:
        units = RunLengthUnits.from_labels(dem.grid, aspect_vectors(dem, cache), unit_map.numbers().ravel())
        path.write_text(json.dumps(asdict(segmentation_quality(units))))

    path = cache.file("scale quality", dem.path.name, unit_map.labels.path.name, make=measure, suffix=".json")
    return ScaleQuality(**json.loads(path.read_text()))


def segmentation_quality(units: RunLengthUnits) -> ScaleQuality:
    """Measure the variance of aspect within the units, and its contrast between neighbours."""
    totals = units.totals
    variance = (
        totals.circular_variance[1:] @ totals.sloping_cells[1:] / max(totals.sloping_cells[1:].sum(), 1)
    )
    has_aspect = np.abs(totals.aspect) > 0
    has_aspect[0] = False
    one, other = units.neighbours()
    paired = has_aspect[one] & has_aspect[other]
    if not paired.any():
        return ScaleQuality(float(variance), 0.0)
    direction = np.sign(totals.aspect)
    deviation = direction - direction[has_aspect].mean()
    spread = np.mean(np.abs(deviation[has_aspect]) ** 2)
    covariance = np.mean((deviation[one[paired]] * deviation[other[paired]].conj()).real)
    return ScaleQuality(float(variance), float(1 - covariance / spread) if spread > 1e-12 else 0.0)


def suggested_thresholds(dem: Layer, cache: Cache, n: int = 6) -> list[float]:
    """Return `n` round thresholds in m², in a geometric series over the useful range, or fewer on a tiny DEM."""
    return _candidate_thresholds(SlopeUnitDelineator(dem, SlopeUnitSettings(), cache), n)


def automatic_threshold(delineator: SlopeUnitDelineator, report: Reporter) -> float:
    """Return the threshold with the largest sum of uniformity and contrast, each rescaled to run from 0 to 1."""
    candidates = _candidate_thresholds(delineator, _CANDIDATES)
    merits = np.empty((len(candidates), 2))

    def measure_candidate(index: int) -> None:
        quality = segmentation_quality(delineator.cut(candidates[index]))
        merits[index] = -quality.variance, quality.contrast

    # Fine cuts take most of the memory, so each is made beside a coarse one.
    with ThreadPoolExecutor(2) as pool:
        for fine in range((len(candidates) + 1) // 2):
            report(ProgressEvent("Choosing the scale", 2 * fine / len(candidates)))
            list(pool.map(measure_candidate, {fine, len(candidates) - 1 - fine}))
    rescaled = (merits - merits.min(axis=0)) / np.maximum(np.ptp(merits, axis=0), 1e-9)
    return candidates[int(rescaled.sum(axis=1).argmax())]


def threshold_for_count(delineator: SlopeUnitDelineator, wanted: int, report: Reporter) -> float:
    """Search for the threshold whose number of units is nearest `wanted`.

    The two are about inversely proportional.
    """
    low, high = delineator.min_threshold_m2, delineator.max_threshold_m2
    counts: dict[int, int] = {}
    guess = float(delineator.ground_m2 / wanted)
    for done in range(_COUNT_TRIES):
        report(ProgressEvent("Choosing the scale", done / _COUNT_TRIES))
        threshold_m2 = min(max(round(guess), low), high)
        count = counts[threshold_m2] = delineator.cut(threshold_m2).count
        if abs(count - wanted) <= _COUNT_TOLERANCE * wanted:
            break
        low, high = (threshold_m2, high) if count > wanted else (low, threshold_m2)
        if low == high:
            extreme = "fewest" if count > wanted else "most"
            raise InputError(
                f"This DEM cannot be cut into {wanted:,} slope units with these settings: the {extreme} it "
                f"gives is {count:,}. Ask for another number of units, or let the scale be chosen automatically."
            )
        if low in counts and high in counts:
            if high - low <= delineator.cell_m2:
                break
            between = math.log(counts[low] / wanted) / math.log(counts[low] / counts[high])
            guess = low * (high / low) ** min(max(between, 0.1), 0.9)
        else:  # overshoot more each time, so as to get the wanted count between two cuts
            guess = threshold_m2 * (count / wanted) ** (1 + done)
    return float(min(counts, key=lambda threshold_m2: abs(counts[threshold_m2] - wanted)))


def _candidate_thresholds(delineator: SlopeUnitDelineator, n: int) -> list[float]:
    """Return up to `n` thresholds in a geometric series, rounded to as few digits as keep them distinct."""
    coarsest = min(
        max(_COARSEST_M2, 16 * _FINEST_CELLS * delineator.cell_m2), delineator.ground_m2 / _FEWEST_UNITS
    )
    coarsest = min(max(coarsest, 4 * delineator.min_threshold_m2), delineator.max_threshold_m2)
    finest = max(
        min(max(_FINEST_M2, _FINEST_CELLS * delineator.cell_m2), coarsest / 16), delineator.min_threshold_m2
    )
    exact = np.geomspace(finest, coarsest, n)
    for digits in (1, 2):
        rounded = {float(f"{threshold_m2:.{digits}g}") for threshold_m2 in exact}
        usable = sorted(t for t in rounded if delineator.min_threshold_m2 <= t <= delineator.max_threshold_m2)
        if len(usable) == n:
            break
    return usable or [float(delineator.min_threshold_m2)]
