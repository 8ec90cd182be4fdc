"""Published and independently computed values."""

import json
from pathlib import Path

import numpy as np

from MamaMiaLib.imaging.grid import Grid
from MamaMiaLib.imaging.volume import Volume

VECTORS = Path(__file__).parents[1] / "vectors"


def vector(name):
    return json.loads((VECTORS / f"{name}.json").read_bytes())


def boxes(case, side):
    """The reference or prediction of a vector, which gives it as a union of boxes."""
    mask = np.zeros(case["shape"], np.uint8)
    for box in case[side]:
        mask[tuple(map(slice, box[::2], box[1::2]))] = 1
    steps = np.diag(case["spacing_mm"][::-1])[::-1]
    return Volume(mask, Grid.from_steps(mask.shape, steps, (5, 6, 7)))
