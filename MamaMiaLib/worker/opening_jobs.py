"""The worker's jobs that open an exam."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from MamaMiaLib.analysis.given_mask import earlier_result, given_labels, given_provenance, on_exam
from MamaMiaLib.cohort.case import Case
from MamaMiaLib.cohort.finding import find_cohort
from MamaMiaLib.cohort.worklist import Worklist, require_apart
from MamaMiaLib.errors import MamaMiaError
from MamaMiaLib.exam.exam import Exam, Phase
from MamaMiaLib.exam.motion import registered
from MamaMiaLib.exam.reading import read_exam, read_files
from MamaMiaLib.export.formats import MASK_FILE, UNCERTAINTY_FILE
from MamaMiaLib.imaging.io import read_volume
from MamaMiaLib.imaging.orientation import DICOM_ORDER, orientation_of, plane_of
from MamaMiaLib.imaging.volume import Volume
from MamaMiaLib.pcr.receptors import SUBTYPES
from MamaMiaLib.phantom.kinds import phantom_for
from MamaMiaLib.phantom.marker import is_phantom
from MamaMiaLib.progress import Observer
from MamaMiaLib.provenance import Provenance
from MamaMiaLib.tasks import TASKS, TaskName


def read(
    observer: Observer, path: str, choice: int | None = None, task: TaskName = "breast"
) -> dict[str, Any]:
    """The exam at a path."""
    return for_display(read_exam(path, task=task, choice=choice, observer=observer))


def read_study(
    observer: Observer, files: list[str], choice: int | None = None, task: TaskName = "breast"
) -> dict[str, Any]:
    """The exam among some files."""
    return for_display(read_files(list(map(Path, files)), None, None, choice, observer, task))


def read_case(observer: Observer, case: Case, task: TaskName, folder: str) -> dict[str, Any]:
    """A worklist's exam, with its mask before any review: a batch's, its own, or none."""
    exam, results = case.read(TASKS[task], observer), Path(folder)
    made = earlier_result(results)
    exam = registered(exam, observer) if made.get("exam", {}).get("registered") else exam
    mask, provenance, uncertainty = Volume.zeros(exam.grid), Provenance("given"), None
    if (results / MASK_FILE).exists() and made:
        mask = on_exam(read_volume(results / MASK_FILE), exam.grid)
        provenance = Provenance.of(made["segmentation"])
        if mask.checksum() != made["segmentation"]["mask_sha256"]:
            provenance = replace(
                given_provenance(results / MASK_FILE, mask, exam.title), edited=True
            )
        elif (results / UNCERTAINTY_FILE).exists():
            uncertainty = read_volume(results / UNCERTAINTY_FILE).cropped()
    elif case.mask:
        mask = given_labels(case.mask, exam.grid, exam.does)
    found = {"mask": mask.cropped(), "provenance": provenance, "uncertainty": uncertainty}
    subtype = (made.get("pcr", {}).get("receptors") or {}).get("subtype")
    receptors = dict(zip(("HR", "HER2"), SUBTYPES[subtype], strict=True)) if subtype else {}
    return found | {"checksum": exam.checksum(), "receptors": receptors, "shown": for_display(exam)}


def start_worklist(observer: Observer, cohort: str, folder: str, task: TaskName) -> None:
    """Make a worklist of a cohort that has no results yet."""
    observer.progress("Finding the exams")
    require_apart(Path(folder), Path(cohort))
    Worklist.create(Path(folder), task, find_cohort(cohort).cases)


def assemble(
    observer: Observer, name: str, phases: list[Phase], ordered_by: str, task: TaskName = "breast"
) -> dict[str, Any]:
    """The exam that some volumes form."""
    for phase in phases:
        if not np.isfinite(phase.volume.array).all():
            raise MamaMiaError(
                f"{phase.source} holds NaN or infinite voxels. Replace those values."
            )
    return for_display(Exam(name, tuple(phases), ordered_by, task=task))


def phantom(observer: Observer, task: TaskName = "breast") -> dict[str, Any]:
    """The task's phantom."""
    observer.progress("Making a phantom")
    return for_display(phantom_for(task).exam)


def for_display(exam: Exam) -> dict[str, Any]:
    """The exam as a viewer needs it: right-handed, and of one scalar type."""
    shown = exam.stored_as(DICOM_ORDER[plane_of(exam.grid)])
    types = {phase.volume.array.dtype for phase in exam.phases}
    scalar = types.pop() if len(types) == 1 else np.dtype(np.float32)
    scalar = scalar if scalar.itemsize <= 4 else np.dtype(np.float32)
    phases = (
        replace(phase, volume=Volume(phase.volume.array.astype(scalar, copy=False), shown.grid))
        for phase in shown.phases
    )
    return {
        "exam": replace(shown, phases=tuple(phases)),
        "subtraction": shown.enhanced,
        "storage_order": orientation_of(exam.grid),
        "phantom": is_phantom(exam),
    }
