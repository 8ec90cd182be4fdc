"""What a model sees of an exam. Training and inference both go through here."""

from collections.abc import Mapping

from MamaMiaLib.errors import MamaMiaError
from MamaMiaLib.exam.exam import Exam
from MamaMiaLib.imaging.grid import Grid
from MamaMiaLib.imaging.orientation import DICOM_ORDER, Plane, plane_of, reoriented
from MamaMiaLib.imaging.volume import Volume
from MamaMiaLib.tasks import Input


def model_order(grid: Grid, stated: Mapping[Plane, str]) -> str:
    """The storage order in which a model expects an exam of this plane."""
    plane = plane_of(grid)
    return stated.get(plane, DICOM_ORDER[plane])


def model_input(
    exam: Exam, kind: Input, channels: int, orientation: Mapping[Plane, str]
) -> list[Volume]:
    """The model's channels, in its storage order."""
    if kind == "phases" and len(exam.phases) < channels:
        raise MamaMiaError(
            f"The model takes {channels} phases, but the exam has {len(exam.phases)}. "
            "Add the later phases or choose another model."
        )
    phases = [phase.volume for phase in exam.phases]
    if kind == "subtraction":
        volumes = [exam.subtraction]
    else:
        volumes = phases[:channels] if kind == "phases" else [exam.reference.volume]
    return [reoriented(volume, model_order(exam.grid, orientation)) for volume in volumes]
