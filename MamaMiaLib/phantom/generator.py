"""A whole phantom exam from a seed."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from MamaMiaLib.exam.exam import Exam, Phase
from MamaMiaLib.imaging.grid import Grid
from MamaMiaLib.imaging.volume import Volume
from MamaMiaLib.phantom.body import Body
from MamaMiaLib.phantom.fields import centred_grid, coordinates
from MamaMiaLib.phantom.lesion import PhantomLesion
from MamaMiaLib.phantom.marker import stamp
from MamaMiaLib.phantom.tissue import Canvas

GRIDS = {
    "tiny": centred_grid((48, 48, 40), (2.75, 2.75, 3.0), np.array([77, -35, 0])),
    "small": centred_grid((256, 152, 64), (1.25, 1.25, 2.0), np.array([0, -5, 0])),
    "clinical": centred_grid((352, 352, 160), (1.0227, 1.0227, 1.2), np.array([0, 60, 0])),
}
TIMES_S = (0.0, 120.0, 240.0, 360.0, 480.0)


@dataclass(frozen=True, eq=False)
class Phantom:
    """An exam, the lesions that were put in it, and their true mask."""

    exam: Exam
    lesions: tuple[PhantomLesion, ...]
    truth: Volume
    #: The brain, in a head.
    organ: Volume | None = None


def make_phantom(
    seed: int = 0,
    *,
    lesions: int | Sequence[PhantomLesion] = 2,
    grid: Grid = GRIDS["small"],
    times_s: tuple[float, ...] = TIMES_S,
) -> Phantom:
    """Make an exam. Given a number of lesions, the first is large and the others are small."""
    rng = np.random.default_rng(seed)
    body = Body.random(rng)
    if isinstance(lesions, int):
        lesions = _scattered(body, lesions, 1 if grid is GRIDS["tiny"] else None, rng)
    canvas, truth = Canvas(grid, times_s), np.zeros(grid.shape, bool)
    body.paint(canvas, rng)
    for lesion in lesions:
        lesion.paint_feeder(canvas, rng)
        lesion.paint(canvas, truth, rng)

    _, y, _ = coordinates(grid)
    coil = 0.45 + 0.55 / (1 + np.exp((y - 50) / 30))  # Breast coils see little of the chest.
    noise = float(rng.uniform(5, 9))
    phases = []
    for number, (signal, time_s) in enumerate(zip(canvas.phases, times_s, strict=True)):
        magnitude = scanned(signal * coil, noise, rng)
        phases.append(Phase(Volume(magnitude, grid), f"phase {number}", time_s))
    exam = Exam(f"PHANTOM_{seed:03d}", tuple(phases), "the phantom generator")
    return Phantom(exam, tuple(lesions), Volume(truth.astype(np.uint8), grid))


def scanned(signal: np.ndarray, noise: float, rng: np.random.Generator) -> np.ndarray:
    """The magnitude image that a scanner makes of a signal, marked as a phantom's."""
    real, imaginary = noise * rng.standard_normal((2, *signal.shape), np.float32)
    stamp(magnitude := np.sqrt((signal + real) ** 2 + imaginary**2).round().astype(np.int16))
    return magnitude


def _scattered(
    body: Body, count: int, side: int | None, rng: np.random.Generator
) -> list[PhantomLesion]:
    """Lesions that keep apart from each other, as far as there is room."""
    placed = [PhantomLesion.random(body, rng, side=side)] if count else []
    while len(placed) < count:
        placed.append(
            max(
                (PhantomLesion.random(body, rng, (4, 6.5), side) for _ in range(4)),
                key=lambda new: min(np.linalg.norm(new.centre - old.centre) for old in placed),
            )
        )
    return placed
