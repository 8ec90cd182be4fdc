import json
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from MamaMiaLib import MamaMiaError, read_exam
from MamaMiaLib.cli.arguments import numbers
from MamaMiaLib.imaging.io import read_volume
from MamaMiaLib.phantom.writing import write_phantom

from support.command import mamamia
from support.exams import dice
from support.models import tiny_plans, write_nnunet


@pytest.fixture(scope="module")
def exam(phantom, tmp_path_factory):
    folder = tmp_path_factory.mktemp("exam")
    write_phantom(phantom, folder, "nifti")
    return folder


def result_in(folder):
    return json.loads((folder / "result.json").read_text(encoding="utf-8"))


def test_help_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "MamaMiaLib", "--help"]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"torch", "numpy", "SimpleITK"}


def test_the_demo_finds_the_phantoms_lesions_and_names_nobody(tmp_path):
    output = mamamia("demo", "-o", tmp_path)
    result = result_in(tmp_path)
    truth = read_volume(tmp_path / "exam/PHANTOM_000_mask.nii.gz")
    assert dice(read_volume(tmp_path / "mask.nii.gz").array, truth.array) > 0.9
    assert [lesion["side"] for lesion in result["lesions"]] == ["right", "left"]
    assert (result["format_version"], result["segmentation"]["model"]) == (1, "demo")
    assert 0 < result["segmentation"]["passes"] < result["segmentation"]["passes_total"]
    assert (result["pcr"]["basis"], result["pcr"]["probability"] > 0.5) == ("images", True)
    doubt, made = read_volume(tmp_path / "uncertainty.nii.gz"), result["segmentation"]
    assert doubt.array[*doubt.grid.indices(made["most_doubtful_point"]).round().astype(int)] > 20
    assert np.count_nonzero(doubt.array) < doubt.array.size / 20
    assert f"agree {made['agreement']:.0%} on this mask" in output
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "Phantom^Breast" not in output + json.dumps(result) + page


def test_phantom_inspect_and_convert_work_together(tmp_path):
    mamamia("phantom", "-o", tmp_path / "dicom", "--format", "dicom", "--seed", 4)
    found = json.loads(mamamia("inspect", tmp_path / "dicom", "--json"))
    assert (len(found["phases"]), found["ordered_by"]) == (5, "AcquisitionTime")
    assert [item["source"] for item in found["left_out"]] == ["PHANTOM_004_mask.nii.gz"]
    mamamia("convert", tmp_path / "dicom", "-o", tmp_path / "nifti")
    written = read_volume(tmp_path / "nifti/PHANTOM_004_subtraction.nii.gz")
    np.testing.assert_array_equal(written.array, read_exam(tmp_path / "nifti").subtraction.array)
    assert "own files" in mamamia(
        "convert", tmp_path / "nifti", "-o", tmp_path / "nifti", fails=True
    )
    assert "ordered by file name" in mamamia("inspect", tmp_path / "nifti")


def test_a_point_and_receptors_need_no_model(exam, tmp_path):
    mamamia("analyze", exam, "-o", tmp_path, "--point=-62,-29,9", "--hr", "NEG", "--her2", "pos")
    result = result_in(tmp_path)
    assert result["lesions"][0]["volume_ml"] == pytest.approx(20, rel=0.3)
    assert (result["pcr"]["basis"], result["pcr"]["score"]) == ("receptors", None)
    assert "no acquisition times" in result["kinetics"]["method"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "models add'.\n  To do without: give --point"),
        (["--model", "absent"], "no model 'absent'"),
        (["--model", "demo-pcr"], "is a pCR model"),
        (["--point=1,2"], "needs 3 numbers"),
        (["--box=1,2,3,1,5,6"], "flat"),
        (["--hr", "maybe"], "pos or neg"),
        (["--mask", "absent.nii"], "no file absent.nii"),
        (["--phases", "0"], "only one phase"),
    ],
)
def test_a_failure_is_one_message_and_no_output(exam, tmp_path, arguments, message):
    assert message in mamamia("analyze", exam, "-o", tmp_path / "out", *arguments, fails=True)
    assert not list(tmp_path.iterdir())


def test_the_siemens_exam_runs_with_an_imported_model(public_data, tmp_path):
    exam, plans = public_data / "siemens-dce-slab.zip", tiny_plans(patch_size=[16, 128, 128])
    mamamia(
        "models",
        "add",
        write_nnunet(tmp_path / "m", plans),
        "--name",
        "m",
        "--input",
        "subtraction",
    )
    assert "subtraction" in mamamia("models", "list")
    mamamia("analyze", exam, "-o", tmp_path, "--quality", "preview", "--side", "left")
    assert read_volume(tmp_path / "mask.nii.gz").grid.matches(read_exam(exam).grid)
    assert {lesion["side"] for lesion in result_in(tmp_path)["lesions"]} == {"left"}
    assert "phantoms only" in mamamia(
        "analyze", exam, "-o", tmp_path, "--model", "demo", fails=True
    )
    mamamia("models", "remove", "m")


def test_the_doctor_names_the_device():
    assert "Device used" in mamamia("doctor")


@given(
    st.lists(st.floats(-999, 999), min_size=3, max_size=3),
    st.sampled_from([",", ", ", ";", " "]),
    st.sampled_from(["{}", "({})", " [{}] "]),
)
def test_a_point_may_be_typed_or_pasted(point, separator, frame):
    assert numbers(frame.format(separator.join(map(str, point))), "--point", 3) == point


@pytest.mark.parametrize("text", ["1,5 2,5 3,5", "1,2,nan", "", "a,b,c"])
def test_an_unclear_point_is_refused(text):
    with pytest.raises(MamaMiaError):
        numbers(text, "--point", 3)


def test_a_table_gives_the_receptors_and_dicom_is_written_on_request(phantom, tmp_path):
    write_phantom(phantom, tmp_path / "exam", "dicom")
    (table := tmp_path / "t.csv").write_text("Cohort\nID;HR;HER2\nphantom_000;negative;3+\nB;?;0")
    assert [row["her2"] for row in json.loads(mamamia("table", table, "--json"))] == [True, False]
    options = ("--point=-62,-29,9", "--table", table, "--hr", "pos", "--dicom", "--register")
    output = mamamia("analyze", tmp_path / "exam", "-o", tmp_path / "out", *options)
    assert result_in(tmp_path / "out")["pcr"]["receptors"]["subtype"] == "HR+/HER2+"
    assert "Motion left after correction" in output
    assert len(list(tmp_path.glob("out/*.dcm"))) == 2
