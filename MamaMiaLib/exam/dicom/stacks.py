"""Sorting frames in space: into stacks of slices, each of them one whole volume."""

from collections import defaultdict
from collections.abc import Hashable

import numpy as np

from MamaMiaLib.errors import MamaMiaError
from MamaMiaLib.exam.dicom.frames import Frame
from MamaMiaLib.exam.dicom.ordering import ranked
from MamaMiaLib.imaging.grid import Grid

_SAME_PLACE_MM = 0.05
_REMEDY = "Export the exam again, with all of its images."


def count_positions(frames: list[Frame]) -> int:
    """How many different slices the frames show."""
    return len(_by_position(frames))


def split_into_stacks(frames: list[Frame]) -> list[list[Frame]]:
    """Complete volumes with their slices in order, whether a series holds one or several."""
    series: dict[Hashable, list[Frame]] = defaultdict(list)
    for frame in frames:
        series[frame.series_key].append(frame)
    stacks = [stack for members in series.values() for stack in _split_series(members)]
    fullest = max(stacks, key=len)
    for stack in stacks:
        _require_even(stack)
        if len(stack) < len(fullest):
            raise MamaMiaError(
                f"Slices are missing: {stack[0].series} has {len(stack)}, but "
                f"{fullest[0].series} has {len(fullest)}. {_REMEDY}"
            )
    return stacks


def grid_of_stack(stack: list[Frame]) -> Grid:
    """The grid of the volume that a stack holds."""
    first = stack[0]
    step = (stack[-1].position - first.position) / max(len(stack) - 1, 1)
    return Grid.from_steps((len(stack), *first.shape), [step, *first.steps], first.position)


def _by_position(frames: list[Frame]) -> list[list[Frame]]:
    normal = np.cross(*frames[0].steps[::-1])
    heights = np.array([frame.position for frame in frames]) @ normal / np.linalg.norm(normal)
    order = np.argsort(heights, kind="stable")
    gaps = np.flatnonzero(np.diff(heights[order]) > _SAME_PLACE_MM) + 1
    return [[frames[index] for index in place] for place in np.split(order, gaps)]


def _split_series(frames: list[Frame]) -> list[list[Frame]]:
    places = _by_position(frames)
    counts = [len(place) for place in places]
    if min(counts) != max(counts):
        raise MamaMiaError(
            f"Slices are missing from {frames[0].series}: slice {np.argmin(counts) + 1} has "
            f"{min(counts)} images where others have {max(counts)}. {_REMEDY}"
        )
    if counts[0] == 1:
        return [[place[0] for place in places]]
    # Times may differ from slice to slice, so each slice's images are ranked among themselves.
    in_time = [ranked([[frame] for frame in place])[0] for place in places]
    return [[frame for [frame] in stack] for stack in zip(*in_time, strict=True)]


def _require_even(stack: list[Frame]) -> None:
    grid = grid_of_stack(stack)
    gaps = np.diff([frame.position for frame in stack], axis=0)
    if len(gaps) and np.linalg.norm(gaps - grid.steps[0], axis=1).max() > 0.1 * grid.spacing[0]:
        widths = np.linalg.norm(gaps, axis=1)
        raise MamaMiaError(
            f"A slice is missing from {stack[0].series}: the gap after slice "
            f"{widths.argmax() + 1} is {widths.max():.2f} mm, not {np.median(widths):.2f} mm. "
            + _REMEDY
        )
