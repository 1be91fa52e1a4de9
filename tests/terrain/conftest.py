import numpy as np
import pytest

from slopewise.geodata.grid import Grid
from slopewise.geodata.layer import write_layer
from slopewise.storage.cache import Cache
from slopewise.storage.digests import digest
from slopewise.terrain.derive import derive_terrain
from slopewise.terrain.settings import TerrainSettings


@pytest.fixture(scope="session")
def layer_of(tmp_path_factory):
    """Makes a layer from an array, named by its content as a cached one is."""
    folder = tmp_path_factory.mktemp("layers")

    def make(values, cell_m=10.0):
        values = np.asarray(values, np.float32)
        grid = Grid("EPSG:32643", 300_000, 3_800_000, cell_m, values.shape[1], values.shape[0])
        path = folder / f"{digest(values.tobytes(), grid)}.tif"
        return write_layer(path, grid, [(slice(None), values)])

    return make


@pytest.fixture(scope="session")
def factors_of(layer_of, tmp_path_factory):
    """Derives factors of an array of heights, afresh, as a list of arrays."""

    def derive(heights, *names, cell_m=10.0, **settings):
        cache = Cache(tmp_path_factory.mktemp("derived"))
        layers = derive_terrain(layer_of(heights, cell_m), names, cache, TerrainSettings(**settings))
        return [layers[name].read() for name in names]

    return derive
