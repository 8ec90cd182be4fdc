import numpy as np
import pytest
from scipy import ndimage

from MamaMiaLib import Box, MamaMiaError, read_exam
from MamaMiaLib.imaging.orientation import on_grid, reoriented
from MamaMiaLib.imaging.volume import Volume
from MamaMiaLib.segmentation.growing import grow_lesion
from MamaMiaLib.segmentation.search import EVERYWHERE

from support.exams import axial_grid, dice, ellipsoid
from support.outlines import enhancing_outline

GRID = axial_grid((80, 130, 90), origin=(-45, -30, -40))
CENTRE = np.zeros(3)
LESION = ellipsoid(GRID, CENTRE, 11)


def subtraction(*parts):
    array = np.zeros(GRID.shape, np.float32)
    for part, level in parts:
        array[part] = level
    noise = np.random.default_rng(0).normal(0, 10, GRID.shape).astype(np.float32)
    return Volume(ndimage.gaussian_filter(array, 0.6) + noise, GRID)


def around(mask, grid):
    points = grid.points(np.argwhere(mask))
    return EVERYWHERE.within("the box", Box.between(points.min(0) - 6, points.max(0) + 6))


@pytest.mark.parametrize("link_mm", [2, 4.5])
def test_the_outline_stops_short_of_a_vessel_and_the_heart(link_mm):
    link = ellipsoid(GRID, (0, 18, 0), (link_mm, 40, link_mm))
    link[:, :30] = False
    heart = ellipsoid(GRID, (0, 58, 0), 34)
    mask = grow_lesion(subtraction((link, 350), (heart, 350), (LESION, 200)), EVERYWHERE, CENTRE)
    assert dice(mask.array, LESION) > 0.95
    assert not mask.array[heart].any()


def test_a_faint_lesion_is_not_passed_over_for_the_heart_beside_it():
    faint = ellipsoid(GRID, CENTRE, 5)
    image = subtraction((ellipsoid(GRID, (0, 43, 0), 34), 400), (faint, 90))
    assert dice(grow_lesion(image, EVERYWHERE, CENTRE).array, faint) > 0.85


def test_a_point_in_a_necrotic_centre_gives_the_whole_lesion():
    image = subtraction((LESION, 200), (ellipsoid(GRID, CENTRE, 7), 0))
    assert dice(grow_lesion(image, EVERYWHERE, CENTRE).array, LESION) > 0.9


def test_a_lesion_as_thin_as_a_vessel_is_still_outlined():
    small = ellipsoid(GRID, CENTRE, 2.5)
    assert dice(grow_lesion(subtraction((small, 200)), EVERYWHERE, CENTRE).array, small) > 0.7


def test_a_box_gives_its_lesion_in_any_storage_order(phantom):
    truth = phantom.truth.array & ellipsoid(phantom.exam.grid, phantom.lesions[0].centre, 40)
    search, image = around(truth, phantom.exam.grid), phantom.exam.subtraction
    mask, turned = (grow_lesion(reoriented(image, code), search, None) for code in ("LPS", "IRA"))
    assert dice(mask.array, truth) > 0.93
    np.testing.assert_array_equal(on_grid(turned, mask.grid, labels=True).array, mask.array)


def test_where_nothing_enhances_nothing_is_invented():
    image = subtraction((LESION, 200))
    with pytest.raises(MamaMiaError, match="Nothing enhances at the point"):
        grow_lesion(image, EVERYWHERE, np.array([0, 70.0, 0]))
    with pytest.raises(MamaMiaError, match="Nothing enhances in the box"):
        grow_lesion(image, EVERYWHERE.within("the box", Box.around((0, 70, 0), 15)), None)


def test_in_real_anatomy_normal_tissue_is_refused_and_a_planted_lesion_found(public_data):
    image = read_exam(public_data / "siemens-dce-slab.zip").subtraction
    for voxel in ((5, 100, 128), (5, 140, 135), (5, 125, 228)):
        with pytest.raises(MamaMiaError, match=r"No lesion stands out|Nothing enhances"):
            grow_lesion(image, EVERYWHERE, image.grid.points(voxel))
        lesion = ellipsoid(image.grid, image.grid.points(voxel), 8)
        planted = Volume(image.array + 80 * lesion, image.grid)
        assert dice(grow_lesion(planted, EVERYWHERE, image.grid.points(voxel)).array, lesion) > 0.9


def test_expert_outlines_made_to_enhance_are_recovered(public_data):
    by_point, by_box = [], []
    for seed, path in enumerate(sorted((public_data / "expert-masks").iterdir())):
        exam, truth = enhancing_outline(path, seed)
        click = np.random.default_rng(seed).choice(np.argwhere(ndimage.binary_erosion(truth)))
        mask = grow_lesion(exam.subtraction, EVERYWHERE, exam.grid.points(click))
        by_point.append(dice(mask.array, truth))
        mask = grow_lesion(exam.subtraction, around(truth, exam.grid), None)
        by_box.append(dice(mask.array, truth))
    for hint, scores in (("point", by_point), ("box", by_box)):
        print(f"Dice from a {hint}: median {np.median(scores):.2f}, worst {min(scores):.2f}")
        assert len(scores) == 11
        assert np.median(scores) >= 0.9
