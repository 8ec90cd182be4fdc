"""Kills, full disks, cut files and garbled input, all from seeds."""

import shutil
import subprocess

import pytest

from MamaMiaLib import analyze, make_phantom
from MamaMiaLib.phantom.generator import GRIDS

from support.cohorts import QUICK


@pytest.fixture(scope="session")
def tiny():
    return make_phantom(1, grid=GRIDS["tiny"])


@pytest.fixture(scope="session")
def analysis(tiny):
    return analyze(tiny.exam, QUICK)


class Disk:
    """A real file system of 8 MB."""

    def __init__(self, folder):
        self.folder = folder

    def mount(self, options):
        command = ["mount", "-t", "tmpfs", "-o", options, "tmpfs", self.folder]
        return subprocess.run(command, capture_output=True).returncode == 0

    def leave_free(self, size):
        (ballast := self.folder / "ballast").unlink(missing_ok=True)
        ballast.write_bytes(bytes(max(shutil.disk_usage(self.folder).free - size, 0)))


@pytest.fixture
def disk(tmp_path):
    (disk := Disk(tmp_path / "disk")).folder.mkdir()
    if not (shutil.which("mount") and disk.mount("size=8m")):
        pytest.skip("a small disk cannot be mounted here")
    yield disk
    subprocess.run(["umount", "--lazy", disk.folder], check=True)
