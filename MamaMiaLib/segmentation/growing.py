"""Outlining one enhancing lesion from a point or a box, with no model.

The outline is where the subtraction falls halfway from the lesion's level to that of its
surroundings. What hangs on by a thin link, as vessels and the heart do, is then cut off.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from MamaMiaLib.errors import MamaMiaError
from MamaMiaLib.imaging.box import Box
from MamaMiaLib.imaging.grid import bounding_region, widened
from MamaMiaLib.imaging.orientation import on_grid, reoriented
from MamaMiaLib.imaging.volume import Volume
from MamaMiaLib.segmentation.bodies import body_at, deepest_voxel
from MamaMiaLib.segmentation.search import Search

#: The outline's level, from the surroundings (0) to the lesion (1).
_LEVEL = 0.5
_ROUNDS = 3
#: With more of its surroundings than this over the outline's level, a body is a patch of background
#: enhancement. A large one, found from a mere point, is allowed half as much.
_OPEN_BORDER, _LARGE_ML = 0.18, 10
#: How far from the point a lesion may reach.
_REACH_MM = 110
#: By how much a point may miss its lesion.
_MISS_MM = 4
#: The spacing at which shapes are judged; the outline itself is drawn on the exam's voxels.
_COARSE_MM = 1.5
#: Radii around a point, and the percentile in each that shows a lesion but not a passing vessel.
#: The last is for a point in a large dark centre.
_PROBES = ((3, 60), (8, 85), (16, 93))


@dataclass(frozen=True, eq=False)
class _Seed:
    voxel: tuple[int, ...]
    level: float


def grow_lesion(subtraction: Volume, search: Search, point: np.ndarray | None) -> Volume:
    """The binary mask of the lesion at a point or, without one, the main lesion in the search."""
    if point is not None:
        search = search.within("reach of the point", Box.around(point, _REACH_MM))
    standard = reoriented(subtraction, "LPS")
    region = search.region(standard.grid)
    fine = standard[region]
    coarse = _smoothed(fine.coarsened(_COARSE_MM))
    sample = standard.coarsened(4).array
    background = float(np.median(sample))
    floor = background + max(4 * np.median(np.abs(sample - background)), 1e-3 * np.ptp(sample))

    seeds = [_seed_in(coarse, search, floor)] if point is None else _seeds_at(coarse, point, floor)
    for seed in seeds:
        body, threshold, open_border = _outline(coarse, seed, background)
        sprawls = point is not None and body.array.sum() * coarse.grid.voxel_ml > _LARGE_ML
        distinct = open_border <= _OPEN_BORDER / (2 if sprawls else 1)
        if distinct and (point is None or _reaches(body, point)):
            mask = Volume.zeros(standard.grid)
            _draw(mask[region], fine, body, threshold)
            return on_grid(search.confine(mask), subtraction.grid, labels=True)
    raise MamaMiaError(
        "No lesion stands out there: the enhancement runs on into its surroundings. "
        "Point at the lesion's brightest part, or draw a tight box around it."
    )


def _outline(coarse: Volume, seed: _Seed, background: float) -> tuple[Volume, float, float]:
    """The body at a seed, the level of its outline, and the share of its surroundings over it."""
    threshold = background + _LEVEL * (seed.level - background)
    for _ in range(_ROUNDS):  # Each outline tells more of the lesion's and surroundings' levels.
        body = body_at(Volume(coarse.array > threshold, coarse.grid), seed.voxel)
        inside, ring = _inside_and_ring(coarse, body)
        level, around, previous = float(np.median(inside)), float(np.median(ring)), threshold
        threshold = min(around + _LEVEL * (level - around), 0.99 * coarse.array[seed.voxel])
        if abs(threshold - previous) < 0.03 * (level - around):
            break
    return body, threshold, float((ring > threshold).mean())


def _reaches(body: Volume, point: np.ndarray) -> bool:
    """Whether the point lies in or at a body, which otherwise is only a bright neighbour."""
    region = Box.around(point, _MISS_MM).region(body.grid)
    return region is not None and bool(body.array[region].any())


def _smoothed(volume: Volume) -> Volume:
    sigma = 0.6 / volume.grid.spacing
    return Volume(ndimage.gaussian_filter(volume.array, sigma, truncate=2.5), volume.grid)


def _nothing(where: str) -> MamaMiaError:
    return MamaMiaError(f"Nothing enhances {where}. Check its position on the subtraction.")


def _seeds_at(coarse: Volume, point: np.ndarray, floor: float) -> list[_Seed]:
    """Voxels to try: at the point, and on a brighter rim around it; the likelier first."""
    region = Box.around(point, _PROBES[-1][0]).region(coarse.grid)
    if region is None:
        raise _nothing("at the point")
    voxels = np.moveaxis(np.mgrid[region], 0, -1).reshape(-1, 3)
    values, distances = coarse.array[region].ravel(), coarse.grid.points(voxels) - point
    distances = np.linalg.norm(distances, axis=1)
    levels = [
        np.percentile(values[distances <= max(radius, distances.min())], share, method="higher")
        for radius, share in _PROBES
    ]
    near, wide = max(levels[:2]), levels[2]
    tried = [near] if wide <= near else [near, wide] if near > 0.4 * wide else [wide, near]
    seeds = [
        _Seed(tuple(voxels[np.where(values >= 0.85 * level, distances, np.inf).argmin()]), level)
        for level in tried
        if level > floor
    ]
    if not seeds:
        raise _nothing("at the point")
    return seeds


def _seed_in(coarse: Volume, search: Search, floor: float) -> _Seed:
    """The middle of the thickest bright body, preferring one near the middle of the search."""
    blurred = ndimage.gaussian_filter(coarse.array, 2 / coarse.grid.spacing)
    offsets = np.ix_(*(np.linspace(-1, 1, size + 2)[1:-1] ** 2 for size in blurred.shape))
    centrality = np.exp(-2 * (offsets[0] + offsets[1] + offsets[2]))
    peak = blurred.flat[(blurred * centrality).argmax()]
    bright = search.confine(Volume(coarse.array > 0.6 * peak, coarse.grid))
    if peak <= floor or not bright.array.any():
        raise _nothing("in the box")
    voxel = deepest_voxel(bright, centrality)
    return _Seed(voxel, float(min(peak, coarse.array[voxel])))


def _inside_and_ring(coarse: Volume, body: Volume) -> tuple[np.ndarray, np.ndarray]:
    """The subtraction's values in a body, and just outside it."""
    region = bounding_region(body.array)
    assert region
    region = widened(region, 3, body.grid.shape)
    values, inside = coarse.array[region], body.array[region]
    ring = ndimage.maximum_filter(inside, 7) & ~ndimage.maximum_filter(inside, 3)
    return values[inside], values[ring] if ring.any() else np.zeros(1)


def _draw(mask: Volume, fine: Volume, body: Volume, threshold: float) -> None:
    """Fill `mask` with the fine voxels over the threshold that belong to the coarse body."""
    coarse_region = bounding_region(body.array)
    assert coarse_region
    strides = np.round(body.grid.spacing / fine.grid.spacing).astype(int)
    coarse_region = widened(coarse_region, 2, body.grid.shape)
    region = Box.of(body.grid, coarse_region).region(fine.grid)
    assert region
    nearest = np.ix_(
        *(
            np.minimum((np.arange(part.start, part.stop) + stride // 2) // stride, size - 1)
            for part, stride, size in zip(region, strides, body.grid.shape, strict=True)
        )
    )
    core = body.array[nearest]
    near = ndimage.maximum_filter(core, np.where(strides > 1, 2 * strides - 1, 1))
    parts, _ = ndimage.label(near & (_smoothed(fine[region]).array > threshold), np.ones((3, 3, 3)))
    overlaps = np.bincount(parts[core], minlength=2)
    mask.array[region] = ndimage.binary_fill_holes(parts == overlaps[1:].argmax() + 1)
