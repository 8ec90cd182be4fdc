"""nnU-Net's spline resize, as one matrix product per axis.

The resize is linear and separable, so resizing an identity matrix gives each axis's matrix.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import torch
from numpy.typing import ArrayLike
from scipy import ndimage

from MamaMiaLib.imaging.grid import Region
from MamaMiaLib.models.card import Resampling

_ANISOTROPY = 3


@lru_cache(maxsize=32)
def _matrix(old: int, new: int, order: int) -> np.ndarray:
    if old == new:
        return np.eye(old, dtype=np.float32)
    positions = old / new * (np.arange(new) + 0.5) - 0.5
    columns = [
        ndimage.map_coordinates(impulse, [positions], order=order, mode="nearest")
        for impulse in np.eye(old)
    ]
    matrix = np.transpose(columns).astype(np.float32)
    matrix[np.abs(matrix) < 1e-9] = 0  # A spline's far tail is denormal, which is slow.
    return matrix


def _thick_axis(old: np.ndarray, new: np.ndarray, forced: bool | None) -> int | None:
    """The axis that nnU-Net resamples apart from the others, given both spacings."""
    if forced is None:
        spacing = next((s for s in (old, new) if s.max() / s.min() > _ANISOTROPY), None)
    else:
        spacing = old if forced else None
    if spacing is None or np.count_nonzero(spacing == spacing.max()) > 1:
        return None
    return int(spacing.argmax())


def _along(weights: np.ndarray, array: torch.Tensor, axis: int) -> torch.Tensor:
    matrix = torch.from_numpy(weights).to(array.device)
    if axis == 0:
        return (matrix @ array.reshape(len(array), -1)).reshape(-1, *array.shape[1:])
    return matrix @ array if axis == 1 else array @ matrix.T


@dataclass(frozen=True, eq=False)
class Resize:
    """A resize between two shapes, which can also be applied to a part of the array."""

    matrices: tuple[np.ndarray, ...]
    thick_axis: int | None

    @classmethod
    def between(
        cls,
        shapes: tuple[tuple[int, ...], tuple[int, ...]],
        spacings: tuple[ArrayLike, ArrayLike],
        rule: Resampling,
    ) -> "Resize":
        """The resize from the first shape and spacing to the second."""
        thick = _thick_axis(np.asarray(spacings[0]), np.asarray(spacings[1]), rule.separate_z)
        return cls(
            tuple(
                _matrix(old, new, rule.order_z if axis == thick else rule.order)
                for axis, (old, new) in enumerate(zip(*shapes, strict=True))
            ),
            thick,
        )

    def __call__(self, array: torch.Tensor) -> torch.Tensor:
        """Resize a whole array. Overshoot is clipped to its range, or to each thick slice's."""
        together = tuple(axis for axis in range(3) if axis != self.thick_axis)
        low, high = array.amin(together, keepdim=True), array.amax(together, keepdim=True)
        resized = array
        for axis in sorted(together, key=lambda axis: len(self.matrices[axis]) / array.shape[axis]):
            if len(self.matrices[axis]) != array.shape[axis]:
                resized = _along(self.matrices[axis], resized, axis)
        resized = resized.clip(low, high)
        if self.thick_axis is not None:
            resized = _along(self.matrices[self.thick_axis], resized, self.thick_axis)
        return resized

    def targets(self, sources: Region) -> Region | None:
        """The part of the result that a part of the array reaches, if it reaches any."""
        return _spans(
            [m[:, part].any(axis=1) for m, part in zip(self.matrices, sources, strict=True)]
        )

    def sources(self, targets: Region) -> Region:
        """The part of the array that a part of the result depends on."""
        spans = _spans(
            [m[part].any(axis=0) for m, part in zip(self.matrices, targets, strict=True)]
        )
        assert spans, "every row of a resize matrix sums to one"
        return spans

    def part(self, array: torch.Tensor, targets: Region) -> torch.Tensor:
        """A part of the resized array, unclipped, from `array[self.sources(targets)]`."""
        for axis, sources in enumerate(self.sources(targets)):
            array = _along(self.matrices[axis][targets[axis], sources], array, axis)
        return array


def _spans(reached: list[ArrayLike]) -> Region | None:
    indices = [np.flatnonzero(axis) for axis in reached]
    if not all(map(len, indices)):
        return None
    return tuple(slice(int(axis[0]), int(axis[-1]) + 1) for axis in indices)
