"""What a worker can be asked to do. Masks travel cropped to their non-zero voxels."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from MamaMiaLib.analysis import masking, pipeline
from MamaMiaLib.analysis.options import Options
from MamaMiaLib.errors import MamaMiaError
from MamaMiaLib.exam.enhancement import doubt_about_order, require_enhancement
from MamaMiaLib.exam.exam import Exam, Phase
from MamaMiaLib.exam.motion import motion_mm, registered
from MamaMiaLib.exam.reading import read_exam, read_files
from MamaMiaLib.export.folder import place_files
from MamaMiaLib.export.formats import DICOM, FORMATS, render
from MamaMiaLib.export.result import result_of
from MamaMiaLib.imaging.orientation import DICOM_ORDER, orientation_of, paste, plane_of
from MamaMiaLib.imaging.volume import Volume
from MamaMiaLib.phantom.generator import make_phantom
from MamaMiaLib.phantom.marker import is_phantom
from MamaMiaLib.progress import Observer
from MamaMiaLib.provenance import Provenance
from MamaMiaLib.worker import model_jobs


class Jobs:
    """The worker's state is one exam, which a client sends once for many jobs."""

    def __init__(self) -> None:
        self._held: dict[str, Any] = {}
        self._exam: Exam | None = None

    def hold(self, held: dict[str, Any] | None) -> None:
        """Take a new exam, with the `order` of its phases and its `storage_order` on disk."""
        if held is not None:
            self._held, self._exam = held, None

    def run(self, name: str, arguments: dict[str, Any], observer: Observer) -> Any:
        """Run a job by name."""
        if name in _ON_THE_EXAM:
            if self._exam is None:
                exam, order = self._held["exam"], self._held["order"]
                exam = exam.reordered(order) if order else exam
                self._exam = exam.stored_as(self._held["storage_order"])
            return _ON_THE_EXAM[name](self._exam, observer, **arguments)
        if name not in _OTHERS:
            raise MamaMiaError(f"The worker does not know the job '{name}'. Update it.")
        return _OTHERS[name](observer, **arguments)


def _read(observer: Observer, path: str, choice: int | None = None) -> dict[str, Any]:
    return _for_display(read_exam(path, choice=choice, observer=observer))


def _read_files(observer: Observer, files: list[str], choice: int | None = None) -> dict[str, Any]:
    return _for_display(read_files(list(map(Path, files)), None, None, choice, observer))


def _assemble(
    observer: Observer, name: str, phases: list[Phase], ordered_by: str
) -> dict[str, Any]:
    for phase in phases:
        if not np.isfinite(phase.volume.array).all():
            raise MamaMiaError(
                f"{phase.source} holds NaN or infinite voxels. Replace those values."
            )
    return _for_display(Exam(name, tuple(phases), ordered_by))


def _phantom(observer: Observer) -> dict[str, Any]:
    observer.progress("Making a phantom")
    return _for_display(make_phantom().exam)


def _for_display(exam: Exam) -> dict[str, Any]:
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
        "subtraction": shown.subtraction,
        "storage_order": orientation_of(exam.grid),
        "phantom": is_phantom(exam),
    }


def _segment(exam: Exam, observer: Observer, options: Options) -> dict[str, Any]:
    require_enhancement(exam)
    mask, provenance, uncertainty = masking.segment(exam, options, observer)
    return {
        "mask": mask.cropped(),
        "provenance": provenance,
        "uncertainty": uncertainty and uncertainty.cropped(),
    }


def _forecast(exam: Exam, observer: Observer, options: Options) -> float:
    return masking.expected_seconds(exam, options, observer)


def _analysis(
    exam: Exam,
    observer: Observer,
    mask: Volume,
    provenance: Provenance,
    options: Options,
    uncertainty: Volume | None = None,
) -> pipeline.Analysis:
    def whole(part: Volume) -> Volume:
        paste(part, canvas := Volume.zeros(exam.grid))
        return canvas

    require_enhancement(exam)
    made = masking.Segmentation(whole(mask), provenance, uncertainty and whole(uncertainty))
    return pipeline.assess(exam, made, options, observer)


def _assess(exam: Exam, observer: Observer, **case: Any) -> dict[str, Any]:
    return result_of(_analysis(exam, observer, **case))


def _render(exam: Exam, observer: Observer, titles: list[str], **case: Any) -> dict[str, bytes]:
    analysis = _analysis(exam, observer, **case)
    observer.progress("Writing the results")
    return render(analysis, [kind for kind in (*FORMATS, DICOM) if kind.title in titles])


def _place(
    observer: Observer, files: dict[str, bytes], folder: str, exam_title: str, by_person: bool
) -> list[str]:
    return list(map(str, place_files(files, Path(folder), exam_title, by_person=by_person)))


def _formats(observer: Observer) -> list[dict[str, Any]]:
    return [{"title": f.title, "needs_environment": f.needs_environment} for f in FORMATS]


def _check(exam: Exam, observer: Observer) -> dict[str, Any]:
    return {"motion_mm": motion_mm(exam), "doubt": doubt_about_order(exam)}


def _register(exam: Exam, observer: Observer) -> dict[str, Any]:
    return _for_display(registered(exam, observer))


_ON_THE_EXAM: dict[str, Callable[..., Any]] = {
    "check": _check,
    "register": _register,
    "segment": _segment,
    "forecast": _forecast,
    "assess": _assess,
    "render": _render,
}
_OTHERS: dict[str, Callable[..., Any]] = {
    "read": _read,
    "read_files": _read_files,
    "assemble": _assemble,
    "phantom": _phantom,
    "place": _place,
    "formats": _formats,
    "list_models": model_jobs.list_models,
    "add_model": model_jobs.add,
    "get_model": model_jobs.get,
    "remove_model": model_jobs.remove,
}
