"""Batches of phantoms, and reviewers who work on them without Slicer."""

import csv
from dataclasses import replace

import numpy as np

from MamaMiaLib import Options
from MamaMiaLib.cohort.sitting import Sitting
from MamaMiaLib.cohort.worklist import Worklist
from MamaMiaLib.imaging.volume import Volume
from MamaMiaLib.progress import UNOBSERVED
from MamaMiaLib.worker.opening_jobs import read_case

QUICK = Options(model="demo", quality="preview")
QUICK_OPTIONS = ("--model", "demo", "--quality", "preview")


def rows_of(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def sit_at(folder, name, reviewer="A"):
    """A reviewer who has just opened a case."""
    sitting = Sitting(worklist := Worklist(folder), reviewer)
    found = read_case(UNOBSERVED, worklist.located(name), worklist.task.name, str(folder / name))
    sitting.open(name, found["checksum"], found["mask"], found["provenance"])
    return sitting


def erase(sitting, voxels=1):
    """Take so many voxels off the primary tumour, and save."""
    array = sitting.version.labels.array.copy()
    array[*np.argwhere(array == 1)[:voxels].T] = 0
    edited = replace(sitting.version.provenance, edited=True)
    sitting.save(Volume(array, sitting.version.labels.grid), edited, sitting.comment)


def judge(sitting, verdict="accepted", comment=""):
    for point in sitting.unconfirmed(sitting.version.labels):
        sitting.confirm(point)
    sitting.save(sitting.version.labels, sitting.version.provenance, comment, verdict)
