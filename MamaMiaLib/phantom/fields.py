"""Building blocks of the phantom: coordinates, soft edges and smooth random texture."""

import numpy as np
from scipy.spatial import KDTree

from MamaMiaLib.imaging.grid import Grid, Region


def centred_grid(size: tuple[int, ...], spacing: tuple[float, ...], centre: np.ndarray) -> Grid:
    """An axial grid in DICOM's order. Size and spacing are given as x, y, z."""
    origin = centre - (np.array(size) - 1) * spacing / 2
    return Grid.from_steps(size[::-1], np.diag(spacing)[::-1], origin)


def coordinates(grid: Grid, region: Region | None = None) -> list[np.ndarray]:
    """x, y and z of the voxels of a `centred_grid`, as arrays that broadcast to its shape."""
    indices = np.ogrid[region or grid.whole][::-1]
    return [
        (grid.affine[axis, 3] + index * grid.spacing[2 - axis]).astype(np.float32)
        for axis, index in enumerate(indices)
    ]


def inside(depth_mm: np.ndarray, edge_mm: float = 1.5) -> np.ndarray:
    """The share of a voxel that a shape fills, from how deep inside the shape it lies."""
    return np.clip(depth_mm / edge_mm + 0.5, 0, 1)


def texture(grid: Grid, grain_mm: float, rng: np.random.Generator) -> np.ndarray:
    """A smooth random field, with mean 0 and a standard deviation of about 1."""
    knots = np.ceil(np.array(grid.shape) * grid.spacing / grain_mm).astype(int) + 2
    field = rng.standard_normal(tuple(knots), np.float32)
    for axis, size in enumerate(grid.shape):
        position = np.arange(size) * grid.spacing[axis] / grain_mm + 0.5
        weights = np.exp(-2 * (position[:, None] - np.arange(knots[axis])) ** 2)
        weights[weights < 1e-6] = 0
        weights /= np.linalg.norm(weights, axis=1, keepdims=True)
        field = np.moveaxis(np.tensordot(weights.astype(np.float32), field, (1, axis)), 0, axis)
    return np.ascontiguousarray(field)


def tube(grid: Grid, path: np.ndarray, radius_mm: float) -> tuple[Region, np.ndarray] | None:
    """The region around a densely sampled path, and how much of each voxel a tube fills."""
    indices = grid.indices(path)
    margin = (radius_mm + 2) / grid.spacing
    start = np.maximum(np.floor(indices.min(0) - margin), 0).astype(int)
    stop = np.minimum(np.ceil(indices.max(0) + margin) + 1, grid.shape).astype(int)
    if (start >= stop).any():
        return None
    region = tuple(map(slice, start, stop))
    points = grid.points(np.moveaxis(np.mgrid[region], 0, -1))
    distance, _ = KDTree(path).query(points, distance_upper_bound=radius_mm + 1)
    return region, inside(radius_mm - distance).astype(np.float32)
