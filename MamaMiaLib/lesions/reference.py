"""Masks that others made, with their own labels."""

from pathlib import Path

import numpy as np

from MamaMiaLib.errors import MamaMiaError
from MamaMiaLib.imaging.components import islands
from MamaMiaLib.imaging.io import read_volume
from MamaMiaLib.imaging.volume import Volume


def read_target(path: Path, wanted: tuple[int, ...], known: tuple[int, ...]) -> Volume:
    """A boolean mask of the wanted labels. A mask of one other value, such as 255, is binary."""
    return target_in(read_volume(path), wanted, known, path.name)


def target_in(mask: Volume, wanted: tuple[int, ...], known: tuple[int, ...], name: str) -> Volume:
    """The same, for a mask that has been read."""
    regions = list(islands(mask.array))
    values = {value for region in regions for value in np.unique(mask.array[region]).tolist()} - {0}
    if not values <= set(known):
        if len(values) > 1:
            shown = ", ".join(f"{value:g}" for value in sorted(values)[:6])
            raise MamaMiaError(
                f"{name} has the values {shown}{', …' * (len(values) > 6)}. Give a binary "
                f"mask, or one in which the tumour is {' or '.join(map(str, wanted))}."
            )
        wanted = tuple(values)
    target = np.zeros(mask.grid.shape, bool)
    for region in regions:
        target[region] = np.isin(mask.array[region], wanted)
    return Volume(target, mask.grid)
