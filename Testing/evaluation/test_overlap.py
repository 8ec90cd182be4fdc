import numpy as np
import pytest
import surface_distance
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from MamaMiaLib.evaluation.overlap import Surfaces, dice, normalised_hausdorff
from MamaMiaLib.imaging.components import components

from support.vectors import boxes, vector


@pytest.mark.parametrize("case", vector("mask_pairs"), ids=lambda case: case["name"])
def test_the_metrics_equal_the_official_ones(case):
    masks = [boxes(case, side).array > 0 for side in ("reference", "prediction")]
    assert dice(*masks) == pytest.approx(case["official_dice"], abs=1e-9)
    assert normalised_hausdorff(*masks) == pytest.approx(case["official_norm_hd"], abs=1e-9)
    if "surfel_hd95_mm" in case:
        surfaces = Surfaces.of(*masks, np.array(case["spacing_mm"]))
        assert surfaces.hd95_mm == pytest.approx(case["surfel_hd95_mm"], abs=1e-9)
        assert surfaces.dice(1) == pytest.approx(case["surfel_dice_1mm"], abs=1e-9)


def scattered(rng):
    """Ragged blobs: near each other, far apart, and at the image's edges."""
    mask = np.zeros((34, 45, 50), bool)
    for _ in range(rng.integers(1, 7)):
        start = rng.integers(mask.shape) * rng.integers(2, size=3)
        part = mask[tuple(map(slice, start, start + rng.integers(1, 14, 3)))]
        part |= rng.random(part.shape) < rng.choice([0.1, 0.8, 1])
        part[0, 0, 0] = True
    return mask


@given(st.integers(0, 10**6))
def test_distances_equal_those_of_whole_volume_transforms(seed):
    rng = np.random.default_rng(seed)
    first, second, spacing = scattered(rng), scattered(rng), rng.uniform(0.4, 3, 3)
    a, b = (mask & ~ndimage.binary_erosion(mask, border_value=1) for mask in (first, second))
    ways = [ndimage.distance_transform_edt(~to)[of] for of, to in ((a, b), (b, a))]
    expected = max(np.percentile(way, 95) for way in ways) / 150
    assert normalised_hausdorff(first, second) == pytest.approx(expected)
    stock = surface_distance.compute_surface_distances(first, second, spacing)
    surfaces = Surfaces.of(first, second, spacing)
    assert surfaces.hd95_mm == pytest.approx(surface_distance.compute_robust_hausdorff(stock, 95))
    expected = surface_distance.compute_surface_dice_at_tolerance(stock, 2)
    assert surfaces.dice(2) == pytest.approx(expected)


@given(st.integers(0, 10**6))
def test_components_equal_those_of_labelling_the_whole_volume(seed):
    mask = scattered(np.random.default_rng(seed))
    labels = np.zeros(mask.shape, int)
    for number, (region, voxels) in enumerate(components(mask), 1):
        labels[region][voxels] = number
    np.testing.assert_array_equal(labels, ndimage.label(mask, np.ones((3, 3, 3)))[0])
