"""Every lesion in a labelled mask, measured."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import ConvexHull

from MamaMiaLib.exam.anatomy import Anatomy
from MamaMiaLib.exam.exam import Exam, Side
from MamaMiaLib.imaging.orientation import reoriented
from MamaMiaLib.imaging.volume import Volume
from MamaMiaLib.lesions.kinetics import Kinetics, kinetics_of
from MamaMiaLib.lesions.labels import lesion_parts
from MamaMiaLib.lesions.size import farthest_pair, hull_of, size_of
from MamaMiaLib.lesions.timing import Timing

Point = tuple[float, ...]


@dataclass(frozen=True)
class Lesion:
    """One lesion's measurements. Points are LPS millimetres."""

    primary: bool
    volume_ml: float
    longest_diameter_mm: float
    orthogonal_sizes_mm: tuple[float, float, float]
    side: Side | None
    quadrant: str | None
    kinetics: Kinetics | None
    centre: Point
    #: The lesion's voxel nearest to its centre, which a ring or a lesion in pieces does not hold.
    inner_point: Point
    diameter_ends: tuple[Point, ...]
    box: tuple[Point, Point]


@dataclass(frozen=True)
class Findings:
    """The lesions, primary first and then by size, and what they amount to in each breast."""

    lesions: tuple[Lesion, ...]
    #: The longest distance across all foci of a side.
    extent_mm: dict[str, float]
    timing: Timing | None

    @property
    def primary(self) -> Lesion | None:
        """The primary tumour, if the mask has one."""
        return next((lesion for lesion in self.lesions if lesion.primary), None)


def measure(exam: Exam, labels: Volume) -> Findings:
    """Measure each lesion of a labelled mask."""
    labels = reoriented(labels, "LPS")  # So that no figure depends on storage order.
    phases = [reoriented(phase.volume, "LPS").array for phase in exam.phases]
    anatomy, timing = Anatomy(exam), Timing.of(exam) if exam.does.dynamic else None
    lesions = []
    hulls: dict[str, list[np.ndarray]] = {}
    for primary, (region, voxels) in lesion_parts(labels.array, exam.does):
        mask = Volume(voxels, labels.grid.sliced(region))
        signals = np.stack([phase[region] for phase in phases], dtype=float)
        kinetics = kinetics_of(signals, voxels, timing, mask.grid.voxel_ml) if timing else None
        hull = hull_of(mask)
        lesions.append(_lesion(primary, mask, hull, kinetics, anatomy))
        hulls.setdefault(lesions[-1].side or "unknown", []).append(hull)
    lesions.sort(key=lambda lesion: (not lesion.primary, -lesion.volume_ml))
    extents = {side: _extent(np.vstack(hulls[side])) for side in sorted(hulls) if exam.does.paired}
    return Findings(tuple(lesions), extents, timing)


def _lesion(
    primary: bool, mask: Volume, hull: np.ndarray, kinetics: Kinetics | None, anatomy: Anatomy
) -> Lesion:
    centre, size = mask.centre(), size_of(hull)
    return Lesion(
        primary=primary,
        volume_ml=int(mask.array.sum()) * mask.grid.voxel_ml,
        longest_diameter_mm=size.orthogonal_mm[0],
        orthogonal_sizes_mm=size.orthogonal_mm,
        side=anatomy.side_of(centre),
        quadrant=anatomy.quadrant_of(centre),
        kinetics=kinetics,
        centre=_point(centre),
        inner_point=_point(mask.inner_point()),
        diameter_ends=tuple(map(_point, size.ends)),
        box=(_point(hull.min(axis=0)), _point(hull.max(axis=0))),
    )


def _point(coordinates: np.ndarray) -> Point:
    return tuple(coordinates.tolist())


def _extent(points: np.ndarray) -> float:
    hull = points[ConvexHull(points).vertices]
    return float(np.linalg.norm(np.subtract(*hull[farthest_pair(hull)])))
