import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from slopewise.mapping.zones.cut_scores import zone_codes
from slopewise.mapping.zones.definitions import LANDSLIDE
from slopewise.mapping.zones.merge_patches import merge_patches


def noisy_zones(seed, walls):
    rng = np.random.default_rng(seed)
    scores = ndimage.gaussian_filter(rng.random((40, 50)), rng.uniform(0, 2)).astype(np.float32)
    codes = zone_codes(scores, tuple(np.quantile(scores, [0.2, 0.4, 0.7, 0.9]).tolist()))
    codes[rng.random(codes.shape) < walls] = 0
    codes[rng.random(codes.shape) < walls] = LANDSLIDE.code
    return codes, (scores * 255).astype(np.uint8)


def patch_sizes(mask):
    labels = ndimage.label(mask)[0]
    return np.bincount(labels.ravel())[labels]


@settings(max_examples=150)
@given(st.integers(0, 10_000), st.sampled_from([0, 0.05, 0.2]), st.integers(2, 60), st.integers(1, 30))
def test_only_walled_in_ground_stays_under_the_minimum_and_nothing_falls_two_zones(seed, walls, least, keep):
    codes, rank = noisy_zones(seed, walls)
    merged, scored = merge_patches(codes, rank, least, np.full(6, keep)), (codes >= 1) & (codes <= 5)
    room = patch_sizes(scored)
    for zone in range(1, 6):
        assert (patch_sizes(merged == zone) >= np.minimum(room, least))[merged == zone].all()
    assert (merged[~scored] == codes[~scored]).all()
    assert ((merged >= 1) & (merged <= 5))[scored].all()
    assert (merged.astype(int) - codes).min() >= -1


@given(st.integers(0, 10_000), st.integers(2, 60))
def test_no_cell_falls_from_a_zone_that_keeps_every_patch(seed, least):
    codes, rank = noisy_zones(seed, 0.05)
    merged = merge_patches(codes, rank, least, np.array([1, 1, 30, 30, 1, 30]))
    assert (merged[codes == 4] >= 4).all()


def test_patches_that_are_large_enough_are_left_alone():
    codes = np.kron(np.random.default_rng(0).integers(1, 6, (9, 9)), np.ones((2, 2))).astype(np.uint8)
    assert (merge_patches(codes, codes, 4, np.full(6, 2)) == codes).all()


def test_a_lone_dangerous_cell_in_safe_ground_falls_one_zone_and_grows():
    codes = np.ones((5, 5), np.uint8)
    codes[2, 2] = 5
    merged = merge_patches(codes, codes, 4, np.full(6, 2))
    assert merged[2, 2] == 4
    assert np.bincount(merged.ravel()).tolist() == [0, 21, 0, 0, 4]
