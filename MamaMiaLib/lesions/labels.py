"""The two labels of a mask: the primary tumour, and other findings."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from MamaMiaLib.imaging.components import components
from MamaMiaLib.imaging.orientation import on_grid, reoriented
from MamaMiaLib.imaging.volume import Volume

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


def without_lesion(labels: Volume, point: ArrayLike) -> Volume:
    """A copy without the lesion that has a voxel at this point."""
    return Volume(np.where(_lesion_at(labels, point), 0, labels.array), labels.grid)


def with_primary(labels: Volume, point: ArrayLike) -> Volume:
    """A copy in which the lesion at this point is primary, and all else is other findings."""
    others = (labels.array != 0) * np.uint8(OTHER)
    return Volume(np.where(_lesion_at(labels, point), PRIMARY, others), labels.grid)


def _lesion_at(labels: Volume, point: ArrayLike) -> np.ndarray:
    voxel = tuple(labels.grid.indices(point).round().astype(int))
    if labels.array[voxel] == PRIMARY:
        return labels.array == PRIMARY
    parts, _ = ndimage.label(labels.array == OTHER, np.ones((3, 3, 3)))
    return (parts == parts[voxel]) & (parts != 0)
