"""A box in patient space, at any angle."""

import itertools
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from MamaMiaLib.errors import MamaMiaError
from MamaMiaLib.imaging.grid import Grid, Region, bounds, overlap, region_between

_SLACK = 1e-4  # A voxel centre on a face is inside, however the arithmetic rounds.


@dataclass(frozen=True, eq=False)
class Box:
    """A centre, and one row per edge direction: the vector from the centre to a face."""

    centre: np.ndarray
    half_edges: np.ndarray

    @classmethod
    def between(cls, corner: ArrayLike, opposite: ArrayLike) -> "Box":
        """The box along the patient axes with these two opposite corners."""
        half = np.subtract(opposite, corner) / 2
        if not half.all():
            raise MamaMiaError("The box is flat. Give corners that differ in x, y and z.")
        return cls(np.add(corner, half), np.diag(np.abs(half)))

    @classmethod
    def around(cls, centre: ArrayLike, reach: float) -> "Box":
        """The cube that reaches this far from a point."""
        return cls(np.asarray(centre, float), np.eye(3) * reach)

    @classmethod
    def of(cls, grid: Grid, region: Region | None = None) -> "Box":
        """The box that the voxels of a region fill; by default, those of the whole grid."""
        start, stop = bounds(region or grid.whole)
        return cls(grid.points((start + stop - 1) / 2), grid.steps * (stop - start)[:, None] / 2)

    @property
    def corners(self) -> np.ndarray:
        """The eight corners."""
        return self.centre + np.array(list(itertools.product((-1, 1), repeat=3))) @ self.half_edges

    def contains(self, points: ArrayLike) -> np.ndarray:
        """Which points lie inside."""
        along = (np.asarray(points) - self.centre) @ np.linalg.inv(self.half_edges)
        limit = 1 + _SLACK / np.linalg.norm(self.half_edges, axis=1)
        return np.all(np.abs(along) <= limit, axis=-1)

    def region(self, grid: Grid) -> Region | None:
        """The part of a grid that holds every voxel inside the box, if there is one."""
        corners = grid.indices(self.corners)
        start, last = np.ceil(corners.min(0) - _SLACK), np.floor(corners.max(0) + _SLACK)
        return overlap(region_between(start, last + 1), grid.whole)
