"""Each command from start to exit, on a small input, a usual one and one ten times that.

python Benchmarks/scaling.py [exams] [scores] [cohorts] [models]
"""

import itertools
import os
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np

from MamaMiaLib import make_phantom
from MamaMiaLib.cohort.sitting import Sitting
from MamaMiaLib.cohort.worklist import Worklist
from MamaMiaLib.files import write_csv, write_json
from MamaMiaLib.imaging.grid import Grid
from MamaMiaLib.imaging.io import write_volume
from MamaMiaLib.imaging.volume import Volume
from MamaMiaLib.phantom.generator import GRIDS
from MamaMiaLib.phantom.marker import stamp
from MamaMiaLib.phantom.writing import write_phantom
from MamaMiaLib.progress import UNOBSERVED
from MamaMiaLib.resources import BUNDLED_MODELS
from MamaMiaLib.worker.opening_jobs import read_case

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


def apart(function, *arguments):
    """A call's value, from a process of its own, as a child's peak starts at its parent's."""
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(function, *arguments).result()


def finer(volume, factor):
    """The same picture in more voxels."""
    shape = np.round(np.multiply(volume.grid.shape, factor)).astype(int)
    array = volume.array[np.ix_(*((np.arange(size) / factor).astype(int) for size in shape))]
    return Volume(array, Grid.from_steps(shape, volume.grid.steps / factor, volume.grid.corners[0]))


def write_exam(folder, size, factor):
    """A phantom as DICOM."""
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
        point = apart(write_exam, exam, size, factor)
        out = (("-o", scratch / f"{exam.name}-{number}") for number in itertools.count())
        models = ("--model", "demo", "--pcr-model", "demo-pcr")
        command("inspect", "inspect", exam)
        command("convert", "convert", exam, *next(out))
        command("analyze --point", "analyze", exam, f"--point={point}", *next(out))
        command("analyze, demo models, --dicom", "analyze", exam, *models, "--dicom", *next(out))
        report("Python's analyze", "-c", PYTHON.format(str(exam)))


def scores(scratch):
    """The commands that score many cases. Their masks are the tiny phantom's."""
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


def accept_all(folder):
    """Accept each of a batch's masks as it is."""
    sitting = Sitting(worklist := Worklist(folder), "Benchmark")
    for name in worklist.cases:
        found = read_case(UNOBSERVED, worklist.located(name), "breast", str(folder / name))
        sitting.open(name, found["checksum"], found["mask"], found["provenance"])
        for point in sitting.unconfirmed(found["mask"]):
            sitting.confirm(point)
        sitting.save(found["mask"], found["provenance"], "", "accepted")


def cohorts(scratch):
    """From tiny phantoms to labels and models. Each training is as short as it can be."""
    size = {"slices": [4, 4], "in_plane": [16, 16], "batch_size": [16, 16]}
    write_json(space := scratch / "space.json", size | {"model_key": ["mc3_18"]})
    trial = {"model_key": "mc3_18", "target_size": [4, 16, 16], "batch_size": 16}
    write_json(config := scratch / "trial.json", trial)
    for count in (30, 80, 800):
        print(count, "cases")
        exams, work, labels = (scratch / f"{name}{count}" for name in ("exams", "work", "labels"))

        def named(name, count=count):
            return "--name", f"{name}{count}", "-o", scratch / f"{name}{count}"

        tiny = ("--size", "tiny", "--lesions", 1, "--seed", 5000)
        command("phantom --cases", "phantom", "-o", exams, "--cases", count, *tiny)
        batch = ("batch", exams, "-o", work, "--model", "demo", "--pcr-model", "demo-pcr")
        command("batch --quality preview", *(batch := (*batch, "--quality", "preview")))
        command("batch, with nothing left to do", *batch)
        apart(accept_all, work)
        command("labels summary", "labels", "summary", work)
        command("labels export", "labels", "export", work, "-o", labels)
        short = ("--folds", 2, "--epochs", 1)
        further = (*short, "--steps", 10, "--from", "demo")
        command("train segmentation", "train", "segmentation", labels, *named("seg"), *further)
        fresh = (*short, "--pretrained", "none")
        command("train pcr", "train", "pcr", exams, *named("pcr"), *fresh, "--config", config)
        search = (*fresh, "--space", space, "--trials", 2, "--keep", 1)
        command("tune pcr", "tune", "pcr", exams, *named("tuned"), *search)
        copy = ("--model", "demo-pcr", *named("calibrated")[:2])
        command("calibrate pcr", "calibrate", "pcr", exams, *copy)


def write_model(folder, name):
    """Five folds of a published configuration."""
    from plans import write_full_size  # With torch, this process would set every peak.

    write_full_size(folder, name)


def models(scratch):
    """The store's commands, on the demo model and on the two published configurations."""
    shutil.copytree(BUNDLED_MODELS / "demo", scratch / "small")
    for name in ("small", "baseline", "fme"):
        if not (folder := scratch / name).exists():
            apart(write_model, folder, name)
        megabytes = sum(file.stat().st_size for file in folder.rglob("*")) / 1e6
        print(f"{name}, {megabytes:.0f} MB")
        command("models add", "models", "add", folder, "--name", name, "--input", "subtraction")
        command("models list", "models", "list")
        command("models remove", "models", "remove", name)
    command("doctor", "doctor")
    command("demo", "demo", "-o", scratch / "demo")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (exams, scores, cohorts, models)}
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as folder:
            os.environ["MAMAMIA_HOME"] = str(Path(folder, "home"))
            parts[name](Path(folder))
