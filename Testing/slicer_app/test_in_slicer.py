import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from MamaMiaLib.cohort.versions import read_version
from MamaMiaLib.cohort.worklist import Worklist

from support.cohorts import rows_of
from support.command import mamamia, wait_until_gone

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


needs_slicer = pytest.mark.skipif(
    not os.environ.get("SLICER_EXECUTABLE"), reason="SLICER_EXECUTABLE is not set"
)


def in_slicer(*tests, modules=ROOT / "MamaMia", dies=False, **variables):
    """Run tests of this folder, or the module's own, in a new Slicer."""
    screen = ["xvfb-run", "-a"] if sys.platform == "linux" and not os.environ.get("DISPLAY") else []
    command = [*screen, os.environ["SLICER_EXECUTABLE"], "--testing", "--no-splash"]
    command += ["--additional-module-paths", modules]
    command += ["--python-script", Path(__file__).with_name("run_in_slicer.py")]
    variables |= {"MAMAMIA_WORKER": sys.executable, "TESTS": " ".join(tests)}
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, timeout=1200)
    output = (done.stdout + done.stderr).decode(errors="replace")
    assert (done.returncode != 0) == dies, output
    assert dies or re.search(r"Ran [1-9]\d* tests?", output), output
    assert "Traceback" not in output, output


@needs_slicer
def test_the_self_test_of_the_installed_extension(installed):
    in_slicer("MamaMia.MamaMiaTest", modules=installed)


@needs_slicer
def test_the_panel_in_a_clone():
    in_slicer("panel_cases")


@needs_slicer
def test_the_annotators_loop(few, tmp_path):
    mamamia("batch", few, "-o", work := tmp_path / "work", "--model", "demo")
    places = {"WORKLIST": str(work), "COHORT": str(few)}
    in_slicer("loop_cases.Loop.review_until_killed", dies=True, **places)
    assert (tmp_path / "about to die").exists()
    in_slicer("loop_cases.Loop.resume_and_finish", **places)
    mamamia("labels", "export", work, "-o", labels := tmp_path / "labels")
    assert sorted(row["edited"] for row in rows_of(labels / "labels.csv")) == list("0011")
    short = ("--from", "demo", "--folds", 2, "--epochs", 1, "--steps", 4)
    mamamia("train", "segmentation", labels, "-o", tmp_path / "run", "--name", "ours", *short)
    in_slicer("loop_cases.Loop.use_the_new_model", **places)


@needs_slicer
def test_slicer_killed_at_random_moments_loses_no_stroke(few, tmp_path):
    mamamia("batch", few, "-o", work := tmp_path / "work", "--model", "demo")
    for seed in range(5):
        in_slicer(
            "kill_cases.Kill.work_until_killed", dies=True, WORKLIST=str(work), SEED=str(seed)
        )
        wait_until_gone(map(int, (tmp_path / "workers").read_text().split()))
        (tmp_path / "workers").unlink()
        worklist = Worklist(work)
        strokes = list(map(json.loads, (tmp_path / "painted.jsonl").read_text().splitlines()))
        for name, *point in strokes:
            [head] = worklist.history(name).heads
            assert read_version(worklist, head).labels.holds(point)
    assert len(strokes) > 10
    assert len({name for name, *_ in strokes}) > 1
