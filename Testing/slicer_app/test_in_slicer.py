import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def listed(folder):
    """The files that a CMakeLists.txt names, one to a line."""
    text = (folder / "CMakeLists.txt").read_text(encoding="utf-8")
    return re.findall(r"^  ([\w./-]+\.\w+)$", text, re.M)


@pytest.mark.parametrize(
    ("folder", "patterns"),
    [
        (ROOT, ["MamaMiaLib/**/*.*", "Resources/**/*.*", "pyproject.toml"]),
        (ROOT / "MamaMia", ["**/*.py"]),
    ],
)
def test_cmake_lists_every_file(folder, patterns):
    paths = (path for pattern in patterns for path in folder.glob(pattern))
    files = {path.relative_to(folder).as_posix() for path in paths if path.suffix != ".pyc"}
    assert set(listed(folder)) == files


@pytest.fixture
def installed(tmp_path):
    """The layout of the installed extension, under a path with an accent."""
    modules = tmp_path / "é/qt-scripted-modules"
    for folder in (ROOT, ROOT / "MamaMia"):
        for name in listed(folder):
            (modules / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(folder / name, modules / name)
    return modules


@pytest.mark.skipif(not os.environ.get("SLICER_EXECUTABLE"), reason="SLICER_EXECUTABLE is not set")
@pytest.mark.parametrize("layout", ["clone", "installed"])
def test_the_panel_in_desktop_slicer(layout, installed):
    modules = installed if layout == "installed" else ROOT / "MamaMia"
    screen = ["xvfb-run", "-a"] if sys.platform == "linux" and not os.environ.get("DISPLAY") else []
    command = [*screen, os.environ["SLICER_EXECUTABLE"], "--testing", "--no-splash"]
    command += ["--additional-module-paths", modules]
    command += ["--python-script", Path(__file__).with_name("run_in_slicer.py")]
    environment = os.environ | {"MAMAMIA_WORKER": sys.executable}
    done = subprocess.run(command, env=environment, capture_output=True, timeout=1200)
    output = (done.stdout + done.stderr).decode(errors="replace")
    assert done.returncode == 0, output
    assert re.search(r"Ran [1-9]\d* tests", output), output
    assert "Traceback" not in output, output
