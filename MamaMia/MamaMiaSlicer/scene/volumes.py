"""Between volume nodes and the library's volumes. The voxels are shared, not copied."""

from typing import Any

import numpy as np
import vtk
from vtk.util import numpy_support

from MamaMiaLib.imaging.grid import Grid
from MamaMiaLib.imaging.volume import Volume
from MamaMiaSlicer.scene.frames import FLIP, to_array, to_vtk

#: Between VTK's index (column, row, slice) and an array's, either way.
_SWAP = np.eye(4)[[2, 1, 0, 3]]


def volume_from_image(image: Any, ijk_to_ras: np.ndarray) -> Volume:
    """A vtkImageData, whose extent need not start at zero."""
    shape = image.GetDimensions()[::-1]
    array = numpy_support.vtk_to_numpy(image.GetPointData().GetScalars()).reshape(shape)
    corner = np.eye(4)
    corner[:3, 3] = image.GetExtent()[::2]
    return Volume(array, Grid(shape, FLIP @ ijk_to_ras @ corner @ _SWAP))


def volume_of(node: Any, frame: np.ndarray | None = None) -> Volume:
    """A volume node, in its own frame or in the one that the RAS matrix `frame` leads to."""
    node.GetIJKToRASMatrix(matrix := vtk.vtkMatrix4x4())
    ijk_to_ras = to_array(matrix) if frame is None else frame @ to_array(matrix)
    return volume_from_image(node.GetImageData(), ijk_to_ras)


def ijk_to_ras(grid: Grid) -> Any:
    """A grid's vtkMatrix4x4."""
    return to_vtk(FLIP @ grid.affine @ _SWAP)


def fill_image(image: Any, array: np.ndarray, corner: tuple[int, ...] = (0, 0, 0)) -> None:
    """Give a vtkImageData these voxels, from this array index on."""
    ends = [(start, start + size - 1) for start, size in zip(corner, array.shape, strict=True)]
    image.SetExtent([end for axis in ends[::-1] for end in axis])
    image.GetPointData().SetScalars(numpy_support.numpy_to_vtk(array.ravel()))


def fill_node(node: Any, volume: Volume) -> None:
    """Give a volume node these voxels and this geometry."""
    fill_image(image := vtk.vtkImageData(), volume.array)
    node.SetIJKToRASMatrix(ijk_to_ras(volume.grid))
    node.SetAndObserveImageData(image)


def set_window(node: Any, volume: Volume) -> None:
    """Show a volume from zero to just under its brightest tissue."""
    white = max(float(np.percentile(volume.coarsened(4).array, 99.9)), 1e-3)
    node.CreateDefaultDisplayNodes()
    node.GetDisplayNode().AutoWindowLevelOff()
    node.GetDisplayNode().SetWindowLevelMinMax(0, white)
