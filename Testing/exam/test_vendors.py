"""One exam, as each vendor and archive lays it out."""

import io
import subprocess

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from pydicom import uid
from pydicom.encaps import encapsulate
from scipy.spatial.transform import Rotation

from MamaMiaLib import AmbiguousError, MamaMiaError, read_exam
from MamaMiaLib.imaging.grid import Grid
from MamaMiaLib.phantom.dicom import phantom_datasets, write_datasets

from support.dicom import EXAM, altered, assert_is_the_exam, enhanced, program, read
from support.exams import noise_exam


@pytest.fixture
def series():
    return phantom_datasets(EXAM)


def clock(seconds):
    hours, rest = divmod(round(seconds) % 86400, 3600)
    return f"{hours:02d}{rest // 60:02d}{rest % 60:02d}"


@given(
    st.integers(0, 1000),
    st.sampled_from([[[0], [1], [2]], [[0, 1, 2]], [[0], [1, 2]]]),
    st.sampled_from(["AcquisitionTime", "ContentTime", "TriggerTime", "AcquisitionNumber", None]),
    st.sampled_from([9 * 3600, 86400 - 92]),
)
def test_any_layout_plane_and_clock_gives_the_exam(tmp_path_factory, seed, layout, key, start):
    """Times differ from slice to slice, and may cross midnight. With no key, instances count."""
    rng = np.random.default_rng(seed)
    steps = EXAM.grid.steps @ Rotation.random(rng=rng).as_matrix()
    exam = noise_exam(Grid.from_steps(EXAM.grid.shape, steps, rng.uniform(-99, 99, 3)))
    phases, series = phantom_datasets(exam), []
    for time, phase in enumerate(phases):
        for index, image in enumerate(phase):
            seconds, image.AcquisitionTime = 90 * time + index, ""
            image.InstanceNumber = int(rng.integers(999)) if key else 10 * time + index
            values = {"TriggerTime": 1000 * seconds, "AcquisitionNumber": time + 1}
            if key:
                setattr(image, key, values.get(key, clock(start + seconds)))
    for number, part in enumerate(layout, 1):
        series.append(altered([image for n in part for image in phases[n]], SeriesNumber=number))
    found = read(series, tmp_path_factory.mktemp("exam"))
    assert_is_the_exam(found, exam)
    assert found.times_s == (exam.times_s if key in ("AcquisitionTime", "TriggerTime") else None)


def test_ge_counts_trigger_times_and_positions_within_each_series(tmp_path, series):
    pre = altered(series[0], TemporalPositionIdentifier=1, EchoTime=2.44)
    post = [
        image
        for n in (1, 2)
        for image in altered(series[n], TemporalPositionIdentifier=n, TriggerTime=90_000 * (n - 1))
    ]
    post = altered(post, SeriesNumber=2, AcquisitionTime="090130", EchoTime=2.46)
    found = read([pre, post], tmp_path)
    assert_is_the_exam(found)
    assert found.times_s == [0, 90, 180]


@pytest.mark.parametrize("syntax", [uid.ImplicitVRLittleEndian, uid.ExplicitVRLittleEndian])
def test_philips_private_scale_and_clock_are_used(tmp_path, series, syntax):
    for time, phase in enumerate(series):
        for image in phase:
            image.set_pixel_data(image.pixel_array * 2**time, "MONOCHROME2", 16)
            image.update({"Manufacturer": "Philips Medical Systems", "AcquisitionTime": "090000"})
            image.RescaleSlope, image.RescaleIntercept, image.InstanceNumber = (
                1.7 + time,
                0,
                9 - time,
            )
            block = image.private_block(0x2005, "Philips MR Imaging DD 001", create=True)
            block.add_new(0x0E, "FL", 2.0**time)
            block.add_new(0xA0, "FL", 90.0 * time)
            image.file_meta.TransferSyntaxUID = syntax
    found = read(
        [altered([image for phase in series for image in phase], SeriesNumber=1)], tmp_path
    )
    assert_is_the_exam(found)
    assert found.times_s == [0, 90, 180]


@pytest.mark.parametrize("syntax", [None, uid.RLELossless])
def test_enhanced_frames_are_placed_timed_and_scaled_one_by_one(tmp_path, series, syntax):
    [[whole]] = enhanced(series)
    if syntax:
        whole.compress(syntax)
    found = read([[whole]], tmp_path)
    assert_is_the_exam(found)
    assert found.times_s == [0, 90, 180]


@pytest.mark.parametrize(
    "command",
    ["dcmcjpeg +e1", "dcmcjpls", "dcmcrle", "dcmconv +td", "dcmconv +tb", "dcmconv +ti -F"],
    ids=["JPEG lossless", "JPEG-LS", "RLE", "deflated", "big endian", "no file header"],
)
def test_every_transfer_syntax_is_read_and_rescaled_once(tmp_path, series, command):
    for image in series[1]:
        image.set_pixel_data(image.pixel_array * 2 + 6, "MONOCHROME2", 12)
        image.RescaleSlope, image.RescaleIntercept = 0.5, -3
    write_datasets(series, tmp_path)
    name, *options = command.split()
    for path in list(tmp_path.iterdir()):
        subprocess.run([program(name), *options, path, path.with_suffix("")], check=True)
        path.unlink()
    assert_is_the_exam(read_exam(tmp_path))


def test_jpeg_2000_is_read_and_a_broken_stream_is_named(tmp_path, series):
    for image in series[1]:
        Image.fromarray(image.pixel_array).save(stream := io.BytesIO(), "JPEG2000", no_jp2=True)
        image.PixelData = encapsulate([stream.getvalue()])
        image.file_meta.TransferSyntaxUID = uid.JPEG2000Lossless
    assert_is_the_exam(read(series, tmp_path))
    image.PixelData = encapsulate([stream.getvalue()[:-40]])
    with pytest.raises(MamaMiaError, match="series 2"):
        read(series, tmp_path)


@pytest.mark.parametrize(
    "marked",
    [
        lambda mark: {"ImageType": ["DERIVED", "PRIMARY", "DIXON", mark]},
        lambda mark: {"SeriesDescription": f"{mark}: Ax VIBRANT-Flex"},
        lambda mark: {"SeriesDescription": f"t1_vibe_dixon_{mark[0]}"},
    ],
)
def test_of_dixon_contrasts_water_is_taken(tmp_path, series, marked):
    fat = [altered(phase, **marked("FAT")) for phase in series[:2]]
    found = read(fat + [altered(phase, **marked("WATER")) for phase in series], tmp_path)
    assert_is_the_exam(found)
    assert all("Dixon" in item.reason for item in found.left_out)


def test_two_echoes_in_one_series_are_kept_apart(tmp_path, series):
    first, second = (altered([i for p in series for i in p], EchoTime=ms) for ms in (2.4, 4.8))
    for image in second:
        image.set_pixel_data(image.pixel_array // 2, "MONOCHROME2", 16)
    with pytest.raises(AmbiguousError, match=r"(?s)1: .*2\.4 ms.*2: .*4\.8 ms"):
        read([altered(first + second, SeriesNumber=1)], tmp_path)
    assert_is_the_exam(read_exam(tmp_path, choice=1))


def test_the_scanners_motion_corrected_version_is_not_mixed_in(tmp_path, series):
    corrected = phantom_datasets(noise_exam(EXAM.grid, 5))[3:]
    marks = {"ImageType": ["ORIGINAL", "PRIMARY", "M", "MOCO"]}
    marks["StudyInstanceUID"] = series[0][0].StudyInstanceUID
    assert_is_the_exam(read(series + [altered(phase, **marks) for phase in corrected], tmp_path))


@pytest.mark.parametrize(("option", "offset"), [("+e1", -300), ("+ee", 0)], ids=["signed", "lossy"])
def test_signed_and_lossy_jpeg_are_decoded_as_dcmtk_does(tmp_path, series, option, offset):
    for image in (image for phase in series for image in phase):
        pixels = image.pixel_array.astype(np.int16 if offset else np.uint16) + offset
        image.set_pixel_data(pixels, "MONOCHROME2", 12)
    write_datasets(series, tmp_path)
    exams = []
    for command in ([program("dcmcjpeg"), option], [program("dcmdjpeg")]):
        for path in list(tmp_path.iterdir()):
            subprocess.run([*command, path, path], check=True)
        exams.append(read_exam(tmp_path))
    assert_is_the_exam(*exams)
