"""Choosing the threshold: by the terrain alone, or for a wanted number of units.

The automatic scale follows Alvioli et al. 2016, "Automatic delineation of geomorphological slope units with
r.slopeunits v1.0 and their optimization for landslide susceptibility modeling". They weigh the units' shape against
a model's AUC. Here the share of the terrain's variation that the units keep stands in for the AUC, so that no
landslide has a say in the units on which it is later held out.
"""

import json
import math
from collections.abc import Collection
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np

from slopewise.errors import InputError
from slopewise.geodata.layer import Layer
from slopewise.progress import ProgressEvent, Reporter
from slopewise.storage.cache import Cache
from slopewise.terrain.derive import derive_terrain
from slopewise.units.delineation import SLIVER_SHARE, SlopeUnitDelineator
from slopewise.units.plains import aspect_vectors
from slopewise.units.run_length import RunLengthUnits
from slopewise.units.settings import SlopeUnitSettings
from slopewise.units.unit_map import UnitMap
from slopewise.units.zonal import moments_by_unit

# The useful range: from units of a hectare and 25 cells, up to 5 km2 or a fiftieth of the ground.
_FINEST_M2, _FINEST_CELLS = 10_000, 25
_COARSEST_M2, _FEWEST_UNITS = 5_000_000, 50
_CANDIDATES = 10
# The smallest automatic unit. On open slopes a low threshold gives ribbons a cell or two wide, which this merges
# into compact patches. The mean unit is about twice as large.
_SLIVER_M2, _SLIVER_CELLS = 2_000, 20
_MAX_SLIVERS = 500_000  # that the ground could hold, which keeps a region's units few enough for a GIS
# Steepness, position on the slope and wetness, which nearly every model of landslides relies on.
_PREDICTORS = "slope", "tpi", "twi"
_MIN_VARIANCE_KEPT = 1 / 3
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


def at_threshold(settings: SlopeUnitSettings, threshold_m2: float, dem: Layer) -> SlopeUnitSettings:
    """Return the settings with this threshold. Those of the automatic scale keep its smallest unit."""
    sliver_m2, smallest_m2 = settings.sliver_m2, _smallest_automatic_unit_m2(dem)
    if settings.is_automatic and sliver_m2 is None and smallest_m2 > SLIVER_SHARE * threshold_m2:
        sliver_m2 = smallest_m2
    return replace(settings, threshold_m2=threshold_m2, count=None, sliver_m2=sliver_m2)


def variance_kept(units: RunLengthUnits, layers: Collection[Layer]) -> float:
    """Return the share of a layer's variance among the cells that lies between units, as a mean over the layers.

    The rest is lost when each unit is given its mean. A constant layer has nothing to lose, and counts as 1.
    """
    numbers = units.rasterize(np.arange(units.count + 1, dtype=np.int32)).reshape(units.grid.shape)

    def share(layer: Layer) -> float:
        moments = moments_by_unit(
            ((numbers[rows].ravel(), values.ravel()) for rows, values in layer.strips()), units.count + 1
        )
        cells, mean, variance = moments[1:][moments[1:, 0] > 0].T
        if not (within := cells @ variance):
            return 1.0
        between = cells @ (mean - np.average(mean, weights=cells)) ** 2
        return float(between / (between + within))

    return float(np.mean([share(layer) for layer in layers]))


def automatic_threshold(delineator: SlopeUnitDelineator, dem: Layer, cache: Cache, report: Reporter) -> float:
    """Return the threshold with the best-shaped units, of those whose units keep enough of the terrain's variance.

    Shape is the sum of uniformity and contrast, each rescaled over all candidates to run from 0 to 1. If no candidate
    keeps enough, the finest is taken.
    """
    candidates, merits = _automatic_candidates(delineator, dem), []
    predictors, fine_enough = derive_terrain(dem, _PREDICTORS, cache).values(), 0
    for done, threshold_m2 in enumerate(candidates):
        report(ProgressEvent("Choosing the scale", done / len(candidates)))
        units = delineator.cut(threshold_m2, at_threshold(delineator.settings, threshold_m2, dem).sliver_m2)
        if fine_enough == done and variance_kept(units, predictors) >= _MIN_VARIANCE_KEPT:
            fine_enough += 1
        elif fine_enough <= 1:
            return candidates[0]
        quality = segmentation_quality(units)
        merits.append([-quality.variance, quality.contrast])
    rescaled = (merits - np.min(merits, axis=0)) / np.maximum(np.ptp(merits, axis=0), 1e-9)
    return candidates[int(rescaled[:fine_enough].sum(axis=1).argmax())]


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
    coarsest = _coarsest_threshold(delineator)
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


def _coarsest_threshold(delineator: SlopeUnitDelineator) -> float:
    """Return the upper end of the useful range."""
    coarsest = min(
        max(_COARSEST_M2, 16 * _FINEST_CELLS * delineator.cell_m2), delineator.ground_m2 / _FEWEST_UNITS
    )
    return min(max(coarsest, 4 * delineator.min_threshold_m2), delineator.max_threshold_m2)


def _automatic_candidates(delineator: SlopeUnitDelineator, dem: Layer) -> list[float]:
    """Return the thresholds that the automatic scale chooses from, which begin at half its smallest unit."""
    coarsest = _coarsest_threshold(delineator)
    finest = min(max(_smallest_automatic_unit_m2(dem) / 2, delineator.min_threshold_m2), coarsest)
    rounded = (float(f"{one:.2g}") for one in np.geomspace(finest, coarsest, _CANDIDATES))
    limits = delineator.min_threshold_m2, delineator.max_threshold_m2
    return sorted({float(np.clip(one, *limits)) for one in rounded})


def _smallest_automatic_unit_m2(dem: Layer) -> float:
    """Return the area under which the automatic scale merges a unit into a neighbour, as a round number."""
    cell_m2 = dem.grid.cell_m**2
    ground_m2 = dem.coverage * dem.grid.size * cell_m2
    usual_m2 = max(_SLIVER_M2, _SLIVER_CELLS * cell_m2, ground_m2 / _MAX_SLIVERS)
    return float(f"{min(usual_m2, ground_m2 / (2 * _FEWEST_UNITS)):.2g}")
