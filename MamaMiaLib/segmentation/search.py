"""The part of an exam in which to look for tumour."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from MamaMiaLib.errors import MamaMiaError
from MamaMiaLib.imaging.box import Box
from MamaMiaLib.imaging.grid import Grid, Region, bounding_region, overlap, widened
from MamaMiaLib.imaging.volume import Volume


@dataclass(frozen=True, eq=False)
class Search:
    """What lies inside all of some boxes, each under a name that a user understands."""

    boxes: dict[str, Box]

    def within(self, name: str, box: Box) -> "Search":
        """This search, confined further."""
        return Search(self.boxes | {name: box})

    def __str__(self) -> str:
        return " and ".join(self.boxes)

    def region(self, grid: Grid) -> Region:
        """The part of a grid that holds everything searched."""
        region: Region | None = grid.whole
        for box in self.boxes.values():
            covered = box.region(grid)
            region = region and covered and overlap(region, covered)
        if not region:
            low, high = grid.corners.min(axis=0).round(), grid.corners.max(axis=0).round()
            spans = ", ".join(
                f"{n} {a:g} to {b:g}" for n, a, b in zip("xyz", low, high, strict=True)
            )
            raise MamaMiaError(
                f"No part of the exam lies within {self}. The exam spans {spans}, in LPS "
                "millimetres; from Slicer's RAS, change the signs of x and y."
            )
        return region

    def contains(self, points: np.ndarray) -> np.ndarray:
        """Which points are searched."""
        inside = np.ones(points.shape[:-1], bool)
        for box in self.boxes.values():
            inside &= box.contains(points)
        return inside

    def confine(self, mask: Volume) -> Volume:
        """Clear a mask, in place, outside the search."""
        if self.boxes and (region := bounding_region(mask.array)):
            part = mask[region]
            voxels = np.argwhere(part.array)
            part.array[*voxels[~self.contains(part.grid.points(voxels))].T] = 0
        return mask

    def cuts(self, mask: Volume) -> bool:
        """Whether a mask reaches an edge of the search that is not the exam's own."""
        if not self.boxes or not (region := bounding_region(mask.array)):
            return False
        part = mask[widened(region, 1, mask.grid.shape)]
        neighbours = np.argwhere(ndimage.binary_dilation(part.array) & (part.array == 0))
        return not self.contains(part.grid.points(neighbours)).all()


EVERYWHERE = Search({})
