"""Each command from start to exit, on a small input, a usual one and one ten times that.

python Benchmarks/scaling.py [exams] [cohorts]
"""

import itertools
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np

from MamaMiaLib import make_phantom
from MamaMiaLib.files import write_csv
from MamaMiaLib.imaging.grid import Grid
from MamaMiaLib.imaging.io import write_volume
from MamaMiaLib.imaging.volume import Volume
from MamaMiaLib.phantom.generator import GRIDS
from MamaMiaLib.phantom.marker import stamp
from MamaMiaLib.phantom.writing import write_phantom

SEED = 77
PYTHON = "from MamaMiaLib import *; analyze({!r}, Options(model='demo', pcr_model='demo-pcr'))"


def report(title, *arguments):
    """Run Python, and print its time and peak memory."""
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert not status, title
    print(
        f"  {title}: {time.perf_counter() - start:.1f} s, {usage.ru_maxrss / 1e6:.1f} GB",
        flush=True,
    )


def command(title, *arguments):
    """The same, for a command."""
    report(title, "-m", "MamaMiaLib", *arguments)


def finer(volume, factor):
    """The same picture in more voxels."""
    shape = np.round(np.multiply(volume.grid.shape, factor)).astype(int)
    array = volume.array[np.ix_(*((np.arange(size) / factor).astype(int) for size in shape))]
    return Volume(array, Grid.from_steps(shape, volume.grid.steps / factor, volume.grid.corners[0]))


def write_exam(folder, size, factor):
    """A phantom as DICOM. It has a process of its own, as a child's peak starts at its parent's."""
    phantom = make_phantom(SEED, grid=GRIDS[size])
    phases = tuple(replace(p, volume=finer(p.volume, factor)) for p in phantom.exam.phases)
    for phase in phases:
        stamp(phase.volume.array)
    exam, truth = replace(phantom.exam, phases=phases), finer(phantom.truth, factor)
    write_phantom(replace(phantom, exam=exam, truth=truth), folder, "dicom")
    print(exam.grid, flush=True)
    return ",".join(map(str, phantom.lesions[0].centre))


def exams(scratch):
    """The commands on one exam."""
    for size, factor in (("small", 1), ("clinical", 1), ("clinical", 10 ** (1 / 3))):
        (exam := scratch / f"{size}{factor}").mkdir()
        with ProcessPoolExecutor(1) as pool:
            point = pool.submit(write_exam, exam, size, factor).result()
        out = (("-o", scratch / f"{exam.name}-{number}") for number in itertools.count())
        models = ("--model", "demo", "--pcr-model", "demo-pcr")
        command("inspect", "inspect", exam)
        command("convert", "convert", exam, *next(out))
        command("analyze --point", "analyze", exam, f"--point={point}", *next(out))
        command("analyze, demo models, --dicom", "analyze", exam, *models, "--dicom", *next(out))
        report("Python's analyze", "-c", PYTHON.format(str(exam)))


def cohorts(scratch):
    """The commands on many cases. Their masks are the tiny phantom's."""
    rng, truth = np.random.default_rng(SEED), make_phantom(SEED, grid=GRIDS["tiny"]).truth
    write_volume(mask := scratch / "mask.nii.gz", truth)
    for count in (30, 1500, 15_000):
        print(count, "cases")
        (masks := scratch / f"masks{count}").mkdir()
        names, table = [f"case_{number}" for number in range(count)], scratch / f"{count}.csv"
        for name in names:
            (masks / f"{name}.nii.gz").hardlink_to(mask)
        rows = [(name, rng.integers(30, 80), rng.integers(2), rng.random()) for name in names]
        write_csv(table, ("patient_id", "age", "pcr", "score"), rows)
        out = ("-o", scratch / "scores")
        command("table", "table", table)
        command("evaluate pcr", "evaluate", "pcr", table, "--table", table, *out)
        command("evaluate masks", "evaluate", "masks", masks, masks, "--table", table, *out)
        command("evaluate lesions", "evaluate", "lesions", masks, masks, *out)


if __name__ == "__main__":
    for part in sys.argv[1:] or ("exams", "cohorts"):
        with tempfile.TemporaryDirectory() as folder:
            {"exams": exams, "cohorts": cohorts}[part](Path(folder))
