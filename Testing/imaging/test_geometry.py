import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given
from hypothesis import strategies as st

from MamaMiaLib.imaging.box import Box
from MamaMiaLib.imaging.grid import bounding_region, region_between
from MamaMiaLib.imaging.orientation import (
    ALL_ORIENTATIONS,
    on_grid,
    orientation_of,
    plane_of,
    reoriented,
)
from MamaMiaLib.imaging.volume import Volume, grid_of

from support.exams import axial_grid, noise_volume, oblique_grid

seeds, codes = st.integers(0, 10**6), st.sampled_from(ALL_ORIENTATIONS)


@given(seeds, codes)
def test_reorienting_moves_no_voxel_in_the_patient(seed, code):
    volume = noise_volume(oblique_grid(seed))
    turned = reoriented(volume, code)
    voxels = np.argwhere(np.ones(volume.grid.shape))
    there = turned.grid.indices(volume.grid.points(voxels))
    assert orientation_of(turned.grid) == code
    np.testing.assert_allclose(there, there.round(), atol=1e-6)
    np.testing.assert_array_equal(turned.array[*there.round().astype(int).T], volume.array.ravel())
    np.testing.assert_array_equal(on_grid(turned, volume.grid).array, volume.array)


@pytest.mark.parametrize("code", ALL_ORIENTATIONS)
def test_orientation_codes_mean_what_they_mean_in_simpleitk(code):
    volume = noise_volume(axial_grid((3, 4, 5), (2, 0.7, 0.8)))
    expected, turned = sitk.DICOMOrient(volume.to_sitk(), code), reoriented(volume, code)
    np.testing.assert_array_equal(turned.array, sitk.GetArrayFromImage(expected))
    assert turned.grid.matches(grid_of(expected))


@pytest.mark.parametrize(
    ("zyx", "plane"),
    [
        ((2, 0.7, 0.7), "axial"),
        ((0.7, 0.7, 2), "sagittal"),
        ((0.7, 2, 0.7), "coronal"),
        ((1.2, 1.2, 0.9), "sagittal"),
        ((1, 1, 1.0000001), "axial"),
        ((0.71, 0.7, 2), "sagittal"),
    ],
)
def test_the_plane_follows_spacing_not_storage_order(zyx, plane):
    volume = noise_volume(axial_grid((3, 4, 5), zyx))
    assert {plane_of(reoriented(volume, code).grid) for code in ALL_ORIENTATIONS} == {plane}


@given(seeds)
def test_a_regions_box_holds_exactly_its_voxels(seed):
    grid, rng = oblique_grid(seed), np.random.default_rng(seed)
    start = rng.integers(0, grid.shape)
    region = region_between(start, rng.integers(start + 1, np.add(grid.shape, 1)))
    box = Box.of(grid, region)
    inside = box.contains(grid.points(np.moveaxis(np.indices(grid.shape), 0, -1)))
    assert inside[region].all()
    assert box.region(grid) == bounding_region(inside) == region


def test_another_grid_is_interpolated_in_patient_space():
    source, target = axial_grid((9, 9, 9), (2, 2, 2)), axial_grid((5, 5, 5), origin=(23.5, -27, 8))
    ramp = Volume(source.points(np.moveaxis(np.indices(source.shape), 0, -1))[..., 0], source)
    np.testing.assert_allclose(on_grid(ramp, target).array[0, 0], 23.5 + np.arange(5))
