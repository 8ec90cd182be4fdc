import numpy as np
import pytest

from MamaMiaLib import make_phantom, read_exam
from MamaMiaLib.phantom.marker import is_phantom
from MamaMiaLib.phantom.writing import write_phantom

from support.exams import exam_of


@pytest.mark.parametrize("form", ["nifti", "dicom"])
def test_a_phantom_is_the_same_and_still_a_phantom_after_saving(phantom, tmp_path, form):
    write_phantom(phantom, tmp_path, form)
    exam = read_exam(tmp_path)
    assert (exam.id, exam.grid.matches(phantom.exam.grid)) == ("PHANTOM_000", True)
    np.testing.assert_array_equal(exam.subtraction.array, make_phantom(0).exam.subtraction.array)
    assert is_phantom(exam.stored_as("SAR"))


def test_a_changed_phantom_no_longer_passes_for_one(phantom):
    doubled = [2 * phase.volume.array for phase in phantom.exam.phases]
    assert not is_phantom(exam_of(doubled, phantom.exam.grid))


def test_the_brightest_voxel_does_not_give_the_lesion_away(phantom):
    subtraction, truth = phantom.exam.subtraction.array, phantom.truth.array > 0
    as_bright = subtraction > 0.6 * np.median(subtraction[truth])
    assert as_bright[~truth].sum() > 3 * truth.sum()
