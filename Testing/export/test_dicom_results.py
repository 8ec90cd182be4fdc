"""DICOM exports, as programs that share no code with MamaMia read them."""

import json
import subprocess
from dataclasses import replace

import numpy as np
import pydicom
import pytest

from MamaMiaLib import MamaMiaError, Options, analyze, read_exam, write_analysis
from MamaMiaLib.imaging.io import read_volume, write_volume
from MamaMiaLib.imaging.orientation import on_grid
from MamaMiaLib.imaging.volume import Volume
from MamaMiaLib.phantom.dicom import phantom_datasets
from MamaMiaLib.provenance import Provenance

from support.dicom import EXAM, enhanced, program, read


def run(name, *words):
    done = subprocess.run(
        [program(name), *words], capture_output=True, errors="replace", check=True
    )
    return done.stdout + done.stderr


def analysed(exam, primary=np.s_[1:3, 0:2, 1:4], *others):
    mask = Volume.zeros(exam.grid)
    for region in (primary, *others):
        mask.array[region] = 1 if region is primary else 2
    return analyze(exam, Options(mask=mask))


def read_back(folder, grid):
    """The segments by dcmqi, numbered on a grid."""
    (scratch := folder / "dcmqi").mkdir()
    run(
        "segimage2itkimage",
        "--inputDICOM",
        folder / "segmentation.dcm",
        "--outputDirectory",
        scratch,
    )
    return sum(
        on_grid(read_volume(path), grid, labels=True).array for path in scratch.glob("*.nrrd")
    )


@pytest.mark.parametrize(
    "made", [Provenance("model", model_checksum="0" * 64), Provenance("given")]
)
def test_the_siemens_exam_passes_dciodvfy_and_dcmqi(public_data, tmp_path, made):
    exam = read_exam(public_data / "siemens-dce-slab.zip")
    regions = (np.s_[2:7, 60:75, 80:97], np.s_[0:2, 70:75, 250:256], np.s_[8:9, 50:52, 90:92])
    analysis = replace(analysed(exam, *regions), provenance=made)
    write_analysis(analysis, tmp_path, dicom=True)
    for name in ("segmentation.dcm", "measurements.dcm"):
        assert "Error" not in run("dciodvfy", tmp_path / name)

    expected = np.zeros(exam.grid.shape)
    for number, region in enumerate(regions, 1):
        expected[region] = number
    np.testing.assert_array_equal(read_back(tmp_path, exam.grid), expected)
    segmentation = pydicom.dcmread(tmp_path / "segmentation.dcm")
    assert (
        segmentation.ReferencedSeriesSequence[0].SeriesInstanceUID
        == exam.phases[1].origin.series_uid
    )
    assert (segmentation.StudyInstanceUID, segmentation.PatientID) == (exam.study_uid, exam.id)
    assert {s.SegmentAlgorithmType for s in segmentation.SegmentSequence} == {made.algorithm_type}

    path = tmp_path / "read.json"
    run("tid1500reader", "--inputDICOM", tmp_path / "measurements.dcm", "--outputMetadata", path)
    groups = json.loads(path.read_bytes())["Measurements"]
    for number, (group, lesion) in enumerate(
        zip(groups, analysis.findings.lesions, strict=True), 1
    ):
        assert group["segmentationSOPInstanceUID"] == segmentation.SOPInstanceUID
        assert (group["ReferencedSegment"], group["Laterality"]["CodeMeaning"].lower()) == (
            number,
            lesion.side,
        )
        volume, diameter, _ = (float(item["value"]) for item in group["measurementItems"])
        assert (volume, diameter) == pytest.approx(
            (lesion.volume_ml, lesion.longest_diameter_mm), abs=1e-3
        )


@pytest.mark.parametrize("form", [list, enhanced])
@pytest.mark.parametrize("code", ["LPS", "PIR"])
def test_each_frame_lies_on_and_refers_to_its_first_post_contrast_image(tmp_path, form, code):
    exam = read(form(phantom_datasets(EXAM.stored_as(code))), tmp_path)
    analysis = analysed(exam.stored_as("IRA"))
    write_analysis(analysis, tmp_path / "out", dicom=True)
    np.testing.assert_array_equal(
        read_back(tmp_path / "out", analysis.mask.grid), analysis.mask.array
    )
    images = {image.SOPInstanceUID: image for image in map(pydicom.dcmread, tmp_path.glob("*.dcm"))}
    for frame in pydicom.dcmread(
        tmp_path / "out/segmentation.dcm"
    ).PerFrameFunctionalGroupsSequence:
        reference = frame.DerivationImageSequence[0].SourceImageSequence[0]
        source = images[reference.ReferencedSOPInstanceUID]
        if form is enhanced:
            groups = source.PerFrameFunctionalGroupsSequence[reference.ReferencedFrameNumber - 1]
            time, source = (
                groups.FrameContentSequence[0].TemporalPositionIndex,
                groups.PlanePositionSequence[0],
            )
        else:
            time = source.SeriesNumber
        assert (time, source.ImagePositionPatient) == (
            2,
            frame.PlanePositionSequence[0].ImagePositionPatient,
        )


def test_a_models_mask_is_automatic_until_it_is_edited(phantom, tmp_path):
    made = analyze(phantom.exam, Options(model="demo", quality="preview", side="right"))
    path, *_ = write_analysis(made, tmp_path)
    types = [made.provenance.algorithm_type]
    for mask in (made.mask, phantom.truth, phantom.truth):
        write_volume(path, mask)
        write_analysis(again := analyze(phantom.exam, Options(mask=path)), tmp_path)
        types.append(again.provenance.algorithm_type)
    assert types == ["AUTOMATIC", "AUTOMATIC", "SEMIAUTOMATIC", "SEMIAUTOMATIC"]


def test_names_are_written_only_on_request_and_only_into_dicom(tmp_path):
    series = phantom_datasets(EXAM)
    for image in series[1]:
        image.SpecificCharacterSet, image.PatientName = "ISO_IR 100", "Müller^Phantom"
    analysis = analysed(read(series, tmp_path))
    assert not [
        path for path in write_analysis(analysis, tmp_path / "out") if path.suffix == ".dcm"
    ]
    for path in write_analysis(analysis, tmp_path / "out", dicom=True):
        assert ("Müller".encode() in path.read_bytes()) == (path.suffix == ".dcm")


def test_without_the_acquired_images_there_is_a_message_and_no_output(tmp_path):
    analysis = analysed(read(phantom_datasets(EXAM), tmp_path))
    for path in list(tmp_path.iterdir()):
        path.write_bytes(b"")
    for subject, message in ((analysis, "moved or changed"), (analysed(EXAM), "its DICOM folder")):
        with pytest.raises(MamaMiaError, match=message):
            write_analysis(subject, tmp_path / "out", dicom=True)
    assert not (tmp_path / "out").exists()


def test_outdated_dicom_is_removed_but_another_programs_is_not(tmp_path):
    analysis, folder = analysed(read(phantom_datasets(EXAM), tmp_path)), tmp_path / "out"
    write_analysis(analysis, folder, dicom=True)
    (folder / "segmentation.dcm").write_bytes(b"from another program")
    write_analysis(analysis, folder)
    assert [path.name for path in folder.glob("*.dcm")] == ["segmentation.dcm"]
