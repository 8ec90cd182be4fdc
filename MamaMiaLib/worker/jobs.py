"""What a worker can be asked to do. Masks travel cropped to their non-zero voxels."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from MamaMiaLib.analysis import masking, pipeline
from MamaMiaLib.analysis.options import Options
from MamaMiaLib.errors import MamaMiaError
from MamaMiaLib.exam.enhancement import doubt_about_order, require_enhancement
from MamaMiaLib.exam.exam import Exam
from MamaMiaLib.exam.motion import motion_mm, registered
from MamaMiaLib.export.folder import place_files
from MamaMiaLib.export.formats import DICOM, FORMATS, render
from MamaMiaLib.export.result import result_of
from MamaMiaLib.imaging.orientation import paste
from MamaMiaLib.imaging.volume import Volume
from MamaMiaLib.progress import Observer
from MamaMiaLib.provenance import Provenance
from MamaMiaLib.worker import model_jobs, opening_jobs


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
                exam, order = self._held["exam"], self._held.get("order")
                exam = exam.reordered(order) if order else exam
                self._exam = exam.stored_as(self._held["storage_order"])
            return _ON_THE_EXAM[name](self._exam, observer, **arguments)
        if name not in _OTHERS:
            raise MamaMiaError(f"The worker does not know the job '{name}'. Update it.")
        return _OTHERS[name](observer, **arguments)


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
    return opening_jobs.for_display(registered(exam, observer))


_ON_THE_EXAM: dict[str, Callable[..., Any]] = {
    "check": _check,
    "register": _register,
    "segment": _segment,
    "forecast": _forecast,
    "assess": _assess,
    "render": _render,
}
_OTHERS: dict[str, Callable[..., Any]] = {
    "read": opening_jobs.read,
    "read_files": opening_jobs.read_study,
    "read_case": opening_jobs.read_case,
    "start_worklist": opening_jobs.start_worklist,
    "assemble": opening_jobs.assemble,
    "phantom": opening_jobs.phantom,
    "place": _place,
    "formats": _formats,
    "warm_up": model_jobs.warm_up,
    "list_models": model_jobs.list_models,
    "add_model": model_jobs.add,
    "get_model": model_jobs.get,
    "remove_model": model_jobs.remove,
}
