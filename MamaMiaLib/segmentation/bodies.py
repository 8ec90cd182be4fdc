"""Freeing the solid body at a voxel from whatever hangs on to it."""

import numpy as np
from scipy import ndimage

from MamaMiaLib.imaging.grid import bounding_region, bounds, widened
from MamaMiaLib.imaging.volume import Volume

#: Links up to this radius are vessels.
_VESSEL_MM = 2.5
#: Wider necks, up to these radii, are cut only where they lead to an organ.
_NECKS_MM = (4, 6, 8)
#: A neighbour is an organ, such as the heart, if it is this large and twice the body's size.
_ORGAN_ML = 40


def deepest_voxel(mask: Volume, preference: np.ndarray) -> tuple[int, ...]:
    """The voxel farthest inside a mask, with depths weighted by a preference."""
    depth = _depth(np.pad(mask.array, 1), mask.grid.spacing)[1:-1, 1:-1, 1:-1]
    return tuple(map(int, np.unravel_index((depth * preference).argmax(), depth.shape)))


def body_at(mask: Volume, voxel: tuple[int, ...]) -> Volume:
    """The part of a boolean mask that forms one solid body with a voxel of it."""
    parts, _ = ndimage.label(mask.array)
    connected = parts == parts[voxel]
    region = bounding_region(connected)
    assert region
    region, spacing = widened(region, 1, mask.grid.shape), mask.grid.spacing
    solid = ndimage.binary_fill_holes(connected[region])
    seed = np.subtract(voxel, bounds(region)[0])
    depth = _depth(solid, spacing)

    # A lesion no thicker than a vessel is cut at a share of its own thickness.
    nearby = widened(tuple(slice(i, i + 1) for i in seed), np.ceil(4 / spacing), solid.shape)
    radius = min(_VESSEL_MM, 0.7 * depth[nearby].max())
    core = _nearest_part(depth > radius, seed, spacing)
    for neck in _NECKS_MM:
        if core.sum() * mask.grid.voxel_ml < _ORGAN_ML / 2 or depth[nearby].max() <= neck:
            break
        thick = core & (depth > neck)
        own = _nearest_part(thick, seed, spacing)
        rest = thick & ~own
        if rest.sum() > 2 * own.sum() and _could_be_organ(rest, neck, mask.grid.voxel_ml):
            core &= _depth(~own, spacing) <= neck - radius + spacing.min()
            break

    body = Volume(np.zeros(mask.grid.shape, bool), mask.grid)
    kept = bounding_region(core)
    assert kept
    reach = radius + 2 * spacing.min()
    kept = widened(kept, np.ceil(reach / spacing), core.shape)
    body.array[region][kept] = solid[kept] & (_depth(~core[kept], spacing) <= reach)
    return body


def _depth(mask: np.ndarray, spacing: np.ndarray) -> np.ndarray:
    """Each voxel's distance from the mask's surface, which lies half a voxel out."""
    if mask.all():
        return np.full(mask.shape, np.inf)
    return np.maximum(ndimage.distance_transform_edt(mask, spacing) - spacing.min() / 2, 0)


def _nearest_part(mask: np.ndarray, seed: np.ndarray, spacing: np.ndarray) -> np.ndarray:
    voxels = np.argwhere(mask)
    nearest = voxels[np.linalg.norm((voxels - seed) * spacing, axis=1).argmin()]
    parts, _ = ndimage.label(mask, np.ones((3, 3, 3)))
    return parts == parts[*nearest]


def _could_be_organ(core: np.ndarray, eroded_mm: float, voxel_ml: float) -> bool:
    """Whether a core would have an organ's volume if it were a ball and had not been eroded."""
    radius_mm = np.cbrt(core.sum() * voxel_ml * 1000 * 3 / (4 * np.pi)) + eroded_mm
    return bool(4 / 3 * np.pi * radius_mm**3 / 1000 >= _ORGAN_ML)
