import re
import subprocess
import sys

from MamaMiaLib.phantom.dicom import phantom_datasets, write_datasets

from support.dicom import altered, program
from support.folders import content_of

PERSONAL = {"PatientName": "Quokka^Xenia", "PatientBirthDate": "19610713"}
#: The command, with every library's log turned up.
LOUD = "import logging; logging.basicConfig(level=1); from MamaMiaLib.cli import main; main()"


def test_a_whole_analysis_uses_no_network_and_names_the_patient_only_in_dicom(tiny, tmp_path):
    (exam := tmp_path / "Quokka Xenia").mkdir()
    series = [altered(phase, **PERSONAL) for phase in phantom_datasets(tiny.exam)]
    write_datasets(series, exam)
    (exam / "Quokka letter.txt").write_text("Dear colleague")
    trace = [
        program("strace"),
        "-f",
        "--seccomp-bpf",
        "-e",
        "trace=%network",
        "-o",
        tmp_path / "calls",
    ]
    models = ["--model", "demo", "--pcr-model", "demo-pcr", "--dicom"]
    command = [sys.executable, "-c", LOUD, "analyze", exam, "-o", tmp_path / "out", *models]
    done = subprocess.run([*trace, *command], capture_output=True, check=True)

    calls = (tmp_path / "calls").read_text()
    assert "exited with 0" in calls
    assert not re.findall(r"(?:connect|send\w*)\(.*AF_INET.*|listen\(.*", calls)
    written = content_of(tmp_path / "out") | {"log": done.stdout + done.stderr}
    naming = {name for name, data in written.items() if b"Quokka" in data or b"19610713" in data}
    assert naming == {"segmentation.dcm", "measurements.dcm"}
