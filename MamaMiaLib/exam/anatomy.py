"""Left and right, and where the breasts are. Always in patient coordinates."""

from typing import get_args

import numpy as np
from scipy import ndimage, signal

from MamaMiaLib.errors import MamaMiaError
from MamaMiaLib.exam.exam import Exam, Side
from MamaMiaLib.imaging.box import Box
from MamaMiaLib.imaging.orientation import reoriented

_STEP_MM = 3
#: An exam shorter than this, head to foot, does not show where the nipple is.
_WHOLE_BREAST_MM = 60
_CENTRAL_MM = 10
_FAR_MM = 1000
_MIDLINE_MM = 5


class Anatomy:
    """The midline and the nipples of an exam.

    The midline lies between the breasts where the exam shows two. Otherwise it is the scanner's
    x = 0, unless the file's origin has been reset, which leaves the side unknown. An organ that
    is not paired has its own middle for a midline, and no side is named close to that.
    """

    def __init__(self, exam: Exam) -> None:
        tissue, corners = _tissue_points(exam), exam.grid.corners
        self._nipples: dict[Side | None, np.ndarray] = {}
        self._unsure_mm = 0 if exam.does.paired else _MIDLINE_MM
        if not exam.does.paired:
            self.midline = float(tissue[:, 0].mean()) if len(tissue) else None
            return
        self.midline = _between_breasts(tissue)
        if self.midline is None and np.abs(corners).max(axis=1).min() > 1e-3:
            self.midline = 0.0
        if self.midline is not None and np.ptp(corners[:, 2]) >= _WHOLE_BREAST_MM:
            for side in get_args(Side):
                if len(breast := tissue[self.half(side).contains(tissue)]):
                    foremost = breast[:, 1] <= breast[:, 1].min() + 2.5 * _STEP_MM
                    self._nipples[side] = breast[foremost].mean(axis=0)

    def side_of(self, point: np.ndarray) -> Side | None:
        """The patient's side on which a point lies, if that can be told."""
        if self.midline is None or abs(point[0] - self.midline) < self._unsure_mm:
            return None
        return "left" if point[0] > self.midline else "right"

    def half(self, side: Side) -> Box:
        """Everything on one side of the midline."""
        if self.midline is None:
            raise MamaMiaError(
                "The exam does not show two breasts and its origin has been reset, so left and "
                "right cannot be told. Give a box or a point instead of a side."
            )
        return Box.around((self.midline + (_FAR_MM if side == "left" else -_FAR_MM), 0, 0), _FAR_MM)

    def quadrant_of(self, point: np.ndarray) -> str | None:
        """A point's quadrant, taking the foremost part of its breast for the nipple."""
        side = self.side_of(point)
        if side not in self._nipples:
            return None
        leftward, _, upward = point - self._nipples[side]
        if np.hypot(leftward, upward) < _CENTRAL_MM:
            return "central"
        outer = (leftward > 0) == (side == "left")
        return f"{'upper' if upward > 0 else 'lower'} {'outer' if outer else 'inner'}"


def _tissue_points(exam: Exam) -> np.ndarray:
    """A coarse sample of the points inside the body."""
    sample = reoriented(exam.reference.volume, "LPS").coarsened(_STEP_MM)
    smooth = ndimage.uniform_filter(sample.array.astype(np.float32), 3)
    air, bright = np.percentile(smooth, [10, 97])
    parts, _ = ndimage.label(smooth > air + 0.15 * (bright - air))
    sizes = np.bincount(parts.ravel())
    sizes[0] = 0
    return sample.grid.points(np.argwhere((sizes > sizes.max() / 10)[parts]))


def _between_breasts(tissue: np.ndarray) -> float | None:
    """Halfway between two bulges in the body's front, if it has two."""
    if not len(tissue):
        return None
    x, forward = tissue[:, 0], tissue[:, 1].max() - tissue[:, 1]
    width = 2 * _STEP_MM
    columns = ((x - x.min()) / width + 0.01).astype(int) + 1
    front = np.zeros(columns.max() + 2)
    np.maximum.at(front, columns, forward)
    peaks, shape = signal.find_peaks(front, prominence=15, distance=90 / width, width=30 / width)
    if len(peaks) < 2:
        return None
    first, second = np.sort(peaks[np.argsort(shape["prominences"])[-2:]])
    between = front[first:second]
    valley = np.flatnonzero(between <= between.min() + 2 * width)
    return float(x.min() + (first + valley.mean() - 0.5) * width)
