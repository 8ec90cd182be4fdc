import numpy as np
import pytest

from MamaMiaLib import MamaMiaError, read_exam
from MamaMiaLib.exam.anatomy import Anatomy
from MamaMiaLib.imaging.grid import Grid

from support.exams import exam_of


def moved(exam, origin, region=np.s_[:, :, :]):
    arrays = [phase.volume.array[region] for phase in exam.phases[:2]]
    return exam_of(arrays, Grid.from_steps(arrays[0].shape, exam.grid.steps, origin))


@pytest.mark.parametrize("code", ["LPS", "RAI", "PSL"])
@pytest.mark.parametrize(
    ("point", "side", "quadrant"),
    [
        ((100, -30, 25), "left", "upper outer"),
        ((55, -30, -25), "left", "lower inner"),
        ((-100, -30, -25), "right", "lower outer"),
        ((-55, -30, 25), "right", "upper inner"),
        ((78, -30, 0), "left", "central"),
    ],
)
def test_side_and_quadrant_are_the_patients(phantom, code, point, side, quadrant):
    anatomy, point = Anatomy(phantom.exam.stored_as(code)), np.array(point)
    assert (anatomy.side_of(point), anatomy.quadrant_of(point)) == (side, quadrant)


def test_the_midline_lies_between_the_breasts_wherever_the_origin_is(phantom):
    assert Anatomy(moved(phantom.exam, (0, 0, 0))).midline == pytest.approx(159.4, abs=5)


def test_one_breast_takes_its_side_from_the_scanner(phantom):
    exam = moved(phantom.exam, (15, -99, -63), np.s_[:, :, 140:])
    assert Anatomy(exam).side_of(np.array([40, 0, 0])) == "left"


def test_one_breast_with_a_reset_origin_has_no_side(phantom):
    anatomy = Anatomy(moved(phantom.exam, (0, 0, 0), np.s_[:, :, :116]))
    assert anatomy.side_of(np.array([40, 0, 0])) is None
    with pytest.raises(MamaMiaError, match="cannot be told"):
        anatomy.half("left")


def test_the_siemens_slab_has_a_midline_but_is_too_thin_for_quadrants(public_data):
    anatomy = Anatomy(read_exam(public_data / "siemens-dce-slab.zip"))
    assert anatomy.midline == pytest.approx(10, abs=5)  # The breasts flank column 180.
    assert anatomy.quadrant_of(np.array([70, 20, 0])) is None
