"""A 3-D array with its grid."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk
from numpy.typing import ArrayLike

from MamaMiaLib.imaging.grid import NOWHERE, Grid, Region, bounding_region


@dataclass(frozen=True, eq=False)
class Volume:
    """Voxels, and where they lie in the patient."""

    array: np.ndarray
    grid: Grid

    def __post_init__(self) -> None:
        if self.array.shape != self.grid.shape:
            raise ValueError(f"array has shape {self.array.shape}, but grid has {self.grid.shape}")

    @classmethod
    def zeros(cls, grid: Grid) -> "Volume":
        """An empty mask."""
        return cls(np.zeros(grid.shape, np.uint8), grid)

    def __getitem__(self, region: Region) -> "Volume":
        return Volume(self.array[region], self.grid.sliced(region))

    def cropped(self) -> "Volume":
        """A view of the tight box around the non-zero voxels; of one voxel if there are none."""
        return self[bounding_region(self.array) or NOWHERE]

    def transposed(self, order: Sequence[int]) -> "Volume":
        """A view with the array's axes in another order."""
        array, steps = self.array.transpose(order), self.grid.steps[list(order)]
        return Volume(array, Grid.from_steps(array.shape, steps, self.grid.affine[:3, 3]))

    def coarsened(self, millimetres: float) -> "Volume":
        """A view of every n-th voxel, with about this spacing."""
        strides = np.maximum(np.round(millimetres / self.grid.spacing + 1e-3), 1)
        return self[tuple(slice(None, None, int(stride)) for stride in strides)]

    def centre(self) -> np.ndarray:
        """The mean position of a boolean mask's voxels."""
        profiles = (self.array.sum(axis=others) for others in ((1, 2), (0, 2), (0, 1)))
        return self.grid.points([np.average(range(len(p)), weights=p) for p in profiles])

    def inner_point(self) -> np.ndarray:
        """A boolean mask's voxel nearest to its centre, which a ring does not hold."""
        points = self.grid.points(np.argwhere(self.array))
        return points[np.linalg.norm(points - points.mean(axis=0), axis=1).round(4).argmin()]

    def holds(self, point: ArrayLike) -> bool:
        """Whether there is a non-zero voxel at a point."""
        index = self.grid.indices(point).round().astype(int)
        return bool(((index >= 0) & (index < self.grid.shape)).all() and self.array[*index])

    def checksum(self) -> str:
        """The SHA-256 of a mask's labels, by which a later run sees whether they were changed."""
        return hashlib.sha256(np.ascontiguousarray(self.array, np.uint8).data).hexdigest()

    def to_sitk(self) -> sitk.Image:
        """A copy as a SimpleITK image."""
        image = sitk.GetImageFromArray(self.array)
        image.SetOrigin(self.grid.affine[:3, 3].tolist())
        image.SetSpacing(self.grid.spacing[::-1].tolist())
        image.SetDirection((self.grid.affine[:3, :3] / self.grid.spacing)[:, ::-1].ravel().tolist())
        return image


def grid_of(image: sitk.Image | sitk.ImageFileReader) -> Grid:
    """The spatial grid of a SimpleITK image with three or more dimensions."""
    dimension = image.GetDimension()
    direction = np.reshape(image.GetDirection(), (dimension, dimension))[:3, :3]
    steps = (direction * image.GetSpacing()[:3]).T[::-1]
    return Grid.from_steps(image.GetSize()[2::-1], steps, image.GetOrigin()[:3])
