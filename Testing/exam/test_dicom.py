import shutil
import zipfile
from dataclasses import replace

import numpy as np
import pydicom
import pytest

from MamaMiaLib import AmbiguousError, MamaMiaError, files, read_exam
from MamaMiaLib.exam.enhancement import doubt_about_order
from MamaMiaLib.imaging import io
from MamaMiaLib.imaging.io import read_volumes
from MamaMiaLib.imaging.orientation import orientation_of, reoriented
from MamaMiaLib.phantom.dicom import phantom_datasets, write_datasets

from support.dicom import EXAM, altered, assert_is_the_exam, read
from support.exams import noise_exam


@pytest.fixture
def series():
    return phantom_datasets(EXAM)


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


@pytest.mark.parametrize("name", ["philips_classic", "siemens_xa10_enhanced"])
def test_a_real_time_series_equals_dcm2niixs_conversion(public_data, name):
    exam = read_exam(public_data / f"dicom-time-series/{name}.zip")
    theirs = read_volumes(public_data / f"dicom-time-series/{name}.dcm2niix.nii.gz")
    for phase, volume in zip(exam.phases, theirs, strict=True):
        turned = reoriented(volume, orientation_of(exam.grid))
        assert turned.grid.matches(exam.grid)
        np.testing.assert_allclose(phase.volume.array, turned.array, rtol=1e-6)


@pytest.mark.parametrize(
    ("order", "message"),
    [([1, 2, 3, 4], "pre-contrast phase may be missing"), ([3, 0, 1], "brighter than series 8")],
)
def test_the_siemens_images_give_a_wrong_first_phase_away(public_data, order, message):
    exam = read_exam(public_data / "siemens-dce-slab.zip")
    assert doubt_about_order(exam) is None
    assert message in doubt_about_order(replace(exam.reordered(order), ordered_by="SeriesNumber"))


def test_subtractions_alone_are_named(tmp_path, series):
    subtractions = [altered(phase, SeriesDescription="(3/2/1)-(3/1/1)") for phase in series]
    with pytest.raises(MamaMiaError, match="only subtractions"):
        read(subtractions, tmp_path)


def test_a_missing_phase_is_named(tmp_path):
    series = phantom_datasets(noise_exam(EXAM.grid, 4))
    kept = [altered(series[n], TemporalPositionIdentifier=n + 1) for n in (0, 2, 3)]
    with pytest.raises(MamaMiaError, match="A phase is missing: series 3"):
        read(kept, tmp_path)


def test_copies_under_new_uids_are_no_phases(tmp_path, series):
    twice = altered(series[2], SeriesInstanceUID=series[2][0].SeriesInstanceUID)
    found = read([*series, altered(series[0], SeriesNumber=101), twice[:3]], tmp_path)
    assert_is_the_exam(found)
    assert found.times_s == EXAM.times_s
    assert [item.source.split()[1] for item in found.left_out] == ["3", "101"]


def test_stray_files_are_named(tmp_path, series):
    (tmp_path / "notes.txt").write_text("Notes on this exam.\n" * 20)
    (tmp_path / "empty").touch()
    with (tmp_path / "zeros").open("wb") as file:
        file.truncate(10**9)
    (tmp_path / "noise.bin").write_bytes(np.random.default_rng(0).bytes(5000))
    found = read(series, tmp_path)
    assert_is_the_exam(found)
    assert {item.source for item in found.left_out} == {"notes.txt", "empty", "zeros", "noise.bin"}


@pytest.mark.parametrize("other", [{"PatientID": "other"}, {"StudyInstanceUID": "1.2.3"}])
def test_several_patients_or_studies_are_listed_and_can_be_chosen(tmp_path, series, other):
    with pytest.raises(AmbiguousError) as doubt:
        read(series + [altered(phase, **other) for phase in series[:2]], tmp_path)
    exams = [read_exam(tmp_path, choice=number) for number, _ in doubt.value.choices]
    assert sorted(len(exam.phases) for exam in exams) == [2, 3]
    assert "another patient or study" in exams[0].left_out[0].reason
    with pytest.raises(AmbiguousError, match="no choice 3"):
        read_exam(tmp_path, choice=3)


def test_a_pre_contrast_series_with_other_settings_is_offered_not_skipped(tmp_path, phantom):
    phases = (replace(p, volume=p.volume.coarsened(5)) for p in phantom.exam.phases[:3])
    exam = replace(phantom.exam, phases=tuple(phases))
    pre, *post = phantom_datasets(exam)
    with pytest.raises(AmbiguousError, match=r"series 2 .* does not look pre-contrast") as doubt:
        read([altered(pre, FlipAngle=12), *post], tmp_path)
    number, meaning = doubt.value.choices[0]
    assert "series 1 (t1_dynamic) as pre-contrast, although it differs in flip angle" in meaning
    assert_is_the_exam(read_exam(tmp_path, choice=number), exam)


def test_limits_are_kept_before_anything_is_read(tmp_path, series, monkeypatch):
    write_datasets(series, tmp_path)
    monkeypatch.setattr(io, "MAX_VOXELS", 600)
    with pytest.raises(MamaMiaError, match="630 voxels; the limit is 600"):
        read_exam(tmp_path)
    archive = shutil.make_archive(f"{tmp_path}-packed", "zip", tmp_path)
    monkeypatch.setattr(files, "MAX_FILES", 14)
    for path in (tmp_path, archive):
        with pytest.raises(MamaMiaError, match="more than 14 files"):
            read_exam(path)
