"""Cut or garbled input gives the right result or a message: no hang, and no traceback."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from MamaMiaLib import ImportChoices, MamaMiaError, Options, add_model, analyze, read_exam
from MamaMiaLib.imaging.io import write_volume
from MamaMiaLib.phantom.dicom import phantom_datasets, write_datasets

from support.dicom import EXAM, assert_is_the_exam
from support.models import write_nnunet


def cuts_of(path, count=12):
    """Leave ever other beginnings of a file in its place."""
    whole = path.read_bytes()
    most = len(whole) - 12  # A compressed NRRD loses no voxel with its last bytes.
    for length in (0, most, *np.random.default_rng(0).integers(most, size=count)):
        path.write_bytes(whole[:length])
        yield
    path.write_bytes(whole)


@pytest.mark.parametrize("form", ["nii.gz", "nii", "nrrd", "mha", "dcm", "zip"])
def test_a_cut_exam_is_never_read_as_a_whole_one(form, tmp_path):
    (exam := tmp_path / "exam").mkdir()
    if form in ("dcm", "zip"):
        write_datasets(phantom_datasets(EXAM), exam)
    else:
        for number, phase in enumerate(EXAM.phases):
            write_volume(exam / f"case_000{number}.{form}", phase.volume)
    victim = sorted(exam.iterdir())[1]
    if form == "zip":
        exam = victim = Path(shutil.make_archive(str(exam), "zip", exam))
    assert_is_the_exam(read_exam(exam))
    for _ in cuts_of(victim):
        with pytest.raises(MamaMiaError, match=r"truncated|missing|cut short"):
            read_exam(exam)


def test_a_cut_model_is_neither_added_nor_run(tmp_path, tiny):
    folder = write_nnunet(tmp_path / "model")
    for name in ("fold_1/checkpoint_final.pth", "plans.json"):
        for _ in cuts_of(folder / name, 5):
            with pytest.raises(MamaMiaError, match=r"truncated|not valid JSON"):
                add_model(folder, "mine", ImportChoices("subtraction"))
    model = add_model(folder, "mine", ImportChoices("subtraction"))
    for name in ("member_1.safetensors", "model.json"):
        for _ in cuts_of(model.folder / name, 2):
            with pytest.raises(MamaMiaError, match=r"is damaged|not valid JSON"):
                analyze(tiny.exam, Options(model="mine"))


@pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory is Linux's")
@pytest.mark.parametrize("kind", ["dicom", "messages"])
def test_hundreds_of_mutations_under_a_cap_on_time_and_memory(kind, tmp_path):
    command = [sys.executable, "-m", "support.mutations", kind, tmp_path, "0", "400"]
    done = subprocess.run(
        command, cwd=Path(__file__).parents[1], capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stderr[-3000:]
    worked, refused = map(int, done.stdout.split())
    assert (worked + refused, min(worked, refused) > 20) == (400, True)
