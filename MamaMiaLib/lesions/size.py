"""Diameters, measured on the mask's surface: between the centres of its voxels' outer faces."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import ConvexHull, distance

from MamaMiaLib.imaging.volume import Volume

_FACES = np.concatenate([np.eye(3), -np.eye(3)]) / 2


@dataclass(frozen=True, eq=False)
class Size:
    """The longest diameter's two ends, and three sizes at right angles, the longest first."""

    ends: np.ndarray
    orthogonal_mm: tuple[float, float, float]


def hull_of(mask: Volume) -> np.ndarray:
    """The corners of the convex hull of a mask's surface."""
    filled = mask.array.any(axis=2)
    # Only the first and last voxel of a row can lie on the hull.
    first = mask.array.argmax(axis=2)[filled]
    last = mask.array.shape[2] - 1 - mask.array[..., ::-1].argmax(axis=2)[filled]
    voxels = np.vstack([np.column_stack([np.argwhere(filled), end]) for end in (first, last)])
    faces = (voxels[:, None] + _FACES).reshape(-1, 3)
    return mask.grid.points(faces[np.sort(ConvexHull(faces).vertices)])


def farthest_pair(points: np.ndarray) -> np.ndarray:
    """The indices of the two points that lie farthest apart."""
    distances = distance.cdist(points, points).round(4)  # Rounded, so that ties stay ties.
    return np.array(np.unravel_index(distances.argmax(), distances.shape))


def size_of(hull: np.ndarray) -> Size:
    """The longest diameter, the longest at right angles to it, and the width across both."""
    sizes, remaining = [], hull
    for _ in range(3):
        start, end = remaining[farthest_pair(remaining)]
        sizes.append(float(np.linalg.norm(end - start)))
        axis = (end - start) / sizes[-1]
        remaining = remaining - np.outer(remaining @ axis, axis)
    return Size(hull[farthest_pair(hull)], (sizes[0], sizes[1], sizes[2]))
