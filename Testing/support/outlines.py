"""MAMA-MIA's expert outlines, made to enhance inside a phantom's anatomy."""

import numpy as np
from scipy import ndimage

from MamaMiaLib.imaging.grid import bounding_region, bounds, region_between
from MamaMiaLib.imaging.io import read_volume
from MamaMiaLib.imaging.orientation import reoriented
from MamaMiaLib.phantom.fields import centred_grid, texture
from MamaMiaLib.phantom.generator import make_phantom

from support.exams import exam_of


def enhancing_outline(path, seed):
    """An exam at the outline's spacing, with vessels, gland and heart; and the outline in it."""
    rng = np.random.default_rng(seed)
    outline = reoriented(read_volume(path), "LPS")
    outline = outline[bounding_region(outline.array)]
    spacing = outline.grid.spacing[::-1]
    size = tuple(np.round((190, 190, 130) / spacing).astype(int))
    grid = centred_grid(size, tuple(spacing), np.array([55, 0, 0]))
    pre, post = (
        p.volume.array
        for p in make_phantom(seed, lesions=0, grid=grid, times_s=(0, 120)).exam.phases
    )

    start = np.round(grid.indices((77, -30, 0)) - bounds(outline.grid.whole)[1] / 2).astype(int)
    truth = np.zeros(grid.shape, bool)
    truth[region_between(start, start + outline.grid.shape)] = outline.array > 0
    share = ndimage.gaussian_filter(truth.astype(np.float32), 0.7 / grid.spacing)
    mottle = 1 + 0.2 * texture(grid, 8, rng) + 0.1 * texture(grid, 2.5, rng)
    uptake = rng.uniform(170, 300) * mottle + rng.normal(0, 10, grid.shape)
    post = post + share * (pre + uptake - post)
    return exam_of([pre, post.astype(np.float32)], grid), truth
