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
    """How well each node suits building and farming, from 0 to 1: gentle, low and out of the river."""
    mountains = land.terrain
    steepness = np.abs(mountains.mesh.gradients(mountains.height_m)).max(axis=1)
    above_m = mountains.height_m - land.smooth(mountains.height_m, 1500)
    liking = np.exp(-((land.smooth(steepness, 60) / 0.42) ** 2)) / (1 + np.exp(above_m / 150))
    return liking * (mountains.catchment_m2 < 4e6)


def simulate_villages(random: np.random.Generator, land: Landscape, comfort: Values) -> Nodes:
    """The best site of each square of about 2.5 km, give or take some luck."""
    row, column = np.divmod(land.terrain.mesh.nodes, land.coarse_grid.width)
    squares = max(2, round(land.coarse_grid.width * land.coarse_grid.cell_m / 2500))
    square = row * squares // land.coarse_grid.width * squares + column * squares // land.coarse_grid.width
    score = comfort * random.uniform(0.4, 1, len(comfort))
    best = np.zeros(squares**2)
    np.maximum.at(best, square, score)
    return land.terrain.mesh.nodes[score == best[square]]


def simulate_roads(land: Landscape, villages: Nodes) -> Shapes:
    """The easiest way from every village out of the county, shunning steep grades and river beds."""
    mountains, mesh = land.terrain, land.terrain.mesh
    effort = 1 + (mesh.gradients(mountains.height_m) / 0.12) ** 2
    effort += 4 * (mountains.catchment_m2 > 1e6)[mesh.links]
    return land.trace_lines(villages, mesh.least_cost_paths(mesh.length_m * effort, mountains.outlets)[1])


def simulate_buildings(
    random: np.random.Generator, land: Landscape, villages: Nodes, comfort: Values
) -> NDArray[np.float64]:
    """The x and y of houses, scattered around the villages, more of them where the ground is good."""
    tries = (random.lognormal(5.6, 0.6, len(villages))).astype(int)
    spread_m = random.choice([130, 450], (tries.sum(), 1), p=[0.55, 0.45])
    xy = land.coarse_grid.centres(villages.repeat(tries)) + spread_m * random.standard_normal(
        (tries.sum(), 2)
    )
    xy = xy[land.grid.cells_at(xy) >= 0]
    return xy[random.random(len(xy)) < 2 * comfort[land.coarse_grid.cells_at(xy)]]


def simulate_land_use(
    random: np.random.Generator, land: Landscape, comfort: Values, houses: Values
) -> NDArray[np.uint8]:
    """Indices into `NDVI_OF_LAND_USE` by cell. `houses` counts them by node."""
    height_m = land.terrain.height_m
    exposure = (height_m - height_m.mean()) / height_m.std() + 0.9 * land.noise_field(random, 700)
    farmed = land.smooth(comfort + houses, 120) + 0.07 * land.noise_field(random, 400)
    use = np.zeros(land.grid.shape, np.uint8)
    use[land.upsample(exposure) > 0.5] = 1
    use[land.upsample(farmed) > 0.24] = 2
    use[land.upsample(exposure) > 2.1] = 3
    use[land.upsample(land.smooth(houses, 60)) > 0.9] = 4
    return use


def simulate_districts(
    random: np.random.Generator, land: Landscape, villages: Nodes
) -> tuple[Shapes, NDArray[np.object_]]:
    """The outlines and invented names of the districts, each around one of the villages."""
    names = [start + end for end, start in product(_NAME_ENDS, _NAME_STARTS)]
    count = min(land.count(3, fewest=2), len(names))
    seats = land.coarse_grid.centres(random.choice(villages, count, replace=False))
    places = land.coarse_grid.centres(land.terrain.mesh.nodes)
    for axis in places.T:
        axis += 330 * land.noise_field(random, 2500, smoothness=2.8)
    nearest = KDTree(seats).query(places, workers=-1)[1].astype(np.uint8)
    pieces, owner = polygonize_classes(land.coarse_grid, nearest.reshape(land.coarse_grid.shape))
    present = np.unique(owner)
    outlines = np.array([shapely.union_all(pieces[owner == district]) for district in present])
    return outlines, random.permutation(np.array(names, object))[present]
