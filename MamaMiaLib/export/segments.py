"""A mask as named segments, the same in a .seg.nrrd file and in Slicer's scene."""

from dataclasses import dataclass

import numpy as np

from MamaMiaLib.export.terminology import NAMES, SEGMENT_IDS
from MamaMiaLib.imaging.components import components
from MamaMiaLib.imaging.orientation import reoriented
from MamaMiaLib.imaging.volume import Volume
from MamaMiaLib.lesions.labels import COLOURS, PRIMARY
from MamaMiaLib.tasks import Task

#: Lesions of equal rank take turns with these.
_PALETTE = (
    COLOURS[PRIMARY], (1.0, 0.75, 0.2), (0.35, 0.85, 0.45), (0.25, 0.75, 1.0), (0.8, 0.5, 1.0),
    (1.0, 0.55, 0.75), (0.3, 0.9, 0.85),
)  # fmt: skip


@dataclass(frozen=True, eq=False)
class Segment:
    """A label's voxels, or one lesion's, as a boolean part of the mask."""

    id: str
    name: str
    colour: tuple[float, float, float]
    label: int
    voxels: Volume


def segments_of(labels: Volume, task: Task) -> list[Segment]:
    """A segment for each label or, where lesions are equal, for each lesion, the largest first.

    There is always one to draw in, even if it is empty.
    """
    labels = labels.cropped()
    if task.has_primary:
        return [
            Segment(SEGMENT_IDS[n], NAMES[n], COLOURS[n], n, Volume(labels.array == n, labels.grid))
            for n in SEGMENT_IDS
        ]
    standard = reoriented(labels, "LPS")  # So that ties fall as in the lesion table.
    parts = sorted(components(standard.array), key=lambda part: -part[1].sum())
    lesions = [Volume(voxels, standard.grid.sliced(region)) for region, voxels in parts]
    return [
        Segment(f"Lesion{n}", f"Lesion {n}", _PALETTE[(n - 1) % len(_PALETTE)], PRIMARY, voxels)
        for n, voxels in enumerate(
            lesions or [Volume(np.zeros_like(labels.array, bool), labels.grid)], 1
        )
    ]


def label_of_segment(segment_id: str, task: Task) -> int | None:
    """What a segment counts as. Where lesions are equal, one that the user adds is a lesion too."""
    if not task.has_primary:
        return PRIMARY
    return next((label for label, known in SEGMENT_IDS.items() if known == segment_id), None)
