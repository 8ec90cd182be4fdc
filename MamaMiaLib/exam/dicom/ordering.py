"""Sorting stacks in time, by the first attribute that tells them all apart."""

from collections.abc import Callable

import numpy as np

from MamaMiaLib.errors import MamaMiaError
from MamaMiaLib.exam.dicom.frames import Frame

_DAY_S = 24 * 3600


def _values(stacks: list[list[Frame]], keyword: str) -> np.ndarray | None:
    """Each stack's earliest value of an attribute, if all have one and no two share it."""
    is_clock = keyword in ("AcquisitionTime", "ContentTime")
    read: Callable[[Frame], float | None] = (
        (lambda frame: frame.seconds(keyword.removesuffix("Time")))
        if is_clock
        else (lambda frame: frame.number(keyword))
    )
    values = np.array([[read(frame) for frame in stack] for stack in stacks], float)
    if np.isnan(values).any():
        return None
    if is_clock and values.max() < _DAY_S and np.ptp(values) > _DAY_S / 2:
        values[values < _DAY_S / 2] += _DAY_S  # Undated times that cross midnight.
    earliest = values.min(axis=1)
    return earliest if len(set(earliest)) == len(stacks) else None


def in_time_order(stacks: list[list[Frame]]) -> tuple[list[list[Frame]], str, list[float] | None]:
    """The stacks in order, the attribute that ordered them, and their times if they are known."""
    keywords = ["TemporalPositionIdentifier", "AcquisitionTime", "TriggerTime", "ContentTime"]
    keywords += ["AcquisitionNumber", "SeriesNumber", "InstanceNumber"]
    for keyword in keywords:
        if (values := _values(stacks, keyword)) is not None:
            ordered = [stacks[index] for index in np.argsort(values)]
            return ordered, keyword, _times(ordered)
    names = ", ".join(dict.fromkeys(stack[0].series for stack in stacks))
    raise MamaMiaError(
        f"Nothing tells the order of the phases in {names}: their times and numbers are blank or "
        "equal. Export the exam again with its acquisition times."
    )


def _times(ordered: list[list[Frame]]) -> list[float] | None:
    for keyword, per_second in (("AcquisitionTime", 1), ("TriggerTime", 1000)):
        values = _values(ordered, keyword)
        # Phases under a second apart are the work of an anonymiser, or cardiac delays.
        if values is not None and (np.diff(values) >= per_second).all():
            return ((values - values[0]) / per_second).round(3).tolist()
    return None
