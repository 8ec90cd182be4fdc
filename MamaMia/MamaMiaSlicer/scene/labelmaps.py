"""Between a segment's binary labelmap and a volume on a part of the exam's grid."""

from typing import Any

import numpy as np
import slicer
import vtk

from MamaMiaLib.errors import MamaMiaError
from MamaMiaLib.imaging.box import Box
from MamaMiaLib.imaging.grid import NOWHERE, Grid
from MamaMiaLib.imaging.orientation import orientation_of, paste, reoriented
from MamaMiaLib.imaging.volume import Volume
from MamaMiaSlicer.scene import frames
from MamaMiaSlicer.scene.volumes import fill_image, ijk_to_ras, volume_from_image


def labelmap_of(segment: Any) -> Any:
    """A segment's image, which it may share with others, or None."""
    return segment.GetRepresentation("Binary labelmap")


def read_segment(node: Any, segment: Any, reference: Any, label: int = 1) -> Volume | None:
    """A segment's voxels as a label, cropped and in a volume's frame, if it has any."""
    if (image := labelmap_of(segment)) is None:
        raise MamaMiaError("The mask has no voxels. Give it a binary labelmap in Segmentations.")
    if image.IsEmpty() or not image.GetPointData().GetScalars():
        return None
    image.GetImageToWorldMatrix(matrix := vtk.vtkMatrix4x4())
    layer = volume_from_image(image, frames.between(node, reference) @ frames.to_array(matrix))
    own = Volume(layer.array == segment.GetLabelValue(), layer.grid).cropped()
    return Volume(own.array * np.uint8(label), own.grid) if own.array.any() else None


def write_segment(node: Any, segment_id: str, voxels: Volume, grid: Grid) -> None:
    """Replace a segment's voxels with those of a part of the grid."""
    voxels = reoriented(voxels, orientation_of(grid))
    image = slicer.vtkOrientedImageData()
    image.SetImageToWorldMatrix(ijk_to_ras(grid))
    fill_image(image, voxels.array.astype(np.uint8), tuple(corner_of(voxels, grid)))
    logic = slicer.vtkSlicerSegmentationsModuleLogic
    logic.SetBinaryLabelmapToSegment(image, node, segment_id, logic.MODE_REPLACE)


def placed(labels: Volume, grid: Grid) -> Volume:
    """Labels on their own part of a grid, cropped."""
    region = Box.of(labels.grid).region(grid) or NOWHERE
    paste(labels, canvas := Volume.zeros(grid.sliced(region)))
    return canvas.cropped()


def corner_of(part: Volume, grid: Grid) -> list[int]:
    """A grid's index of the first voxel of a part of it."""
    return grid.indices(part.grid.points((0, 0, 0))).round().astype(int).tolist()
