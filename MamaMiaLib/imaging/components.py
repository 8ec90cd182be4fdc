"""The separate parts of a mask, at a cost that goes by their size and not by the image's."""

from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from MamaMiaLib.imaging.grid import Region, bounds, shifted

#: A region, and which of its voxels belong.
Part = tuple[Region, np.ndarray]
#: So few voxels are quicker to go through than to divide further.
_SMALL = 32**3


def islands(mask: np.ndarray, within: Region | None = None) -> Iterator[Region]:
    """Boxes that hold all non-zero voxels, with an empty plane between any two of them."""
    region = list(within or (slice(0, size) for size in mask.shape))
    for axis in range(3):
        part = mask[tuple(region)]
        if part.size < _SMALL and within:
            break
        filled = part.any(axis=tuple({0, 1, 2} - {axis}))
        edges = region[axis].start + np.flatnonzero(np.diff(filled, prepend=False, append=False))
        runs = [slice(start, stop) for start, stop in edges.reshape(-1, 2).tolist()]
        if len(runs) != 1:
            for run in runs:
                yield from islands(mask, (*region[:axis], run, *region[axis + 1 :]))
            return
        region[axis] = runs[0]
    yield tuple(region)


def components(mask: np.ndarray) -> list[Part]:
    """The 26-connected parts of a mask, in raster order."""
    found = []
    for island in islands(mask):
        parts, _ = ndimage.label(mask[island], np.ones((3, 3, 3)))
        for number, region in enumerate(ndimage.find_objects(parts), 1):
            found.append((shifted(region, bounds(island)[0]), parts[region] == number))
    return sorted(found, key=first_voxel)


def first_voxel(part: Part) -> list[int]:
    """The index of a part's first voxel in raster order."""
    region, voxels = part
    return (bounds(region)[0] + np.unravel_index(voxels.argmax(), voxels.shape)).tolist()
