"""From a path to an exam, whatever form it has."""

import os
import zipfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from MamaMiaLib.errors import MamaMiaError, explained
from MamaMiaLib.exam.breast_box import find_patient_file, read_breast_box
from MamaMiaLib.exam.dicom.scanning import scan
from MamaMiaLib.exam.dicom.selection import exam_from_frames
from MamaMiaLib.exam.exam import Exam, LeftOut, Phase
from MamaMiaLib.exam.image_files import exam_from_4d_file, exam_from_phase_files, is_phase_file
from MamaMiaLib.exam.motion import registered
from MamaMiaLib.exam.single_image import exam_among_files, exam_among_frames, exam_from_image
from MamaMiaLib.files import files_under, require_few_files, unpacked
from MamaMiaLib.imaging.io import is_image_file
from MamaMiaLib.progress import UNOBSERVED, Observer
from MamaMiaLib.tasks import TASKS, TaskName


@explained()
def read_exam(
    path: str | os.PathLike[str],
    *,
    task: TaskName = "breast",
    series: int | None = None,
    choice: int | None = None,
    phases: Sequence[int] | None = None,
    register: bool = False,
    patient_file: Path | None = None,
    observer: Observer = UNOBSERVED,
) -> Exam:
    """Read a DICOM folder or zip, a folder or zip of phase files, or a 4-D file.

    Args:
        path: Where the exam is.
        task: What is to be found. For brain metastases the exam is one contrast T1.
        series: Where DICOM files hold several dynamic series, a series number of the wanted one.
        choice: The number of one of the choices that an `AmbiguousError` has listed.
        phases: The phases to keep, pre-contrast first, by their place in the order found.
        register: Whether to correct rigid motion between the phases.
        patient_file: MAMA-MIA's patient JSON, if it is not where a download has it.
        observer: Hears of progress.
    """
    path = Path(path)
    if task not in TASKS:
        raise MamaMiaError(f"task must be one of {tuple(TASKS)}, not {task!r}.")
    if not path.exists():
        raise MamaMiaError(f"There is no file or folder {path}. Check the path.")
    if path.is_file() and is_image_file(path):
        exam = exam_from_4d_file(path) if TASKS[task].dynamic else exam_from_image(path, task)
    elif path.is_dir() or path.suffix.lower() == ".zip" or zipfile.is_zipfile(path):
        with unpacked(path) as folder:
            exam = read_files(files_under(folder), folder, series, choice, observer, task)
        if not path.is_dir():
            exam = replace(exam, phases=tuple(_zipped(p, folder, path) for p in exam.phases))
    else:
        raise MamaMiaError(
            f"{path} is not an exam. Give a DICOM folder or zip, a folder of phase files "
            "(NIfTI, NRRD, MHA) or a 4-D file."
        )
    if patient_file := patient_file or find_patient_file(path, exam.id):
        exam = replace(exam, breast_box=read_breast_box(patient_file, exam.grid))
    exam = exam if phases is None else exam.reordered(phases)
    return registered(exam, observer) if register else exam


def _zipped(phase: Phase, folder: Path, archive: Path) -> Phase:
    """The phase, with its files named within the zip instead of the folder it was unpacked to."""
    if phase.origin is None:
        return phase
    files = tuple(Path(file).relative_to(folder).as_posix() for file in phase.origin.files)
    return replace(
        phase, origin=replace(phase.origin, files=files, archive=str(archive.absolute()))
    )


def read_files(
    files: Sequence[Path],
    root: Path | None,
    series: int | None = None,
    choice: int | None = None,
    observer: Observer = UNOBSERVED,
    task: TaskName = "breast",
) -> Exam:
    """Read the exam among these files: from DICOM if it holds one, else from image files."""
    require_few_files(len(files), "The study")
    images = [file for file in files if is_image_file(file)]
    frames, left_out = scan([file for file in files if not is_image_file(file)], root, observer)
    if len(frames) > 1 or not any(map(is_phase_file, images)):
        left_out += [LeftOut(file.name, "an image file, not a phase here") for file in images]
        if not TASKS[task].dynamic:
            return exam_among_frames(frames, left_out, (series, choice), task, observer)
        return exam_from_frames(frames, left_out, series, choice, observer)
    left_out += [LeftOut(frame.path.name, "a lone DICOM image") for frame in frames]
    observer.progress("Reading the phases")
    if not TASKS[task].dynamic:
        return exam_among_files(images, left_out, choice, task)
    return exam_from_phase_files(images, left_out)
