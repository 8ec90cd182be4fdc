"""The voxel lattice of an image, and rectangular parts of it."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

#: A rectangular part of an array: one slice per axis, each with a start and a stop.
Region = tuple[slice, ...]
#: Where a mask lies that has no voxels.
NOWHERE: Region = (slice(0, 1),) * 3


def region_between(start: Iterable[int], stop: Iterable[int]) -> Region:
    """The region from one index up to, but without, another."""
    return tuple(slice(int(low), int(high)) for low, high in zip(start, stop, strict=True))


def bounds(region: Region) -> tuple[np.ndarray, np.ndarray]:
    """A region's start and stop indices."""
    return np.array([s.start for s in region]), np.array([s.stop for s in region])


def overlap(first: Region, second: Region) -> Region | None:
    """What two regions share, if anything."""
    (start, stop), (other_start, other_stop) = bounds(first), bounds(second)
    start, stop = np.maximum(start, other_start), np.minimum(stop, other_stop)
    return region_between(start, stop) if (start < stop).all() else None


def enclosing(regions: list[Region]) -> Region:
    """The smallest region that holds them all."""
    starts, stops = zip(*map(bounds, regions), strict=True)
    return region_between(np.min(starts, axis=0), np.max(stops, axis=0))


def shifted(region: Region, offset: np.ndarray) -> Region:
    """A region moved by a number of voxels along each axis."""
    start, stop = bounds(region)
    return region_between(start + offset, stop + offset)


def relative_to(region: Region, outer: Region) -> Region:
    """The same region, counted from the corner of another."""
    return shifted(region, -bounds(outer)[0])


def widened(region: Region, margin: ArrayLike, shape: tuple[int, ...]) -> Region:
    """A region with a margin of voxels, as far as the array reaches."""
    (start, stop), reach = bounds(region), np.asarray(margin)
    return region_between(np.maximum(start - reach, 0), np.minimum(stop + reach, shape))


def bounding_region(mask: np.ndarray) -> Region | None:
    """The tightest region around the non-zero voxels, if there are any."""
    region: list[slice] = []
    for axis in range(mask.ndim):
        others = tuple(other for other in range(mask.ndim) if other != axis)
        filled = np.flatnonzero(mask[tuple(region)].any(axis=others))
        if not filled.size:
            return None
        region.append(slice(int(filled[0]), int(filled[-1]) + 1))
    return tuple(region)


@dataclass(frozen=True, eq=False)
class Grid:
    """A shape, and the 4×4 matrix from array index (slice, row, column) to voxel centre."""

    shape: tuple[int, ...]
    affine: np.ndarray

    @classmethod
    def from_steps(cls, shape: Iterable[int], steps: ArrayLike, origin: ArrayLike) -> "Grid":
        """A grid from its first voxel and, for each array axis, the step to the next voxel."""
        affine = np.eye(4)
        affine[:3, :3], affine[:3, 3] = np.transpose(steps), origin
        return cls(tuple(int(size) for size in shape), affine)

    @property
    def steps(self) -> np.ndarray:
        """One row per array axis: the vector from a voxel to the next."""
        return self.affine[:3, :3].T

    @property
    def spacing(self) -> np.ndarray:
        """Millimetres between voxels, per array axis."""
        return np.linalg.norm(self.steps, axis=1)

    @property
    def voxel_ml(self) -> float:
        """The volume of one voxel."""
        return abs(float(np.linalg.det(self.steps))) / 1000

    @property
    def whole(self) -> Region:
        """The region that covers the grid."""
        return region_between((0, 0, 0), self.shape)

    @property
    def corners(self) -> np.ndarray:
        """The centres of the eight corner voxels."""
        return self.points(list(itertools.product(*((0, size - 1) for size in self.shape))))

    def points(self, indices: ArrayLike) -> np.ndarray:
        """Patient coordinates of array indices, which may be fractional."""
        return np.asarray(indices) @ self.steps + self.affine[:3, 3]

    def indices(self, points: ArrayLike) -> np.ndarray:
        """Fractional array indices of patient coordinates."""
        return (np.asarray(points) - self.affine[:3, 3]) @ np.linalg.inv(self.steps)

    def sliced(self, region: Region) -> "Grid":
        """The grid of `array[region]`. Slices may skip voxels or run backwards."""
        kept = [range(size)[part] for size, part in zip(self.shape, region, strict=True)]
        steps = self.steps * [[axis.step] for axis in kept]
        return Grid.from_steps(map(len, kept), steps, self.points([axis.start for axis in kept]))

    def matches(self, other: "Grid") -> bool:
        """Whether both put every voxel in the same place, to a fiftieth of a voxel."""
        return self.shape == other.shape and np.allclose(
            self.corners, other.corners, rtol=0, atol=self.spacing.min() / 50
        )

    def __str__(self) -> str:
        size = "×".join(map(str, self.shape[::-1]))
        return f"{size} voxels of {'×'.join(f'{mm:.3g}' for mm in self.spacing[::-1])} mm"
