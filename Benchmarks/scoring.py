"""Scoring masks against whole-volume distance transforms, and lesions against reading them.

python Benchmarks/scoring.py
"""

import tempfile
from pathlib import Path

import numpy as np
from scipy import ndimage
from timing import compare, timed

from MamaMiaLib.evaluation.detection import match_lesions
from MamaMiaLib.evaluation.masks import MaskScores
from MamaMiaLib.imaging.io import read_volume, write_volume
from MamaMiaLib.imaging.volume import Volume
from MamaMiaLib.phantom.brain import HEAD_GRIDS
from MamaMiaLib.phantom.generator import GRIDS


def balls(grid, radii_mm, jitter):
    """A mask of balls. Those of two jitters lie a little apart."""
    places, shifts, mask = (
        np.random.default_rng(0),
        np.random.default_rng(jitter),
        Volume.zeros(grid),
    )
    for radius in radii_mm:
        centre = places.uniform(0.2, 0.8, 3) * grid.shape + shifts.normal(size=3)
        axes = zip(np.ogrid[grid.whole], centre, grid.spacing, strict=True)
        mask.array[sum(((i - c) * mm).astype("f4") ** 2 for i, c, mm in axes) < radius**2] = 1
    return mask


def by_distance_transform(*masks):
    """The challenge's normalised Hausdorff distance, on whole volumes."""
    edges = [mask & ~ndimage.binary_erosion(mask, border_value=1) for mask in masks]
    reaches = (ndimage.distance_transform_edt(~a)[b] for a, b in (edges, edges[::-1]))
    return max(np.percentile(reach, 95) for reach in reaches) / 150


def main():
    """Both, on one case each."""
    grid = GRIDS["clinical"]
    truth, guess = (balls(grid, (25, 9, 5), jitter).array != 0 for jitter in (1, 2))
    ours, scores = timed(lambda: MaskScores.of(Volume(truth, grid), guess))
    theirs, distance = timed(lambda: by_distance_transform(truth, guess))
    np.testing.assert_allclose(scores.normalised_hausdorff, distance)
    compare(f"Masks, {grid}", ours, theirs)

    grid = HEAD_GRIDS["clinical"]
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{jitter}.nii.gz") for jitter in (1, 2)]
        for jitter, path in enumerate(paths):
            write_volume(path, balls(grid, np.geomspace(1, 15, 30), jitter))
        reading, masks = timed(lambda: [read_volume(path).array != 0 for path in paths])
    compare(
        f"30 lesions, {grid}, against reading",
        timed(lambda: match_lesions(*masks, grid))[0],
        reading,
    )


if __name__ == "__main__":
    main()
