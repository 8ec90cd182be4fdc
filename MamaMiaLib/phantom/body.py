"""The healthy anatomy of a prone patient: breasts, gland, chest wall, heart and vessels."""

from dataclasses import dataclass

import numpy as np

from MamaMiaLib.phantom.fields import coordinates, inside, texture, tube
from MamaMiaLib.phantom.tissue import Canvas, Tissue

Share = float | np.ndarray

FAT = Tissue(55, 0.05)
SKIN = Tissue(170, 0.2, 0.1)
MUSCLE = Tissue(150, 0.12, 0.1)
LUNG = Tissue(18, 0.5, -0.05)
BLOOD = Tissue(110, 3.6, -0.07)


@dataclass(frozen=True)
class Body:
    """Proportions in millimetres. The sternum is at the origin."""

    breast_offset: float
    breast_radius: float
    breast_length: float
    density: float
    background_uptake: float

    @classmethod
    def random(cls, rng: np.random.Generator) -> "Body":
        """A body within the usual range."""
        return cls(*rng.uniform((72, 50, 82, -0.5, 0.1), (82, 58, 98, 0.5, 0.45)))

    def in_breast(self, side: int, across: Share, forward: Share, up: Share) -> np.ndarray:
        """A point in the left (1) or right (-1) breast, from shares of its radius and length."""
        x = side * self.breast_offset + across * self.breast_radius
        return np.array([x, 10 - forward * self.breast_length, up * self.breast_radius])

    def paint(self, canvas: Canvas, rng: np.random.Generator) -> None:
        """Paint the anatomy."""
        x, y, z = coordinates(canvas.grid)
        chest = 115 * (1 - np.sqrt((x / 175) ** 2 + ((y - 115) / 115) ** 2))
        across = np.hypot(np.abs(x) - self.breast_offset, z) / self.breast_radius
        forward = (10 - y) / self.breast_length
        breast = self.breast_radius * (1 - np.hypot(across, np.maximum(forward, 0)))
        breast = np.minimum(breast, 60 - y)
        nipple = 6 - np.hypot(across * self.breast_radius, (forward - 1) * self.breast_length)
        surface = np.logaddexp(chest / 4, breast / 4) * 4

        canvas.paint(SKIN, inside(np.maximum(surface, nipple)))
        canvas.paint(FAT, inside(surface - 2))
        core = np.minimum(breast - 7, -chest - 2)
        strands = texture(canvas.grid, 9, rng) + 0.7 * texture(canvas.grid, 3.5, rng)
        gland = inside(core, 4) * inside(strands + self.density + np.minimum(core, 30) / 25 - 0.7)
        perfusion = np.exp(0.4 * texture(canvas.grid, 6, rng))
        canvas.paint(Tissue(190, self.background_uptake, 0.22), gland, perfusion=perfusion)
        canvas.paint(MUSCLE, inside(chest - 7))
        canvas.paint(LUNG, inside(chest - 22))
        self._paint_heart(canvas, rng)
        self._paint_vessels(canvas, rng)

    def _paint_heart(self, canvas: Canvas, rng: np.random.Generator) -> None:
        x, y, z = coordinates(canvas.grid)
        cx, cy, cz = rng.uniform((8, 66, -22), (22, 72, -6)).astype(np.float32)
        heart = 42 * (
            1 - np.sqrt(((x - cx) / 56) ** 2 + ((y - cy) / 42) ** 2 + ((z - cz) / 48) ** 2)
        )
        canvas.paint(Tissue(130, 0.9, -0.04), inside(heart))
        septum = np.abs(0.8 * (x - cx) + 0.6 * (y - cy)) - 4
        canvas.paint(BLOOD, inside(np.minimum(heart - 6, septum)))
        canvas.paint(BLOOD, inside(np.minimum(14 - np.hypot(x - cx + 18, y - cy - 6), z - cz)))

    def _paint_vessels(self, canvas: Canvas, rng: np.random.Generator) -> None:
        along = np.linspace(0, 1, 200)[:, None]
        for side in (1, -1):
            paths = [(side * 16, 17, -100) + along * (0, 0, 200)]  # The internal mammary artery.
            for _ in range(4):
                angle = rng.uniform(0, 2 * np.pi) + rng.uniform(-0.8, 0.8) * along[:, 0]
                forward = along[:, 0] * rng.uniform(0.7, 0.88)
                radius = rng.uniform(0.55, 0.85) * np.sqrt(1 - (forward / 0.92) ** 2)
                course = self.in_breast(
                    side, radius * np.cos(angle), forward, radius * np.sin(angle)
                )
                paths.append(course.T + 2 * np.sin(along * rng.uniform(6, 16, 3)))
            for path in paths:
                if vessel := tube(canvas.grid, path, rng.uniform(0.8, 1.7)):
                    canvas.paint(BLOOD, vessel[1], vessel[0])
