"""A contrast T1 of a head with metastases, from a seed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from MamaMiaLib.exam.exam import Exam, Phase
from MamaMiaLib.imaging.grid import Grid
from MamaMiaLib.imaging.volume import Volume
from MamaMiaLib.phantom.fields import centred_grid, coordinates, inside, texture, tube
from MamaMiaLib.phantom.generator import Phantom, scanned
from MamaMiaLib.phantom.lesion import PhantomLesion
from MamaMiaLib.phantom.marker import stamp
from MamaMiaLib.phantom.tissue import Canvas, Tissue

HEAD_GRIDS = {
    "tiny": centred_grid((56, 68, 44), (2.75, 2.75, 3.25), np.zeros(3)),
    "small": centred_grid((160, 192, 96), (1.0, 1.0, 1.5), np.zeros(3)),
    "clinical": centred_grid((512, 512, 176), (0.47, 0.47, 1.0), np.zeros(3)),
}
DIAMETERS_MM = (2, 30)
_SCALP, _BONE, _FLUID, _GREY, _WHITE = map(Tissue, (330, 35, 60, 190, 250))
_BLOOD = Tissue(130, 2.8)
_TIME_S = 120.0


@dataclass(frozen=True)
class Head:
    """The half axes of the space within the skull, in millimetres."""

    radii: np.ndarray

    def depth(self, x: np.ndarray, y: np.ndarray, z: np.ndarray) -> np.ndarray:
        """About how far inside the skull points lie."""
        a, b, c = self.radii.tolist()
        return 60 * (1 - np.sqrt((x / a) ** 2 + (y / b) ** 2 + (z / c) ** 2))

    def paint(self, canvas: Canvas, vessels: int, rng: np.random.Generator) -> np.ndarray:
        """Paint the healthy head, and return where the brain is."""
        x, y, z = coordinates(canvas.grid)
        depth, folds = self.depth(x, y, z), texture(canvas.grid, 9, rng)
        for tissue, start in ((_SCALP, -12), (_BONE, -7), (_FLUID, 0), (_GREY, 1.5)):
            canvas.paint(tissue, inside(depth - start))
        canvas.paint(_WHITE, inside(np.minimum(depth - 6, depth - 22 + 14 * np.abs(folds))))
        sulci = np.minimum(0.8 - 6 * np.abs(folds), np.minimum(depth, 13 - depth))
        fissure = np.minimum(1 - np.abs(x), np.minimum(depth, z - 16))
        bent = z - 8 + y**2 / 70
        ventricles = 5 * (1 - np.sqrt(((np.abs(x) - 9) / 5) ** 2 + (y / 27) ** 2 + (bent / 6) ** 2))
        canvas.paint(_FLUID, inside(np.maximum(np.maximum(sulci, fissure), ventricles)))
        angle = np.linspace(0.3, 3.4, 250)[:, None]
        sinus = 0.96 * self.radii * np.hstack([0 * angle, -np.cos(angle), np.sin(angle)])
        for path, radius in ((sinus, 2.5), *(self._vessel(rng) for _ in range(vessels))):
            if vessel := tube(canvas.grid, path, radius):
                canvas.paint(_BLOOD, vessel[1], vessel[0])
        return depth > 0

    def _vessel(self, rng: np.random.Generator) -> tuple[np.ndarray, float]:
        along = np.linspace(0, 1, 150)[:, None]
        start, turn = rng.normal(size=(2, 3))
        course = start / np.linalg.norm(start) + 0.5 * along * turn
        course *= (0.96 - rng.uniform(0, 0.35) * along) / np.linalg.norm(course, axis=1)[:, None]
        return self.radii * course + np.sin(along * rng.uniform(5, 12, 3)), rng.uniform(0.6, 1.1)

    def lesions(
        self, diameters: Sequence[float], grid: Grid, rng: np.random.Generator
    ) -> list[PhantomLesion]:
        """Lesions of these sizes, kept apart as far as there is room. Large ones are rings."""
        placed: list[PhantomLesion] = []
        for diameter in sorted(diameters, reverse=True):
            radius = diameter / 2
            spots = grid.points(
                grid.indices(rng.uniform(-self.radii, self.radii, (400, 3))).round()
            )
            spots = spots[self.depth(*spots.T) > 1.5 * radius + 4][:8]
            gaps = [np.linalg.norm(spots - old.centre, axis=1) - old.radius_mm for old in placed]
            centre = spots[np.min(gaps, axis=0).argmax() if gaps else 0]
            necrosis = rng.uniform(0.3, 0.9) if diameter > 14 else 0
            tissue = Tissue(200, rng.uniform(1.1, 1.7))
            placed.append(PhantomLesion(centre, radius, tissue, 0.08, necrosis))
        return placed


def make_brain_phantom(
    seed: int = 0,
    *,
    lesions: int | Sequence[float] = 7,
    vessels: int = 4,
    grid: Grid = HEAD_GRIDS["small"],
) -> Phantom:
    """Make a head. Given a number of lesions, their diameters spread from 2 to 30 mm."""
    rng = np.random.default_rng(seed)
    head = Head(rng.uniform((56, 69, 50), (62, 76, 56)))
    if isinstance(lesions, int):
        shares = (np.arange(lesions) + rng.random(lesions)) / max(lesions, 1)
        lesions = (DIAMETERS_MM[0] * (DIAMETERS_MM[1] / DIAMETERS_MM[0]) ** shares).tolist()
    canvas, truth = Canvas(grid, (_TIME_S,)), np.zeros(grid.shape, bool)
    brain, placed = head.paint(canvas, vessels, rng), head.lesions(lesions, grid, rng)
    for lesion in placed:
        lesion.paint(canvas, truth, rng)
    shading = 1 + 0.05 * texture(grid, 90, rng)
    image = scanned(canvas.phases[0] * shading, float(rng.uniform(6, 11)), rng)
    phase = Phase(Volume(image, grid), "contrast T1")
    exam = Exam(f"BRAIN_PHANTOM_{seed:03d}", (phase,), "the phantom generator", task="brain-mets")
    return Phantom(exam, tuple(placed), Volume(truth.view(np.uint8), grid), Volume(brain, grid))


def without_skull(phantom: Phantom) -> Phantom:
    """The phantom as public collections give their images."""
    assert phantom.organ
    stamp(image := phantom.exam.enhanced.array * phantom.organ.array)
    phase = replace(phantom.exam.reference, volume=Volume(image, phantom.exam.grid))
    return replace(phantom, exam=replace(phantom.exam, phases=(phase,)))
