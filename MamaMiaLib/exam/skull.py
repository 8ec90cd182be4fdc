"""Telling an image of the brain alone from one of the whole head."""

import numpy as np
from scipy import ndimage

from MamaMiaLib.imaging.volume import Volume

#: No brain is larger, and the blank around one fills at least this share of its image.
_MOST_ML, _LEAST_BLANK = 2200, 0.2
#: Where the skull lies under the skin, and the share of those voxels that are dark if it is there.
_SKULL_MM, _SKULL_DARK = (4, 14), 0.2


def is_stripped(image: Volume) -> bool:
    """Whether the skull is gone. Blank air is not enough: scanners and defacing blank it too."""
    sample = image.coarsened(2)
    values, counts = np.unique(sample.array, return_counts=True)
    blank = float(values[counts.argmax()])
    inside = ndimage.binary_fill_holes(sample.array != blank)
    if 1 - inside.mean() < _LEAST_BLANK or inside.sum() * sample.grid.voxel_ml > _MOST_ML:
        return False
    depth = ndimage.distance_transform_edt(inside, sample.grid.spacing)
    signal = sample.array.astype(np.float32) - sample.array.min()
    shell, core = (
        signal[(depth > _SKULL_MM[0]) & (depth <= _SKULL_MM[1])],
        signal[depth > _SKULL_MM[1]],
    )
    return bool(core.size and np.mean(shell < 0.35 * np.median(core)) < _SKULL_DARK)
