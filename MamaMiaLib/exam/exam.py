"""An exam: its phases in order, on one grid. Some tasks have only one."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from MamaMiaLib.errors import MamaMiaError, listed
from MamaMiaLib.imaging.box import Box
from MamaMiaLib.imaging.grid import Grid
from MamaMiaLib.imaging.orientation import on_grid, plane_of, reoriented
from MamaMiaLib.imaging.volume import Volume
from MamaMiaLib.tasks import TASKS, Task, TaskName

Side = Literal["left", "right"]

ORDERED_BY_USER = "the user"


@dataclass(frozen=True)
class Origin:
    """Where a phase's DICOM images are: for each slice, a file and a frame in it."""

    files: tuple[str, ...]
    frames: tuple[int, ...]
    series_uid: str
    #: The zip within which the files are named, if they are in one.
    archive: str | None = None


@dataclass(frozen=True, eq=False)
class Phase:
    """One time point. `time_s` counts from the first phase, where times are known."""

    volume: Volume
    source: str
    time_s: float | None = None
    origin: Origin | None = None


@dataclass(frozen=True)
class LeftOut:
    """Something that lay with the exam but is not one of its phases."""

    source: str
    reason: str


@dataclass(frozen=True, eq=False)
class Exam:
    """The pre-contrast phase, then the post-contrast ones, all on the first post-contrast grid."""

    id: str
    phases: tuple[Phase, ...]
    ordered_by: str
    left_out: tuple[LeftOut, ...] = ()
    study_date: str | None = None
    study_uid: str | None = None
    breast_box: Box | None = None
    #: Whether the other phases have been registered to the first post-contrast one.
    registered: bool = False
    task: TaskName = "breast"

    def __post_init__(self) -> None:
        if not self.does.dynamic and len(self.phases) != 1:
            raise MamaMiaError(
                f"This task takes one {self.does.image}, and these are {len(self.phases)} volumes. "
                "Give only that one."
            )
        if self.does.dynamic and len(self.phases) < 2:
            found = f"only one phase ({self.phases[0].source})" if self.phases else "no phase"
            raise MamaMiaError(
                f"The exam has {found}. It needs the pre-contrast phase and at least one "
                "post-contrast phase: give the folder that holds them all."
                + describe_left_out(self.left_out)
            )
        object.__setattr__(self, "phases", tuple(map(self._aligned, self.phases)))

    def _aligned(self, phase: Phase) -> Phase:
        reference, grid = self.reference, phase.volume.grid
        if not Box.of(grid).contains(self.grid.corners.mean(axis=0)):
            raise MamaMiaError(
                f"{phase.source} does not cover the same part of the patient as "
                f"{reference.source}. Check that both belong to this exam."
            )
        return replace(phase, volume=on_grid(phase.volume, self.grid))

    @property
    def does(self) -> Task:
        """What the exam's task is like."""
        return TASKS[self.task]

    @property
    def reference(self) -> Phase:
        """The first post-contrast phase, or the only image."""
        return self.phases[self.does.dynamic]

    @property
    def enhanced(self) -> Volume:
        """The image in which lesions are bright: the subtraction, or the only image."""
        return self.subtraction if self.does.dynamic else self.reference.volume

    @property
    def grid(self) -> Grid:
        """The grid of every phase, and of every mask made from them."""
        return self.reference.volume.grid

    @property
    def title(self) -> str:
        """The ID and, where it is known, the date: what tells this exam from others."""
        return f"{self.id} {self.study_date or ''}".strip()

    @property
    def times_s(self) -> list[float] | None:
        """Each phase's time, if every phase has one."""
        times = [phase.time_s for phase in self.phases if phase.time_s is not None]
        return times if len(times) == len(self.phases) else None

    @cached_property
    def subtraction(self) -> Volume:
        """First post-contrast minus pre-contrast, in float, with its negatives."""
        pre, post = (phase.volume.array for phase in self.phases[:2])
        return Volume(np.subtract(post, pre, dtype=np.float32), self.grid)

    def reordered(self, numbers: Sequence[int]) -> "Exam":
        """The exam with these phases, in this order. The others are listed as left out."""
        available = range(len(self.phases))
        if len(set(numbers)) != len(numbers) or not set(numbers) <= set(available):
            raise MamaMiaError(
                f"Cannot take the phases {list(numbers)}. "
                f"Name each at most once, from 0 to {available[-1]}."
            )
        phases = [self.phases[number] for number in numbers]
        times = [phase.time_s for phase in phases if phase.time_s is not None]
        in_time = bool(times) and times == sorted(times) and self.times_s is not None
        return replace(
            self,
            phases=tuple(
                replace(phase, time_s=times[index] - times[0] if in_time else None)
                for index, phase in enumerate(phases)
            ),
            ordered_by=ORDERED_BY_USER,
            left_out=self.left_out
            + tuple(
                LeftOut(self.phases[number].source, "not chosen by the user")
                for number in available
                if number not in numbers
            ),
        )

    def stored_as(self, code: str) -> "Exam":
        """The same exam in another storage order."""
        phases = (replace(phase, volume=reoriented(phase.volume, code)) for phase in self.phases)
        return replace(self, phases=tuple(phases))

    def checksum(self) -> str:
        """What tells these images from others, in whatever order and type they are stored."""
        sample = reoriented(self.reference.volume, "LPS").coarsened(6).array
        return hashlib.sha256(np.ascontiguousarray(sample, np.float32).data).hexdigest()[:16]

    def require_origin(self) -> Origin:
        """Where the first post-contrast phase's DICOM images are, for results to refer to."""
        if (origin := self.reference.origin) is None:
            raise MamaMiaError(
                "DICOM results refer to the acquired images, but the first post-contrast phase is "
                "not as it was read from DICOM files. Open the exam from its DICOM folder."
            )
        return origin

    def summary(self) -> dict[str, Any]:
        """What was found, as plain data."""
        return {
            "id": self.id,
            "title": self.title,
            "study_date": self.study_date,
            "plane": plane_of(self.grid),
            "size": list(self.grid.shape[::-1]),
            "spacing_mm": self.grid.spacing[::-1].round(4).tolist(),
            "phases": [{"source": phase.source, "time_s": phase.time_s} for phase in self.phases],
            "ordered_by": self.ordered_by,
            "registered": self.registered,
            "left_out": [vars(item) for item in self.left_out],
        }


def describe_left_out(left_out: Sequence[LeftOut]) -> str:
    """Lines to end an error message with, so that the user sees where a phase may have gone."""
    lines = [f"{item.source}: {item.reason}" for item in left_out]
    return "\nLeft out:" + listed(lines) if lines else ""
