import numpy as np
from numpy.testing import assert_allclose

from slopewise.terrain.ndvi import ndvi


def test_ndvi_is_high_on_plants_missing_without_light_and_never_beyond_one(layer_of, tmp_path):
    red, nir = layer_of([[1000, 300, 0, np.nan, -20]]), layer_of([[4000, 100, 0, 500, 30]])
    assert_allclose(ndvi(red, nir, tmp_path / "ndvi.tif").read(), [[0.6, -0.5, np.nan, np.nan, 1]])
