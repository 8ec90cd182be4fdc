"""Storage order: naming it, and changing it without moving a voxel in the patient.

Codes are SimpleITK's: the directions in which the column, row and slice index grow, such as LPS.
"""

import itertools
from typing import Literal

import numpy as np
import SimpleITK as sitk

from MamaMiaLib.imaging.box import Box
from MamaMiaLib.imaging.grid import Grid
from MamaMiaLib.imaging.volume import Volume

Plane = Literal["axial", "sagittal", "coronal"]

#: How scanners lay out each plane, with the slices sorted along the normal.
DICOM_ORDER: dict[Plane, str] = {"axial": "LPS", "sagittal": "PIR", "coronal": "LIP"}
_PATIENT_AXES = ("RL", "AP", "IS")
ALL_ORIENTATIONS = tuple(
    "".join(code)
    for axes in itertools.permutations(_PATIENT_AXES)
    for code in itertools.product(*axes)
)


def _patient_axes(code: str) -> list[int]:
    """For each array axis, the patient axis that it runs along."""
    return ["RLAPIS".index(letter) // 2 for letter in reversed(code)]


def orientation_of(grid: Grid) -> str:
    """The code of the storage order nearest to a grid, which may be oblique."""
    cosines = grid.steps / grid.spacing[:, None]
    axes = max(
        itertools.permutations(range(3)), key=lambda axes: np.abs(cosines[range(3), axes]).sum()
    )
    return "".join(_PATIENT_AXES[axes[i]][int(cosines[i, axes[i]] > 0)] for i in (2, 1, 0))


def plane_of(grid: Grid) -> Plane:
    """The acquisition plane. Its normal is the patient axis whose spacing is the odd one out."""
    x, y, z = np.log(grid.spacing[np.argsort(_patient_axes(orientation_of(grid)))])
    in_plane_difference: dict[Plane, float] = {
        "axial": abs(x - y),
        "sagittal": abs(y - z),
        "coronal": abs(x - z),
    }
    return min(in_plane_difference, key=lambda plane: round(in_plane_difference[plane], 3))


def orientation_plane(code: str) -> Plane:
    """The plane of the slices in a storage order."""
    planes: tuple[Plane, ...] = ("sagittal", "coronal", "axial")
    return planes[_patient_axes(code)[0]]


def reoriented(volume: Volume, code: str) -> Volume:
    """A view of the same voxels in another storage order."""
    current = orientation_of(volume.grid)
    order = [_patient_axes(current).index(axis) for axis in _patient_axes(code)]
    flips = tuple(slice(None, None, 1 if letter in current else -1) for letter in reversed(code))
    return volume.transposed(order)[flips]


def on_grid(
    volume: Volume, grid: Grid, *, labels: bool = False, transform: sitk.Transform | None = None
) -> Volume:
    """A volume on another grid: exact where only the storage order differs, else interpolated.

    A transform leads from a point of the grid to where the volume shows the same tissue.
    """
    turned = reoriented(volume, orientation_of(grid))
    if transform is None and turned.grid.matches(grid):
        return Volume(turned.array, grid)
    image = volume.to_sitk()
    resampled = sitk.Resample(
        image,
        Volume.zeros(grid).to_sitk(),
        transform=transform or sitk.Transform(),
        interpolator=sitk.sitkNearestNeighbor if labels else sitk.sitkLinear,
        outputPixelType=image.GetPixelID() if labels else sitk.sitkFloat32,
        # Zeros at the edge of a shifted pre-contrast phase would subtract to enhancement.
        useNearestNeighborExtrapolator=not labels,
    )
    return Volume(sitk.GetArrayFromImage(resampled), grid)


def paste(labels: Volume, canvas: Volume) -> None:
    """Copy the non-zero voxels of a small mask onto a large one, in patient space."""
    if region := Box.of(labels.grid).region(canvas.grid):
        part = on_grid(labels, canvas.grid.sliced(region), labels=True).array
        np.copyto(canvas.array[region], part, where=part != 0, casting="unsafe")
