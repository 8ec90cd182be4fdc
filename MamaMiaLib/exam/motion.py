"""How far the patient moved between phases, and undoing it. Both take the body as rigid."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from weakref import WeakKeyDictionary

import numpy as np
import SimpleITK as sitk

from MamaMiaLib.exam.exam import Exam, Phase
from MamaMiaLib.imaging.orientation import on_grid, reoriented
from MamaMiaLib.imaging.volume import Volume, grid_of
from MamaMiaLib.progress import UNOBSERVED, Observer

_COARSE_MM, _SAMPLES = 3.0, 6000
#: ITK's smoothing needs this many voxels along each axis.
_FEWEST_VOXELS = 4
#: A smaller shift is within the estimate's error, and resampling would only blur the phase.
_NEGLIGIBLE_MM = 0.3

_Motion = tuple[sitk.Transform, float] | None
_known: WeakKeyDictionary[Exam, list[_Motion]] = WeakKeyDictionary()


def motion_mm(exam: Exam) -> list[float | None]:
    """For each phase, how far tissue lies from where it is in the first post-contrast one.

    It is the 95th percentile over the tissue, and None where it cannot be estimated.
    """
    return [motion and round(motion[1], 1) for motion in _motions(exam)]


def registered(exam: Exam, observer: Observer = UNOBSERVED) -> Exam:
    """The exam with each phase moved onto the first post-contrast one, which stays as it is."""
    observer.progress("Estimating motion")
    phases: list[Phase] = []
    for phase, motion in zip(exam.phases, _motions(exam), strict=True):
        observer.progress("Correcting motion", len(phases), len(exam.phases))
        phases.append(_moved(phase, motion[0]) if motion and motion[1] >= _NEGLIGIBLE_MM else phase)
    return replace(exam, phases=tuple(phases), registered=True)


def _moved(phase: Phase, transform: sitk.Transform) -> Phase:
    volume = on_grid(phase.volume, phase.volume.grid, transform=transform)
    return replace(phase, volume=volume, origin=None)


def _motions(exam: Exam) -> list[_Motion]:
    if not exam.does.dynamic:
        return [(sitk.Transform(), 0.0)]
    if exam not in _known:
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            pre, fixed, *later = pool.map(_coarse, (phase.volume for phase in exam.phases))
            motions = list(pool.map(partial(_motion, fixed), [pre, *later]))
        _known[exam] = [motions[0], (sitk.Transform(), 0.0), *motions[1:]]
    return _known[exam]


def _coarse(volume: Volume) -> Volume:
    volume = reoriented(volume, "LPS")  # So that storage order does not matter.
    most = np.maximum(np.array(volume.grid.shape) // (2 * _FEWEST_VOXELS), 1)
    factors = np.clip(np.round(_COARSE_MM / volume.grid.spacing), 1, most).astype(int)
    image = sitk.BinShrink(volume.to_sitk(), factors[::-1].tolist())
    return Volume(sitk.GetArrayFromImage(image).astype(np.float32), grid_of(image))


def _motion(fixed: Volume, moving: Volume) -> _Motion:
    """By mutual information, which enhancement does not mislead."""
    tissue = fixed.grid.points(np.argwhere(fixed.array > fixed.array.mean()))
    if min(fixed.grid.shape) < _FEWEST_VOXELS or not len(tissue):
        return None
    transform = sitk.Euler3DTransform(tissue.mean(axis=0).tolist())
    method = sitk.ImageRegistrationMethod()
    method.SetMetricAsMattesMutualInformation(32)
    method.SetMetricSamplingStrategy(method.RANDOM)
    method.SetMetricSamplingPercentage(min(_SAMPLES / len(tissue), 1), 1)
    method.MetricUseFixedImageGradientFilterOff()
    method.MetricUseMovingImageGradientFilterOff()
    method.SetOptimizerAsRegularStepGradientDescent(1.5, 0.02, 80, 0.6, 1e-9)
    method.SetOptimizerScalesFromPhysicalShift()
    method.SetInitialTransform(transform)
    method.SetNumberOfWorkUnits(1)  # Sums in one order give the same answer on every machine.
    try:
        method.Execute(fixed.to_sitk(), moving.to_sitk())
    except RuntimeError:  # A blank phase, or one that shares too little with the other.
        return None
    turn = np.reshape(transform.GetMatrix(), (3, 3)) - np.eye(3)
    shifts = (tissue - transform.GetCenter()) @ turn.T + transform.GetTranslation()
    return transform, float(np.percentile(np.linalg.norm(shifts, axis=1), 95))
