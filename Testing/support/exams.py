"""Small exams and masks, made by hand."""

from dataclasses import replace

import numpy as np
import SimpleITK as sitk
from scipy.spatial.transform import Rotation

from MamaMiaLib.exam.exam import Exam, Phase
from MamaMiaLib.imaging.grid import Grid
from MamaMiaLib.imaging.orientation import on_grid
from MamaMiaLib.imaging.volume import Volume


def axial_grid(shape, spacing=(1.0, 1.0, 1.0), origin=(20.0, -30.0, 5.0)):
    """A grid in DICOM's axial order. Shape and spacing are in array order."""
    return Grid.from_steps(shape, np.diag(spacing[::-1])[::-1], origin)


def oblique_grid(seed):
    rng = np.random.default_rng(seed)
    steps = Rotation.random(rng=rng).as_matrix() * rng.uniform(0.5, 3, (3, 1))
    return Grid.from_steps(rng.integers(2, 9, 3), steps, rng.uniform(-200, 200, 3))


def noise_volume(grid, seed=0):
    return Volume(np.random.default_rng(seed).integers(1, 500, grid.shape, np.int16), grid)


def exam_of(arrays, grid, times=None):
    times = times or [None] * len(arrays)
    phases = (Phase(Volume(a, grid), f"phase {n}", times[n]) for n, a in enumerate(arrays))
    return Exam("case", tuple(phases), "the test")


def noise_exam(grid, phases=3):
    """Each phase is brighter than the one before."""
    arrays = [noise_volume(grid, n).array + np.int16(200 * n) for n in range(phases)]
    return exam_of(arrays, grid, [90.0 * n for n in range(phases)])


def ellipsoid(grid, centre, radii):
    points = grid.points(np.moveaxis(np.indices(grid.shape), 0, -1))
    return np.linalg.norm((points - centre) / radii, axis=-1) <= 1


def dice(first, second):
    first, second = first > 0, second > 0
    return 2 * (first & second).sum() / (first.sum() + second.sum())


def with_moved_pre(exam, shift, angle=0.0):
    pre, post = exam.phases[:2]
    move = sitk.Euler3DTransform(exam.grid.corners.mean(axis=0).tolist(), 0, 0, angle, shift)
    moved = replace(pre, volume=on_grid(pre.volume, exam.grid, transform=move))
    return replace(exam, phases=(moved, post))
