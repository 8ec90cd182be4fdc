"""nnU-Net's sliding window: half-overlapping tiles, each weighted towards its centre."""

import itertools
import math

import numpy as np

from MamaMiaLib.imaging.grid import Region, bounds, overlap, region_between

Shape = tuple[int, ...]


def tiles_over(region: Region, patch: Shape) -> list[Region]:
    """Tiles spread evenly over a region that is at least as large as the patch."""
    starts = [
        np.linspace(0, spare, math.ceil(2 * spare / size) + 1).round().astype(int) + part.start
        for part, size in zip(region, patch, strict=True)
        for spare in [part.stop - part.start - size]
    ]
    return [region_between(start, np.add(start, patch)) for start in itertools.product(*starts)]


def lay_tiles(shape: Shape, patch: Shape, search: Region, *, as_nnunet: bool) -> list[Region]:
    """Tiles that cover the search region. They jut out of an image smaller than the patch.

    With `as_nnunet` they are those of the whole image that touch the region, so that the result
    there is nnU-Net's. Otherwise they are laid over the region itself, which takes fewer.
    """
    padding = np.maximum(np.subtract(patch, shape), 0)
    first, end = -(padding // 2), shape + padding - padding // 2
    if as_nnunet:
        return [t for t in tiles_over(region_between(first, end), patch) if overlap(t, search)]
    start, stop = bounds(search)
    size = np.maximum(stop - start, patch)
    start = np.clip((start + stop - size) // 2, first, end - size)
    return tiles_over(region_between(start, start + size), patch)


def gaussian(patch: Shape) -> np.ndarray:
    """A tile's weights. The floor is where nnU-Net's half-precision weights bottom out."""
    z, y, x = np.ix_(*(np.exp(-32 * ((np.arange(n) - n // 2) / n) ** 2) for n in patch))
    return np.maximum(10 * z * y * x, 2**-24).astype(np.float32)
