"""The two labels of a mask: the primary tumour, and other findings."""

import numpy as np
from numpy.typing import ArrayLike

from MamaMiaLib.imaging.components import Part, components
from MamaMiaLib.imaging.grid import bounding_region
from MamaMiaLib.imaging.orientation import on_grid, reoriented
from MamaMiaLib.imaging.volume import Volume
from MamaMiaLib.tasks import BREAST, Task

PRIMARY, OTHER = 1, 2
COLOURS = {PRIMARY: (1.0, 0.33, 0.27), OTHER: (0.25, 0.75, 1.0)}
#: How far from a lesion a point may lie and still mean it.
POINT_REACH_MM = 10


def label_primary(mask: Volume, point: np.ndarray | None = None) -> Volume:
    """Label a binary mask. The primary is the part at the point or, without one, the largest."""
    standard = reoriented(mask, "LPS")  # So that a tie does not depend on storage order.
    labels, parts = Volume.zeros(standard.grid), components(standard.array)
    if point is None:
        ranks = [-float(voxels.sum()) for _, voxels in parts]
    else:
        ranks = [
            np.linalg.norm(labels[region].grid.points(np.argwhere(voxels)) - point, axis=1).min()
            for region, voxels in parts
        ]
    primary = int(np.argmin(ranks)) if parts and min(ranks) <= POINT_REACH_MM else None
    for index, (region, voxels) in enumerate(parts):
        labels.array[region][voxels] = PRIMARY if index == primary else OTHER
    return on_grid(labels, mask.grid, labels=True)


def labelled(mask: Volume, task: Task, point: np.ndarray | None = None) -> Volume:
    """Label a binary mask as its task does. Where no lesion is primary, each is 1."""
    return label_primary(mask, point) if task.has_primary else mask


def lesion_parts(labels: np.ndarray, task: Task) -> list[tuple[bool, Part]]:
    """Each lesion, and whether it is the primary tumour, which is one even if it is in pieces."""
    if not task.has_primary:
        return [(False, part) for part in components(labels)]
    parts = [(False, part) for part in components(labels == OTHER)]
    region = bounding_region(primary := labels == PRIMARY)
    return [*parts, (True, (region, primary[region]))] if region else parts


def without_lesion(labels: Volume, point: ArrayLike, task: Task = BREAST) -> Volume:
    """A copy without the lesion that has a voxel at this point."""
    return Volume(np.where(_lesion_at(labels, point, task), 0, labels.array), labels.grid)


def with_primary(labels: Volume, point: ArrayLike, task: Task = BREAST) -> Volume:
    """A copy in which the lesion at this point is primary, and all else is other findings."""
    others = (labels.array != 0) * np.uint8(OTHER)
    return Volume(np.where(_lesion_at(labels, point, task), PRIMARY, others), labels.grid)


def _lesion_at(labels: Volume, point: ArrayLike, task: Task) -> np.ndarray:
    voxel = tuple(labels.grid.indices(point).round().astype(int))
    lesion = np.zeros(labels.grid.shape, bool)
    for _, (region, voxels) in lesion_parts(labels.array, task):
        lesion[region] = voxels
        if lesion[voxel]:
            break
        lesion[region] = False
    return lesion
