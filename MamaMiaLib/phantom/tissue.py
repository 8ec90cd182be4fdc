"""Tissues, how they take up contrast, and the canvas that they are painted on."""

from dataclasses import dataclass

import numpy as np

from MamaMiaLib.imaging.grid import Grid, Region

_RISE_S = 40


@dataclass(frozen=True)
class Tissue:
    """A fat-suppressed T1 signal. `uptake` is its early relative rise, `drift` the late change."""

    signal: float
    uptake: float = 0
    #: Change of the enhancement per minute after the first 90 s; negative for washout.
    drift: float = 0

    def enhancement(self, time_s: float) -> float:
        """The signal that contrast has added after this time."""
        rise = (1 - np.exp(-time_s / _RISE_S)) / (1 - np.exp(-90 / _RISE_S))
        late = 1 + self.drift * max(time_s - 90, 0) / 60
        return float(self.signal * self.uptake * min(rise, 1) * max(late, 0.1))


class Canvas:
    """The noise-free phases of an exam."""

    def __init__(self, grid: Grid, times_s: tuple[float, ...]) -> None:
        self.grid, self.times_s = grid, times_s
        self.phases = np.zeros((len(times_s), *grid.shape), np.float32)

    def paint(
        self,
        tissue: Tissue,
        share: np.ndarray,
        region: Region | None = None,
        perfusion: np.ndarray | float = 1.0,
    ) -> None:
        """Lay a tissue over what is there. `share` and `perfusion` cover the region."""
        region = region or self.grid.whole
        share = np.broadcast_to(share, self.phases[0][region].shape)
        where = share > 0
        share, perfusion = share[where], np.broadcast_to(perfusion, where.shape)[where]
        for phase, time_s in zip(self.phases, self.times_s, strict=True):
            signal = tissue.signal + tissue.enhancement(time_s) * perfusion
            phase[region][where] += share * (signal - phase[region][where])
