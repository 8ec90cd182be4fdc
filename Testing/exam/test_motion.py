import numpy as np
import pytest

from MamaMiaLib import read_exam
from MamaMiaLib.exam.motion import motion_mm, registered

from support.exams import axial_grid, exam_of, with_moved_pre


def test_enhancement_alone_is_no_motion_and_is_left_alone(phantom):
    assert max(motion_mm(phantom.exam)) < 0.3
    np.testing.assert_array_equal(
        registered(phantom.exam).subtraction.array, phantom.exam.subtraction.array
    )


@pytest.mark.parametrize("shift", [(1, 0, 0), (2, -3, 1), (6, -4, 3)])
def test_a_shift_is_measured_in_any_storage_order(phantom, shift):
    exam = with_moved_pre(phantom.exam, shift)
    assert motion_mm(exam) == [pytest.approx(np.linalg.norm(shift), abs=0.4), 0]
    assert motion_mm(exam.stored_as("IRA")) == motion_mm(exam)


def test_registration_restores_the_subtraction_and_keeps_the_reference(phantom):
    moved = with_moved_pre(phantom.exam, (3, -2, 1), 0.03)
    mended, truth = registered(moved), phantom.exam.subtraction.array
    errors = [np.abs(exam.subtraction.array - truth).mean() for exam in (moved, mended)]
    assert errors[1] < 0.6 * errors[0]
    assert motion_mm(mended)[0] < 0.5 < 4 < motion_mm(moved)[0]
    np.testing.assert_array_equal(mended.phases[1].volume.array, moved.phases[1].volume.array)


def test_a_shift_is_measured_in_real_anatomy(public_data):
    exam = read_exam(public_data / "siemens-dce-slab.zip")
    assert max(motion_mm(exam)) < 1
    assert motion_mm(with_moved_pre(exam, (3, 4, 0)))[0] == pytest.approx(5, abs=0.7)


def test_motion_is_unknown_where_there_is_nothing_to_align():
    grid = axial_grid((8, 8, 8))
    assert motion_mm(exam_of([np.zeros(grid.shape, np.int16)] * 2, grid)) == [None, 0]
