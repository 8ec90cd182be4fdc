"""Matching a patient's predicted lesions with the reference's. Any overlap is a detection."""

from dataclasses import dataclass

import numpy as np

from MamaMiaLib.evaluation.overlap import Surfaces, dice, shared_voxels
from MamaMiaLib.imaging.components import Part, components
from MamaMiaLib.imaging.grid import Grid, Region, bounds, enclosing, overlap, relative_to

SURFACE_TOLERANCE_MM = 1


@dataclass(frozen=True)
class LesionMatch:
    """A reference lesion against all predicted ones that overlap it. NaN if it was missed."""

    diameter_mm: float
    predicted_components: int
    dice: float = np.nan
    ppv: float = np.nan
    surface_dice: float = np.nan
    hd95_mm: float = np.nan

    @property
    def detected(self) -> bool:
        """Whether any prediction overlaps it."""
        return self.predicted_components > 0


@dataclass(frozen=True)
class PatientMatch:
    """The lesions in raster order, and the figures of the whole masks; NaN where undefined."""

    lesions: list[LesionMatch]
    false_positives: int
    dice: float
    ppv: float


def match_lesions(reference: np.ndarray, prediction: np.ndarray, grid: Grid) -> PatientMatch:
    """Compare two boolean masks, each lesion within its own small box."""
    truths, guesses = components(reference), components(prediction)
    corners = np.reshape([bounds(region) for region, _ in guesses], (-1, 2, 3))
    lesions, used, shared = [], set(), 0
    for truth in truths:
        start, stop = bounds(truth[0])
        near = np.flatnonzero(((corners[:, 0] < stop) & (corners[:, 1] > start)).all(axis=1))
        counts = {index: _shared(truth, guesses[index]) for index in near.tolist()}
        touching = [index for index, count in counts.items() if count]
        lesions.append(_compared(truth, [guesses[index] for index in touching], grid))
        used.update(touching)
        shared += sum(counts.values())
    true, predicted = (sum(int(v.sum()) for _, v in parts) for parts in (truths, guesses))
    return PatientMatch(
        lesions,
        false_positives=len(guesses) - len(used),
        dice=2 * shared / (true + predicted) if true + predicted else np.nan,
        ppv=shared / predicted if predicted else np.nan,
    )


def _shared(first: Part, second: Part) -> int:
    common = overlap(first[0], second[0])
    assert common
    a, b = (voxels[relative_to(common, region)] for region, voxels in (first, second))
    return int(np.count_nonzero(a & b))


def _compared(truth: Part, guesses: list[Part], grid: Grid) -> LesionMatch:
    diameter = float(np.cbrt(6000 * truth[1].sum() * grid.voxel_ml / np.pi))
    if not guesses:
        return LesionMatch(diameter, 0)
    box = enclosing([region for region, _ in (truth, *guesses)])
    reference, prediction = _drawn([truth], box), _drawn(guesses, box)
    surfaces = Surfaces.of(reference, prediction, grid.spacing)
    return LesionMatch(
        diameter,
        len(guesses),
        dice(reference, prediction),
        shared_voxels(reference, prediction) / int(prediction.sum()),
        surfaces.dice(SURFACE_TOLERANCE_MM),
        surfaces.hd95_mm,
    )


def _drawn(parts: list[Part], box: Region) -> np.ndarray:
    mask = np.zeros([axis.stop - axis.start for axis in box], bool)
    for region, voxels in parts:
        mask[relative_to(region, box)] |= voxels
    return mask
