"""Each task's phantom."""

from collections.abc import Callable
from typing import Literal

from MamaMiaLib.imaging.grid import Grid
from MamaMiaLib.phantom.brain import HEAD_GRIDS, make_brain_phantom
from MamaMiaLib.phantom.generator import GRIDS, Phantom, make_phantom
from MamaMiaLib.tasks import TaskName

Size = Literal["tiny", "small", "clinical"]
_KINDS: dict[TaskName, tuple[Callable[..., Phantom], dict[str, Grid]]] = {
    "breast": (make_phantom, GRIDS),
    "brain-mets": (make_brain_phantom, HEAD_GRIDS),
}


def phantom_for(
    task: TaskName, seed: int = 0, size: Size = "small", lesions: int | None = None
) -> Phantom:
    """A task's phantom, by default with as many lesions as are usual for it."""
    make, grids = _KINDS[task]
    return make(seed, grid=grids[size], **({} if lesions is None else {"lesions": lesions}))
