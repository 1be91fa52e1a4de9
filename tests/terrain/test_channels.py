import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from slopewise.terrain.channels import nearest_channel, rows_to_channel


@settings(max_examples=200, deadline=None, derandomize=True)
@given(st.integers(1, 40), st.integers(1, 40), st.sampled_from([0, 0.01, 0.1, 0.6]), st.integers(0, 1000))
def test_the_nearest_channel_is_the_one_that_scipy_finds(height, width, share, seed):
    rng = np.random.default_rng(seed)
    channels = rng.random((height, width)) < share
    channels.flat[rng.integers(channels.size)] = True
    expected = ndimage.distance_transform_edt(~channels, return_distances=False, return_indices=True)
    found = nearest_channel(rows_to_channel(channels)) + np.indices(channels.shape)
    np.testing.assert_array_equal(found, expected)
