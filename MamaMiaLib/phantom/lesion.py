"""Lesions of varied shape, texture and kinetics."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from MamaMiaLib.imaging.box import Box
from MamaMiaLib.phantom.body import BLOOD, Body
from MamaMiaLib.phantom.fields import coordinates, inside, texture, tube
from MamaMiaLib.phantom.tissue import Canvas, Tissue


@dataclass(frozen=True, eq=False)
class PhantomLesion:
    """A mass: an ellipsoid with lobes, perhaps with a poorly perfused centre."""

    centre: np.ndarray
    radius_mm: float
    tissue: Tissue
    #: How far the surface strays from the ellipsoid's, as a share of the radius.
    irregularity: float = 0.15
    #: How much less the centre enhances than the rim, from 0 to 1.
    necrosis: float = 0.0

    @classmethod
    def random(
        cls,
        body: Body,
        rng: np.random.Generator,
        radii_mm: tuple[float, float] = (8, 17),
        side: int | None = None,
    ) -> "PhantomLesion":
        """A lesion somewhere in the left (1), the right (-1) or either breast."""
        across, forward, up = rng.uniform((-0.38, 0.3, -0.38), (0.38, 0.58, 0.38))
        return cls(
            centre=body.in_breast(side or int(rng.choice((1, -1))), across, forward, up),
            radius_mm=rng.uniform(*radii_mm),
            tissue=Tissue(185, rng.uniform(1.0, 2.0), rng.uniform(-0.11, 0.11)),
            irregularity=rng.uniform(0.03, 0.2),
            necrosis=max(0, rng.uniform(-0.6, 0.55)),
        )

    def paint_feeder(self, canvas: Canvas, rng: np.random.Generator) -> None:
        """Paint the vessel that feeds the lesion from the chest wall."""
        along = np.linspace(0, 1, 100)[:, None]
        root = self.centre * (1, 0, 1) + rng.uniform((-20, 10, -20), (20, 20, 20))
        course = self.centre + along * (root - self.centre) + 3 * np.sin(along * (7, 0, 9))
        if vessel := tube(canvas.grid, course, 1.3):
            canvas.paint(BLOOD, vessel[1], vessel[0])

    def paint(self, canvas: Canvas, truth: np.ndarray, rng: np.random.Generator) -> None:
        """Paint the lesion, and mark it in `truth`."""

        region = Box.around(self.centre, 2 * self.radius_mm).region(canvas.grid)
        if region is None:
            return
        grid = canvas.grid.sliced(region)
        offsets = np.stack(np.broadcast_arrays(*coordinates(grid)), axis=-1) - self.centre
        axes = Rotation.from_quat(rng.normal(size=4)).as_matrix() / rng.uniform(0.75, 1.25, 3)
        distance = np.linalg.norm(offsets @ axes, axis=-1) / self.radius_mm
        lobes = self.irregularity * texture(grid, 0.7 * self.radius_mm, rng).clip(-2, 2)
        share = inside(self.radius_mm * (1 + lobes - distance))
        perfusion = (1 + 0.12 * texture(grid, 4, rng)) * (
            1 - self.necrosis * inside(0.5 - distance, 0.3)
        )
        canvas.paint(self.tissue, share, region, perfusion)
        truth[region] |= share >= 0.5
