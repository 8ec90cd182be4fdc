import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist

from MamaMiaLib.imaging.orientation import on_grid
from MamaMiaLib.imaging.volume import Volume
from MamaMiaLib.lesions.findings import measure
from MamaMiaLib.lesions.labels import label_primary
from MamaMiaLib.lesions.size import hull_of, size_of
from MamaMiaLib.lesions.timing import Timing

from support.exams import axial_grid, ellipsoid, exam_of, oblique_grid

GRID = axial_grid((12, 20, 30), (2, 1, 1))
BLOCK = np.s_[2:8, 4:14, 4:14]


def measured(signals, times=None, spot=None):
    """A block with this signal in each phase, perhaps with another in a 3×3×3 spot."""
    arrays = [np.full(GRID.shape, float(signal), np.float32) for signal in signals]
    for array, signal in zip(arrays, spot or (), strict=False):
        array[3:6, 5:8, 5:8] = signal
    labels = Volume.zeros(GRID)
    labels.array[BLOCK] = 1
    return measure(exam_of(arrays, GRID, times), labels).primary


def test_the_largest_26_connected_part_is_primary_and_the_rest_is_kept():
    mask = Volume.zeros(GRID)
    mask.array[0:2, 0:2, 0:2] = mask.array[2:4, 2:4, 2:4] = mask.array[8:10, 0:3, 20:22] = 1
    assert np.bincount(label_primary(mask).array.ravel())[1:].tolist() == [16, 12]
    pointed = label_primary(mask, GRID.points((8, 1, 23)))
    assert np.bincount(pointed.array.ravel())[1:].tolist() == [12, 16]
    assert set(label_primary(mask, GRID.points((0, 19, 29))).array.flat) == {0, 2}


def test_an_ellipsoid_has_its_axes_and_volume():
    grid = axial_grid((40, 60, 70), (1, 0.7, 0.7), origin=(-24, -20, -20))
    mask = Volume(ellipsoid(grid, (0, 0, 0), (20, 8, 13)).view("u1"), grid)
    lesion = measure(exam_of([np.ones(grid.shape)] * 2, grid), mask).primary
    np.testing.assert_allclose(lesion.orthogonal_sizes_mm, (40, 26, 16), atol=1.1)
    assert lesion.volume_ml == pytest.approx(4 / 3 * np.pi * 20 * 8 * 13 / 1000, rel=0.01)


@given(st.integers(0, 10**6), st.floats(0.001, 0.5))
def test_the_longest_diameter_equals_a_search_of_all_faces(seed, density):
    grid = oblique_grid(seed)
    voxels = np.random.default_rng(seed).random(grid.shape) < density
    voxels[0, 1, 1] = True
    faces = np.argwhere(voxels)[:, None] + np.vstack([np.eye(3), -np.eye(3)]) / 2
    size = size_of(hull_of(Volume(voxels, grid)))
    longest = pdist(grid.points(faces.reshape(-1, 3))).max()
    assert size.orthogonal_mm[0] == pytest.approx(longest, abs=1e-3)
    assert np.linalg.norm(size.ends[0] - size.ends[1]) == pytest.approx(longest, abs=1e-3)
    assert size.orthogonal_mm[2] > 0


def test_a_primary_in_pieces_is_one_lesion_and_the_extent_spans_all_foci():
    labels = Volume.zeros(GRID)
    labels.array[5, 5, [2, 11]], labels.array[5, 5, [20, 27]] = 1, 2
    findings = measure(exam_of([np.ones(GRID.shape)] * 2, GRID), labels)
    assert [lesion.longest_diameter_mm for lesion in findings.lesions] == pytest.approx([10, 2, 2])
    assert findings.extent_mm == pytest.approx({"left": 26})


@pytest.mark.parametrize(
    ("last", "kind"), [(221, "persistent"), (220, "plateau"), (180, "plateau"), (179, "washout")]
)
def test_the_curve_type_turns_at_ten_per_cent(last, kind):
    assert measured([100, 200, 200, last]).kinetics.curve_type == kind


def test_washout_in_the_hottest_region_is_not_hidden_by_the_mean():
    kinetics = measured([100, 180, 220], spot=[100, 300, 240]).kinetics
    assert kinetics.mean_curve_percent[2] > kinetics.mean_curve_percent[1]
    assert kinetics.curve_percent == pytest.approx((0, 200, 140))
    assert (kinetics.curve_type, kinetics.peak_enhancement_percent) == ("washout", 200)


@pytest.mark.parametrize(
    ("signals", "voxels"), [([100, 170, 200], 600), ([100, 169, 200], 27), ([100, 200, 99], 27)]
)
def test_functional_volume_needs_both_thresholds(signals, voxels):
    kinetics = measured(signals, spot=[100, 300, 240]).kinetics
    assert kinetics.functional_tumour_volume_ml == pytest.approx(voxels * 0.002)


def test_one_post_contrast_phase_gives_no_type():
    kinetics = measured([100, 250]).kinetics
    assert (kinetics.curve_type, kinetics.functional_tumour_volume_ml) == (None, None)
    assert kinetics.peak_enhancement_percent == 150


def test_images_without_a_baseline_signal_give_no_kinetics():
    assert measured([-0.4, 2, 3]).kinetics is None


@pytest.mark.parametrize(
    ("times", "early", "late"),
    [
        ([0, 70, 140, 210, 430, 600], 2, 4),
        ([0, 584, 714, 846, 977], 1, 3),  # A wait of minutes before the injection.
        ([0, 60, 120], 1, 2),
        ([None] * 5, 1, 4),
    ],
)
def test_early_and_late_are_the_phases_nearest_150_and_450_seconds(times, early, late):
    timing = Timing.of(exam_of([np.ones(GRID.shape)] * len(times), GRID, times))
    assert (timing.early_phase, timing.late_phase) == (early, late)


@pytest.mark.parametrize("code", ["PSL", "IAR"])
def test_no_figure_depends_on_storage_order(phantom, code):
    labels, turned = label_primary(phantom.truth), phantom.exam.stored_as(code)
    assert measure(turned, on_grid(labels, turned.grid)) == measure(phantom.exam, labels)
