import copy
import random
import zipfile

import numpy as np
import pydicom
import pytest
from pydicom.uid import generate_uid

from MamaMiaLib import MamaMiaError, read_exam
from MamaMiaLib.phantom.dicom import phantom_datasets, write_datasets

from support.exams import axial_grid, noise_exam

EXAM = noise_exam(axial_grid((5, 6, 7), (2, 0.8, 0.9)))


@pytest.fixture
def series():
    return phantom_datasets(EXAM)


def read(series, folder, **options):
    images = [image for phase in series for image in phase]
    random.Random(0).shuffle(images)
    write_datasets([images], folder)
    return read_exam(folder, **options)


def assert_is_the_exam(found, exam=EXAM):
    assert found.grid.matches(exam.grid)
    arrays = [[phase.volume.array for phase in each.phases] for each in (found, exam)]
    np.testing.assert_array_equal(*arrays)


def altered(phase, **values):
    copies, uid = copy.deepcopy(phase), generate_uid()
    for image in copies:
        image.update({"SeriesInstanceUID": uid, "SOPInstanceUID": generate_uid()} | values)
    return copies


@pytest.mark.parametrize("code", ["LPS", "PIR", "LIP"])
def test_a_series_per_phase_is_read_in_any_plane(tmp_path, code):
    exam = EXAM.stored_as(code)
    found = read(phantom_datasets(exam), tmp_path)
    assert_is_the_exam(found, exam)
    assert (found.ordered_by, found.times_s) == ("AcquisitionTime", [0, 90, 180])


def test_times_outrank_series_numbers_and_cross_midnight(tmp_path, series):
    times = ("235900", "000030", "000200")
    series = [altered(series[n], SeriesNumber=9 - n, AcquisitionTime=times[n]) for n in range(3)]
    found = read(series, tmp_path)
    assert_is_the_exam(found)
    assert found.times_s == [0, 90, 180]


def test_a_pre_contrast_series_joins_a_multi_phase_one(tmp_path, series):
    assert_is_the_exam(read([series[0], altered(series[1] + series[2], SeriesNumber=2)], tmp_path))


def test_rescaling_is_applied(tmp_path, series):
    series[1] = altered(series[1], RescaleSlope=0.5, RescaleIntercept=-3)
    found = read(series, tmp_path).phases[1].volume.array
    np.testing.assert_array_equal(found, EXAM.phases[1].volume.array * 0.5 - 3)


def test_other_series_are_left_out_with_reasons(tmp_path, series):
    others = [
        altered(series[1], SeriesNumber=4, SeriesDescription="t1_dynamic_SUB"),
        altered(series[1], SeriesNumber=5, EchoTime=90),
        altered(series[1], SeriesNumber=6, ImageType=["ORIGINAL", "PRIMARY", "F"]),
        altered(series[1], SeriesNumber=7, Modality="CT"),
        series[0][:2],
    ]
    found = read(series + others, tmp_path)
    assert_is_the_exam(found)
    reasons = {item.source.split()[1]: item.reason for item in found.left_out}
    assert reasons.keys() == set("14567")
    assert (reasons["4"], reasons["7"]) == ("a subtraction", "modality CT, not MR")


@pytest.mark.parametrize(("phases", "number"), [([1], 0), ([1], 2), ([0, 1, 2], 2)])
def test_a_missing_slice_is_named(tmp_path, series, phases, number):
    for phase in phases:
        del series[phase][number]
    with pytest.raises(MamaMiaError, match=r"missing.* series \d"):
        read(series, tmp_path)


def test_a_lone_phase_is_named(tmp_path, series):
    with pytest.raises(MamaMiaError, match=r"series 1 \(t1_dynamic\): a single phase"):
        read(series[:1], tmp_path)


@pytest.mark.parametrize("kept", [-10, 400])
def test_a_truncated_file_never_gives_a_volume(tmp_path, series, kept):
    write_datasets(series, tmp_path)
    path = sorted(tmp_path.iterdir())[7]
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(MamaMiaError, match="series 2"):
        read_exam(tmp_path)


def test_two_dynamic_series_are_listed_for_the_user_to_choose(tmp_path, series):
    second = [altered(series[n], SeriesNumber=11 + n, FlipAngle=25) for n in range(2)]
    with pytest.raises(MamaMiaError, match=r"(?s)several dynamic series.*series 11"):
        read(series + second, tmp_path)
    assert_is_the_exam(read_exam(tmp_path, series=2))


def test_the_siemens_exam_reproduces_the_scanners_subtraction(public_data):
    path = public_data / "siemens-dce-slab.zip"
    exam = read_exam(path)
    assert [int(phase.source.split()[1]) for phase in exam.phases] == [8, 9, 13, 15, 17, 19]
    assert (exam.ordered_by, exam.times_s, len(exam.left_out)) == ("AcquisitionNumber", None, 18)
    with zipfile.ZipFile(path) as archive:
        images = [pydicom.dcmread(archive.open(f)) for f in archive.infolist() if not f.is_dir()]
    scanner = sorted((i for i in images if i.SeriesNumber == 10), key=lambda i: i.SliceLocation)
    ours = np.maximum(exam.subtraction.array + 100, 0)
    np.testing.assert_array_equal(ours, [image.pixel_array for image in scanner])
    assert exam.subtraction.array.min() < 0
