"""How far two masks overlap, and how far their surfaces lie apart.

Distances are between lists of surface points, so their cost goes by the lesions and not the image.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree
from surface_distance import lookup_tables

from MamaMiaLib.imaging.components import islands
from MamaMiaLib.imaging.grid import bounds, widened

#: The challenge divides its Hausdorff distance, in voxels, by this.
_CHALLENGE_VOXELS = 150
_NO_POINTS = np.zeros((0, 3), int)


def shared_voxels(first: np.ndarray, second: np.ndarray) -> int:
    """How many voxels are in both masks."""
    both = (np.logical_and(first[box], second[box]) for box in islands(first))
    return sum(int(np.count_nonzero(voxels)) for voxels in both)


def dice(first: np.ndarray, second: np.ndarray) -> float:
    """The Dice score. As in the challenge, it is 0 if both masks are empty."""
    sizes = int(np.count_nonzero(first) + np.count_nonzero(second))
    return float(2 * shared_voxels(first, second) / max(sizes, 1))


def normalised_hausdorff(reference: np.ndarray, prediction: np.ndarray) -> float:
    """The challenge's distance: the 95th percentile in voxels, whatever their size, over 150."""
    first, second = _boundary(reference), _boundary(prediction)
    if not len(first) or not len(second):
        return float(len(first) != len(second))
    both_ways = (_nearest(first, second), _nearest(second, first))
    return float(max(np.percentile(distances, 95) for distances in both_ways) / _CHALLENGE_VOXELS)


def _boundary(mask: np.ndarray) -> np.ndarray:
    """The voxels with a background face neighbour. Outside the image is not background."""
    points = [_NO_POINTS]
    for island in islands(mask):
        part = mask[region := widened(island, 1, mask.shape)]
        inner = ndimage.binary_erosion(part, border_value=1)
        points.append(np.argwhere(part & ~inner) + bounds(region)[0])
    return np.concatenate(points)


def _nearest(points: np.ndarray, targets: np.ndarray) -> np.ndarray:
    return KDTree(targets, balanced_tree=False, compact_nodes=False).query(points)[0]


@dataclass(frozen=True)
class Surfaces:
    """For each of two masks, its surface elements' areas and distances to the other surface."""

    areas: tuple[np.ndarray, np.ndarray]
    distances: tuple[np.ndarray, np.ndarray]

    @classmethod
    def of(cls, first: np.ndarray, second: np.ndarray, spacing: np.ndarray) -> "Surfaces":
        """The surfaces of two boolean masks, neither of them empty."""
        (a, areas_a), (b, areas_b) = _elements(first, spacing), _elements(second, spacing)
        # Rounded, so that a distance of exactly the tolerance is within it anywhere in the image.
        return cls((areas_a, areas_b), (_nearest(a, b).round(10), _nearest(b, a).round(10)))

    @property
    def hd95_mm(self) -> float:
        """The larger of the two distances within which 95% of a surface's area lies."""
        reaches = []
        for areas, distances in zip(self.areas, self.distances, strict=True):
            order = np.lexsort((areas, distances))
            last = int(np.searchsorted(np.cumsum(areas[order]) / areas.sum(), 0.95))
            reaches.append(float(distances[order][min(last, len(order) - 1)]))
        return max(reaches)

    def dice(self, tolerance_mm: float) -> float:
        """The share of both surfaces that lies within a tolerance of the other."""
        areas, distances = np.concatenate(self.areas), np.concatenate(self.distances)
        return float(areas[distances <= tolerance_mm].sum() / areas.sum())


def _elements(mask: np.ndarray, spacing: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The voxel corners at which marching cubes puts some surface, in mm, and how much it puts."""
    points, codes = [], []
    for island in islands(mask):
        padded = np.pad(mask[island], 1).view(np.uint8)
        z, y, x = np.subtract(padded.shape, 1)
        code = np.zeros((z, y, x), np.uint8)
        for (i, j, k), bit in np.ndenumerate(lookup_tables.ENCODE_NEIGHBOURHOOD_3D_KERNEL):
            code += padded[i : i + z, j : j + y, k : k + x] * np.uint8(bit)
        on_surface = (code != 0) & (code != 255)
        points.append(np.argwhere(on_surface) + bounds(island)[0])
        codes.append(code[on_surface])
    return np.concatenate(points) * spacing, _areas(tuple(spacing))[np.concatenate(codes)]


_areas = lru_cache(lookup_tables.create_table_neighbour_code_to_surface_area)
