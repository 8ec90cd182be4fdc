"""How a lesion takes up contrast and lets it go."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import ndimage

from MamaMiaLib.lesions.timing import Timing

CurveType = Literal["persistent", "plateau", "washout"]

#: The change in signal, from the early to the last phase, within which a curve is a plateau.
PLATEAU_PERCENT = 10
#: Functional tumour volume counts voxels that reach both of these.
FTV_ENHANCEMENT_PERCENT, FTV_SIGNAL_ENHANCEMENT_RATIO = 70, 0


@dataclass(frozen=True)
class Kinetics:
    """Curves are per cent over the pre-contrast signal, one value per phase."""

    #: In the most enhancing 3×3×3 region, since a whole lesion's mean hides washout.
    curve_percent: tuple[float, ...]
    mean_curve_percent: tuple[float, ...]
    peak_enhancement_percent: float
    #: That region's change in signal from the early to the last phase.
    late_change_percent: float | None
    curve_type: CurveType | None
    functional_tumour_volume_ml: float | None


def kinetics_of(
    phases: np.ndarray, lesion: np.ndarray, timing: Timing, voxel_ml: float
) -> Kinetics | None:
    """Measure a boolean mask in (phase, *mask.shape) signals. None if it has no baseline signal."""
    signals = phases[:, lesion]
    hottest = _hottest_region(phases, lesion, timing.early_phase)
    if hottest is None or signals[0].mean() <= 0:
        return None
    curve = _percent(hottest)
    change = curve_type = volume = None
    if timing.late_phase is not None:
        pre, early, late = signals[[0, timing.early_phase, timing.late_phase]]
        enhancing = (pre > 0) & (100 * (early - pre) >= FTV_ENHANCEMENT_PERCENT * pre)
        # The ratio is (early - pre) / (late - pre); its numerator is positive here.
        volume = np.count_nonzero(enhancing & (late >= pre)) * voxel_ml
        if hottest[timing.early_phase] > 0:
            change = round(float(100 * (hottest[-1] / hottest[timing.early_phase] - 1)), 6)
            curve_type = _curve_type(change)
    return Kinetics(curve, _percent(signals.mean(axis=1)), max(curve), change, curve_type, volume)


def _hottest_region(phases: np.ndarray, lesion: np.ndarray, early: int) -> np.ndarray | None:
    """Mean signals of the lesion's voxels in the most enhancing of the fullest 3×3×3 regions."""

    def sums(values: np.ndarray) -> np.ndarray:
        return 27 * ndimage.uniform_filter(values * lesion, 3, mode="constant")[lesion]

    counts, pre = sums(np.ones(lesion.shape)).round(), sums(phases[0])
    usable = (counts == counts.max()) & (pre > 1e-6)
    if not usable.any():
        return None
    ratios = sums(phases[early])[usable] / pre[usable]
    centre = np.argwhere(lesion)[usable][ratios.round(9).argmax()]
    region = tuple(slice(max(index - 1, 0), index + 2) for index in centre)
    return phases[:, *region][:, lesion[region]].mean(axis=1)


def _percent(signals: np.ndarray) -> tuple[float, ...]:
    return tuple((100 * (signals / signals[0] - 1)).tolist())


def _curve_type(change_percent: float) -> CurveType:
    if abs(change_percent) <= PLATEAU_PERCENT:
        return "plateau"
    return "persistent" if change_percent > 0 else "washout"
