"""What the user asks of an analysis."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

import numpy as np

from MamaMiaLib.errors import MamaMiaError
from MamaMiaLib.exam.exam import Side
from MamaMiaLib.imaging.box import Box
from MamaMiaLib.imaging.volume import Volume
from MamaMiaLib.provenance import Quality
from MamaMiaLib.tasks import Task, TaskName

#: As a model's name: use no model, even if the store has one.
NO_MODEL = "none"


@dataclass(frozen=True, eq=False)
class Options:
    """Every choice has a default. Points and boxes are in LPS millimetres."""

    #: By default the exam's own or, for an exam that is still to be read, "breast".
    task: TaskName | None = None
    #: A name in the store or a model's folder. By default, the store's only model of its kind.
    model: str | None = None
    pcr_model: str | None = None
    quality: Quality = "standard"
    #: These three confine a model's search. With no model, a point or a box outlines a lesion.
    point: Sequence[float] | None = None
    box: Box | None = None
    side: Side | None = None
    #: A mask to measure and classify, instead of making one.
    mask: Volume | str | os.PathLike[str] | None = None
    #: Hormone-receptor and HER2 status: positive, negative or unknown.
    hr: bool | None = None
    her2: bool | None = None
    device: str = "auto"
    #: What removes the skull. By default, nothing from an image that has none.
    strip_model: str | None = None

    def __post_init__(self) -> None:
        allowed = {
            "task": (*get_args(TaskName), None),
            "quality": get_args(Quality),
            "side": (*get_args(Side), None),
            "hr": (True, False, None),
            "her2": (True, False, None),
        }
        for name, values in allowed.items():
            if getattr(self, name) not in values:
                raise MamaMiaError(f"{name} must be one of {values}, not {getattr(self, name)!r}.")
        if self.point is not None and not (len(self.point) == 3 and np.isfinite(self.point).all()):
            raise MamaMiaError(f"point must be three numbers, not {self.point!r}.")
        segmenting = self.model not in (None, NO_MODEL) or self.box or self.side
        if self.mask is not None and (segmenting or self.point is not None):
            raise MamaMiaError(
                "A mask is measured as it is. Give no model, point, box or side with it."
            )

    def require_suited_to(self, task: Task) -> None:
        """Refuse what would be ignored."""
        if self.task not in (None, task.name):
            raise MamaMiaError(f"The exam was read for {task.name}. Read it for {self.task}.")
        of_response = self.pcr_model not in (None, NO_MODEL) or (self.hr, self.her2) != (None, None)
        if of_response and not task.dynamic:
            raise MamaMiaError(f"{task.name} has no pCR estimate. Give no pCR model or receptors.")
        if self.strip_model not in (None, NO_MODEL) and not task.stripped:
            raise MamaMiaError(f"{task.name} has no skull stripping. Give no model for it.")
