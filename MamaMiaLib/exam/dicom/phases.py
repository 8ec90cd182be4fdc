"""From the chosen images to phases in order."""

import math

import numpy as np

from MamaMiaLib.exam.dicom.candidates import Candidate
from MamaMiaLib.exam.dicom.frames import Frame
from MamaMiaLib.exam.dicom.ordering import in_time_order, times_of
from MamaMiaLib.exam.dicom.pixels import read_pixels
from MamaMiaLib.exam.dicom.scanning import COPIES
from MamaMiaLib.exam.dicom.stacks import grid_of_stack, split_into_stacks
from MamaMiaLib.exam.exam import LeftOut, Origin, Phase
from MamaMiaLib.imaging.io import require_few_voxels
from MamaMiaLib.imaging.volume import Volume
from MamaMiaLib.progress import Observer


def read_phases(
    candidate: Candidate, observer: Observer
) -> tuple[tuple[Phase, ...], str, list[LeftOut]]:
    """The phases, the attribute that ordered them, and what was there twice under other UIDs."""
    voxels = len(candidate.frames) * math.prod(candidate.protocol.shape)
    require_few_voxels(voxels, candidate.first.series)
    frames, copies = _without_repeated_images(candidate.frames)
    pre = split_into_stacks(candidate.pre.frames) if candidate.pre else []
    stacks = sorted(split_into_stacks(frames), key=lambda s: s[0].number("SeriesNumber") or 0)
    pixels = read_pixels(pre + stacks, observer)
    arrays = dict(zip((stack[0] for stack in pre + stacks), pixels, strict=True))
    distinct: list[list[Frame]] = []
    for stack in stacks:
        if any(_equal(arrays[stack[0]], arrays[other[0]]) for other in distinct):
            copies.append(LeftOut(stack[0].series, "a copy of another phase"))
        else:
            distinct.append(stack)
    ordered, ordered_by = in_time_order(distinct)
    ordered, phases = pre + ordered, []
    names, times = [stack[0].series for stack in ordered], times_of(ordered)
    for index, (stack, name) in enumerate(zip(ordered, names, strict=True)):
        part = f", volume {names[:index].count(name) + 1}" if names.count(name) > 1 else ""
        volume = Volume(arrays[stack[0]], grid_of_stack(stack))
        phases.append(Phase(volume, name + part, times[index] if times else None, _origin(stack)))
    return tuple(phases), "SeriesNumber" if pre else ordered_by, copies


def _origin(stack: list[Frame]) -> Origin:
    """Where a stack's images can be found again."""
    files = tuple(str(frame.path.absolute()) for frame in stack)
    return Origin(files, tuple(frame.index for frame in stack), stack[0].text("SeriesInstanceUID"))


def _equal(first: np.ndarray, second: np.ndarray) -> bool:
    return all(map(np.array_equal, first, second))  # It stops at the first slice that differs.


def _without_repeated_images(frames: list[Frame]) -> tuple[list[Frame], list[LeftOut]]:
    """An image that a series holds twice has the same number, place and pixels both times."""
    firsts: dict[tuple[object, ...], Frame] = {}
    kept, copies = [], set()
    for frame in frames:
        place = (frame.series_key, frame.position.tobytes(), frame.index)
        moment = (frame.attributes.get(name) for name in ("InstanceNumber", "AcquisitionTime"))
        first = firsts.setdefault((*place, *moment), frame)
        if first is not frame and _equal(*read_pixels([[first], [frame]])):
            copies.add(LeftOut(frame.series, COPIES))
        else:
            kept.append(frame)
    return kept, sorted(copies, key=str)
