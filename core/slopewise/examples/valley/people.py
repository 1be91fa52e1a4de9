"""Villages, roads, land use and districts."""

from itertools import product

import numpy as np
import shapely
from numpy.typing import NDArray
from scipy.spatial import KDTree

from slopewise.arrays import Shapes, Values
from slopewise.examples.valley.files import polygonize_classes
from slopewise.examples.valley.land import Landscape
from slopewise.examples.valley.mesh import Nodes

NDVI_OF_LAND_USE = {
    "Forest": 0.74,
    "Grassland": 0.52,
    "Farmland": 0.46,
    "Bare ground": 0.18,
    "Settlement": 0.27,
}

_NAME_STARTS = ("Arn", "Bel", "Cor", "Dov", "Esk", "Fal", "Gal", "Hol", "Isk", "Jor", "Kel", "Lum")
_NAME_ENDS = ("avar", "edra", "imun", "ovik", "uneth")


def settlement_suitability(land: Landscape) -> Values:
    """Rate each node for building and farming, from 0 to 1. The best are gentle, low and out of the river."""
    terrain = land.terrain
    steepness = np.abs(terrain.mesh.gradients(terrain.height_m)).max(axis=1)
    above_m = terrain.height_m - land.smooth(terrain.height_m, 1500)
    suitability = np.exp(-((land.smooth(steepness, 60) / 0.42) ** 2)) / (1 + np.exp(above_m / 150))
    return suitability * (terrain.catchment_m2 < 4e6)


def simulate_villages(rng: np.random.Generator, land: Landscape, suitability: Values) -> Nodes:
    """Choose the best site, with some randomness, in each square of about 2.5 km."""
    row, column = np.divmod(land.terrain.mesh.nodes, land.coarse_grid.width)
    squares = max(2, round(land.coarse_grid.width * land.coarse_grid.cell_m / 2500))
    square = row * squares // land.coarse_grid.width * squares + column * squares // land.coarse_grid.width
    score = suitability * rng.uniform(0.4, 1, len(suitability))
    best = np.zeros(squares**2)
    np.maximum.at(best, square, score)
    return land.terrain.mesh.nodes[score == best[square]]


def simulate_roads(land: Landscape, villages: Nodes) -> Shapes:
    """Trace the least-cost road from every village out of the county, avoiding steep grades and river beds."""
    terrain, mesh = land.terrain, land.terrain.mesh
    cost = 1 + (mesh.gradients(terrain.height_m) / 0.12) ** 2
    cost += 4 * (terrain.catchment_m2 > 1e6)[mesh.links]
    return land.trace_lines(villages, mesh.least_cost_paths(mesh.length_m * cost, terrain.outlets)[1])


def simulate_buildings(
    rng: np.random.Generator, land: Landscape, villages: Nodes, suitability: Values
) -> NDArray[np.float64]:
    """Draw the x and y of houses, scattered around the villages and denser where the ground is suitable."""
    tries = (rng.lognormal(5.6, 0.6, len(villages))).astype(int)
    spread_m = rng.choice([130, 450], (tries.sum(), 1), p=[0.55, 0.45])
    xy = land.coarse_grid.centres(villages.repeat(tries)) + spread_m * rng.standard_normal((tries.sum(), 2))
    xy = xy[land.grid.cells_at(xy) >= 0]
    return xy[rng.random(len(xy)) < 2 * suitability[land.coarse_grid.cells_at(xy)]]


def simulate_land_use(
    rng: np.random.Generator, land: Landscape, suitability: Values, houses: Values
) -> NDArray[np.uint8]:
    """Draw the land use, as indices into `NDVI_OF_LAND_USE` by cell. `houses` counts the houses by node."""
    height_m = land.terrain.height_m
    exposure = (height_m - height_m.mean()) / height_m.std() + 0.9 * land.noise_field(rng, 700)
    farmed = land.smooth(suitability + houses, 120) + 0.07 * land.noise_field(rng, 400)
    use = np.zeros(land.grid.shape, np.uint8)
    use[land.upsample(exposure) > 0.5] = 1
    use[land.upsample(farmed) > 0.24] = 2
    use[land.upsample(exposure) > 2.1] = 3
    use[land.upsample(land.smooth(houses, 60)) > 0.9] = 4
    return use


def simulate_districts(
    rng: np.random.Generator, land: Landscape, villages: Nodes
) -> tuple[Shapes, NDArray[np.object_]]:
    """Draw the outlines and invented names of the districts, each around one of the villages."""
    names = [start + end for end, start in product(_NAME_ENDS, _NAME_STARTS)]
    count = min(land.count(3, fewest=2), len(names))
    seats = land.coarse_grid.centres(rng.choice(villages, count, replace=False))
    places = land.coarse_grid.centres(land.terrain.mesh.nodes)
    for axis in places.T:
        axis += 330 * land.noise_field(rng, 2500, smoothness=2.8)
    nearest = KDTree(seats).query(places, workers=-1)[1].astype(np.uint8)
    pieces, owner = polygonize_classes(land.coarse_grid, nearest.reshape(land.coarse_grid.shape))
    present = np.unique(owner)
    outlines = np.array([shapely.union_all(pieces[owner == district]) for district in present])
    return outlines, rng.permutation(np.array(names, object))[present]
