"""The marker that shows an exam to be a phantom.

It lies in the voxels at the eight corners, so that it survives any file format and storage order,
and a trip through Slicer. Cropping, resampling or rescaling removes it, which errs towards safety.
"""

import itertools

import numpy as np

from MamaMiaLib.exam.exam import Exam
from MamaMiaLib.imaging.volume import Volume

#: Set in a data set's or a model's description, so that the fact stays with every copy of it.
PHANTOM_KEY = "trained_on_mamamia_phantoms"
_PATTERN = np.array([3, 23, 7, 17])[np.indices((2, 2, 2)).sum(axis=0)]


def _corners(array: np.ndarray) -> list[np.ndarray]:
    flips = itertools.product((1, -1), repeat=3)
    return [array[::i, ::j, ::k][:2, :2, :2] for i, j, k in flips]


def stamp(array: np.ndarray) -> None:
    """Put the marker on a phase."""
    for corner in _corners(array):
        corner[...] = _PATTERN


def unstamped(image: Volume) -> Volume:
    """A copy with blank corners, so that a stripped phantom is blank all around its brain."""
    for corner in _corners(array := image.array.copy()):
        corner[...] = 0
    return Volume(array, image.grid)


def is_phantom(exam: Exam) -> bool:
    """Whether MamaMia's phantom generator made this exam."""
    return all(np.array_equal(c, _PATTERN) for c in _corners(exam.reference.volume.array))
