import json
import re
from dataclasses import replace

import numpy as np
import pydicom
import pytest

from MamaMiaLib import (
    AmbiguousError,
    MamaMiaError,
    Options,
    analyze,
    make_brain_phantom,
    read_exam,
    write_analysis,
)
from MamaMiaLib.analysis.stripping import stripped
from MamaMiaLib.evaluation.detection import match_lesions
from MamaMiaLib.exam.skull import is_stripped
from MamaMiaLib.export.folder import persons_masks
from MamaMiaLib.imaging.io import read_volume, write_volume
from MamaMiaLib.imaging.volume import Volume
from MamaMiaLib.models import catalogue
from MamaMiaLib.phantom.brain import HEAD_GRIDS, without_skull
from MamaMiaLib.phantom.dicom import phantom_datasets, write_datasets
from MamaMiaLib.progress import UNOBSERVED

from support.command import mamamia
from support.dicom import altered
from support.exams import dice

TASK = "brain-mets"


@pytest.fixture(scope="module")
def head():
    return make_brain_phantom(3, lesions=[25, 12, 7], grid=HEAD_GRIDS["tiny"])


def test_the_demo_strips_the_skull_finds_every_lesion_and_says_nothing_of_breasts(tmp_path):
    shown = mamamia("demo", "--task", TASK, "-o", tmp_path)
    result = json.loads((tmp_path / "result.json").read_bytes())
    mask, truth = (read_volume(next(tmp_path.glob(n))) for n in ("mask.nii.gz", "exam/*_mask.*"))
    match = match_lesions(truth.array != 0, mask.array != 0, mask.grid)
    assert all(lesion.detected for lesion in match.lesions if lesion.diameter_mm >= 3)
    assert (match.dice > 0.9, match.false_positives <= 5, mask.array.max()) == (True, True, 1)
    assert "demo-strip" in result["segmentation"]["stripping"]
    assert read_volume(tmp_path / "mask.seg.nrrd").array.max() == len(result["lesions"]) >= 6
    page = (tmp_path / "report.html").read_text(encoding="utf-8").partition("<body")[2]
    words = re.sub(r'"data:[^"]*"', "", page + shown).casefold()
    assert not [word for word in ("pcr", "breast", "washout", "subtraction") if word in words]
    assert not persons_masks(tmp_path)


def test_a_skull_is_recognised_and_removed(head):
    blank_air = Volume(head.exam.enhanced.array * (head.exam.enhanced.array > 30), head.exam.grid)
    assert not is_stripped(head.exam.enhanced)
    assert not is_stripped(blank_air)
    brain = stripped(head.exam, None, "cpu", UNOBSERVED).exam.enhanced
    assert dice(brain.array, head.organ.array) > 0.97
    assert is_stripped(brain)
    assert "came stripped" in stripped(without_skull(head).exam, None, "cpu", UNOBSERVED).how


def test_a_patients_skull_is_never_left_on_silently(head):
    cropped = replace(head.exam.reference, volume=head.exam.enhanced[np.s_[1:, 1:, 1:]])
    with pytest.raises(MamaMiaError, match="models get hd-bet"):
        stripped(replace(head.exam, phases=(cropped,)), None, "cpu", UNOBSERVED)
    assert "non-commercial" in catalogue.entry("hd-bet").terms.casefold()


def test_the_contrast_t1_is_found_in_a_study_and_each_lesion_is_a_dicom_segment(head, tmp_path):
    [series] = phantom_datasets(head.exam)
    named = [altered(series, SeriesDescription=name) for name in ("T1 pre", "FLAIR", "T1 +C")]
    (study := tmp_path / "study").mkdir()
    write_datasets(named, study)
    exam = read_exam(study, task=TASK)
    assert exam.reference.origin.series_uid == named[2][0].SeriesInstanceUID
    assert len(exam.left_out) == 2
    write_analysis(analyze(exam, Options(mask=head.truth)), tmp_path / "out", dicom=True)
    segments = pydicom.dcmread(tmp_path / "out/segmentation.dcm").SegmentSequence
    assert [s.SegmentedPropertyTypeCodeSequence[0].CodeValue for s in segments] == ["14799000"] * 3


def test_two_possible_images_are_asked_about(head, tmp_path):
    for name in ("a_t1c", "a_t1_post", "a_flair"):
        write_volume(tmp_path / f"{name}.nii.gz", head.exam.enhanced)
    with pytest.raises(AmbiguousError, match="which is the contrast T1"):
        read_exam(tmp_path, task=TASK)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (Options(model="demo"), "is for the task breast"),
        (Options(model="demo-brain", hr=True), "has no pCR estimate"),
        (Options(model="demo-strip"), "is a skull stripper"),
    ],
)
def test_what_belongs_to_another_task_is_refused(head, options, cause):
    with pytest.raises(MamaMiaError, match=cause):
        analyze(head.exam, options)


def test_a_real_t1_loads_counts_as_stripped_and_takes_its_mask(public_data, tmp_path):
    image, mask = (public_data / f"brain/yale_{name}.nii.gz" for name in ("t1c", "core_mask"))
    assert json.loads(mamamia("inspect", image, "--task", TASK, "--json"))["stripped"]
    analysis = analyze(image, Options(task=TASK, mask=mask))
    given = read_volume(mask)
    volume = sum(lesion.volume_ml for lesion in analysis.findings.lesions)
    assert volume == pytest.approx(np.count_nonzero(given.array) * given.grid.voxel_ml)
    with pytest.raises(MamaMiaError, match="phantoms only"):
        analyze(image, Options(task=TASK, model="demo-brain"))
