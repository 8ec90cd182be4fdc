import json
import shutil

import numpy as np
import pytest
import SimpleITK as sitk

from MamaMiaLib import MamaMiaError, read_exam
from MamaMiaLib.exam.enhancement import require_enhancement
from MamaMiaLib.exam.writing import write_phases
from MamaMiaLib.imaging.io import write_volume
from MamaMiaLib.imaging.orientation import reoriented
from MamaMiaLib.imaging.volume import Volume

from support.exams import axial_grid, exam_of, noise_exam

GRID = axial_grid((5, 6, 7), (2, 0.8, 0.8))


def written(folder, names):
    exam = noise_exam(GRID, max(len(names), 2))
    folder.mkdir(parents=True, exist_ok=True)
    for name, phase in zip(names, exam.phases, strict=False):
        write_volume(folder / name, phase.volume)
    return exam


def assert_same_phases(found, expected):
    assert len(found.phases) == len(expected.phases)
    assert found.grid.matches(expected.grid)
    for ours, theirs in zip(found.phases, expected.phases, strict=True):
        np.testing.assert_array_equal(ours.volume.array, theirs.volume.array)


@pytest.mark.parametrize(
    ("names", "exam_id"),
    [
        (["DUKE_001_0000.nii.gz", "duke_001_0001.nii.gz", "duke_001_0002.nii"], "duke_001"),
        (["Pre.nrrd", *(f"post{n}.mha" for n in range(1, 12))], "exam"),
        (["p7_pre-contrast.nii", "p7_post-contrast.nii"], "p7"),
        (["sub-01_ph1.nii", "sub-01_ph2.nii", "sub-01_ph3.nii"], "sub-01"),
        (["SUB07_0000.nii", "SUB07_0001.nii"], "SUB07"),
        (["a_pre.nii", "a_ph1.nii", "a_ph2.nii"], "a"),
    ],
)
def test_phase_files_are_ordered_by_name(tmp_path, names, exam_id):
    expected = written(tmp_path, names)
    found = read_exam(tmp_path)
    assert [phase.source for phase in found.phases] == names
    assert (found.id, found.ordered_by) == (exam_id, "file name")
    assert_same_phases(found, expected)


def test_every_other_file_is_listed_with_its_reason(tmp_path):
    exam = noise_exam(GRID)
    write_phases(exam, tmp_path, subtraction=exam.subtraction, mask=exam.subtraction)
    write_volume(tmp_path / "t2.nii.gz", exam.subtraction)
    (tmp_path / "notes.txt").write_text("notes")
    found = read_exam(shutil.make_archive(tmp_path / "../zipped", "zip", tmp_path))
    assert_same_phases(found, exam)
    left_out = {item.source for item in found.left_out}
    assert left_out == {"case_subtraction.nii.gz", "case_mask.nii.gz", "t2.nii.gz", "notes.txt"}


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["a_0000.nii"], "only one phase"),
        (["a_0001.nii", "a_0002.nii"], "pre-contrast phase is missing"),
        (["post1.nii", "post2.nii"], "pre-contrast phase is missing"),
        (["a_0000.nii", "a_0002.nii"], "A phase is missing"),
        (["pre.nii", "post2.nii"], "A phase is missing"),
        (["a_0000.nii", "a_0001.nii", "a_0001.nrrd"], "same phase"),
        (["a_0000.nii", "a_0001.nii", "b_0000.nii", "b_0001.nii"], "2 exams"),
        (["early.nii", "late.nii"], "do not tell the order"),
    ],
)
def test_an_unclear_folder_is_refused(tmp_path, names, message):
    written(tmp_path, names)
    with pytest.raises(MamaMiaError, match=message):
        read_exam(tmp_path)


@pytest.mark.parametrize("suffix", ["nii.gz", "nrrd", "mha"])
@pytest.mark.parametrize("join", [sitk.JoinSeries, sitk.Compose])
def test_a_4d_file_holds_the_phases(tmp_path, suffix, join):
    exam = noise_exam(GRID, 4)
    sitk.WriteImage(join([p.volume.to_sitk() for p in exam.phases]), tmp_path / f"dce.{suffix}")
    assert_same_phases(read_exam(tmp_path / f"dce.{suffix}"), exam)


def test_a_phase_in_another_storage_order_is_aligned(tmp_path):
    exam = written(tmp_path, ["pre.nii", "post.nii"])
    write_volume(tmp_path / "pre.nii", reoriented(exam.phases[0].volume, "PSL"))
    assert_same_phases(read_exam(tmp_path), exam)


def test_a_shifted_pre_contrast_phase_does_not_enhance_at_the_edge(tmp_path):
    flat = np.full(GRID.shape, 100, np.int16)
    write_volume(
        tmp_path / "pre.nii", Volume(flat, axial_grid(GRID.shape, (2, 0.8, 0.8), (21, -30, 7)))
    )
    write_volume(tmp_path / "post.nii", Volume(flat, GRID))
    np.testing.assert_allclose(read_exam(tmp_path).subtraction.array, 0, atol=1e-3)


def test_unsigned_phases_subtract_to_negatives():
    pre, post = np.full(GRID.shape, 60000, np.uint16), np.full(GRID.shape, 10, np.uint16)
    assert (exam_of([pre, post], GRID).subtraction.array == -59990).all()


def test_a_wrong_order_stops_until_the_user_chooses_one():
    exam = noise_exam(GRID)
    swapped = exam_of([phase.volume.array for phase in exam.phases[::-2]], GRID)
    with pytest.raises(MamaMiaError, match="brighter"):
        require_enhancement(swapped)
    chosen = exam.reordered([2, 0])
    require_enhancement(chosen)
    assert chosen.times_s is None
    assert [item.source for item in chosen.left_out] == ["phase 1"]


def test_the_breast_box_of_a_mama_mia_download_is_found(tmp_path):
    written(tmp_path / "images/NACT_01", ["NACT_01_0000.nii.gz", "NACT_01_0001.nii.gz"])
    box = {"x_min": 1, "x_max": 3, "y_min": 2, "y_max": 6, "z_min": 0, "z_max": 4}
    (tmp_path / "patient_info_files").mkdir()
    content = json.dumps({"primary_lesion": {"breast_coordinates": box}})
    (tmp_path / "patient_info_files/nact_01.json").write_text(content)
    exam = read_exam(tmp_path / "images/NACT_01")
    assert exam.breast_box.region(exam.grid) == np.s_[1:3, 2:6, 0:4]


@pytest.mark.parametrize("suffix", ["NII.GZ", "nrrd", "Mha"])
def test_paths_may_hold_accents_spaces_and_commas(tmp_path, suffix):
    exam = written(tmp_path, [f"{n}.{suffix.lower()}" for n in range(3)])
    (folder := tmp_path / "Seio, Müller 2").mkdir()
    for number, name in enumerate(("PRE", "Post1", "ph2")):
        (tmp_path / f"{number}.{suffix.lower()}").rename(folder / f"Zoë, a {name}.{suffix}")
    assert_same_phases(read_exam(folder), exam)


@pytest.mark.parametrize(
    ("gains", "message"),
    [
        ((0, 0, 300), "has enhanced as much as phase 1"),
        ((0, 300, 0, 300), "has enhanced as much as phase 2"),
        ((250, 300, 0), "is brighter than phase 2"),
        ((300, 310, 320), "may be missing"),
    ],
)
def test_the_images_must_show_one_pre_contrast_phase_and_that_first(gains, message):
    base = noise_exam(GRID).phases[0].volume.array
    with pytest.raises(MamaMiaError, match=message):
        require_enhancement(exam_of([base + gain for gain in gains], GRID))
