"""Sorting stacks in time, by the first attribute that tells them all apart."""

import itertools

import numpy as np

from MamaMiaLib.errors import MamaMiaError
from MamaMiaLib.exam.dicom.frames import Frame

_DAY_S = 24 * 3600
_CLOCKS = ("AcquisitionTime", "TriggerTime", "PhilipsDynamicTime")
_KEYS = (
    "TemporalPositionIdentifier", *_CLOCKS, "ContentTime", "AcquisitionNumber", "SeriesNumber",
    "InstanceNumber",
)  # fmt: skip

Stacks = list[list[Frame]]


def in_time_order(stacks: Stacks) -> tuple[Stacks, str]:
    """The stacks in order, and the attribute that ordered them."""
    ordered, key = ranked(stacks)
    positions = _values(ordered, "TemporalPositionIdentifier")
    if positions is not None and len(gaps := np.flatnonzero(np.diff(positions) > 1)):
        before, after = positions[gaps[0] : gaps[0] + 2]
        # Some scanners count in steps of two or more; then all steps are alike.
        if np.diff(positions).min() == 1:
            raise MamaMiaError(
                f"A phase is missing: {ordered[gaps[0] + 1][0].series} has temporal position "
                f"{after:g}, but the one before has {before:g}. Export the exam again, with all "
                "of its phases."
            )
    return ordered, key


def ranked(stacks: Stacks) -> tuple[Stacks, str]:
    """An attribute that would shuffle several series into each other counts within each only."""
    series = [list(same) for _, same in itertools.groupby(sorted(stacks, key=_series), _series)]
    is_mixed = 1 < len(series) < len(stacks)
    for key in _KEYS[:-1] if is_mixed else _KEYS:
        values = _values(stacks, key)
        if values is not None and len(set(values)) == len(stacks):
            ordered = [stacks[index] for index in np.argsort(values)]
            if len(list(itertools.groupby(ordered, _series))) == len(series):
                return ordered, key
    if is_mixed:
        parts = {id(order[0]): order for order, _ in map(ranked, series)}
        firsts, key = ranked([order[0] for order in parts.values()])
        return [stack for first in firsts for stack in parts[id(first)]], key
    names = ", ".join(dict.fromkeys(stack[0].series for stack in stacks))
    raise MamaMiaError(
        f"Nothing tells the order of the phases in {names}: their times and numbers are blank or "
        "equal. Export the exam again with its acquisition times."
    )


def times_of(ordered: Stacks) -> list[float] | None:
    """Each stack's seconds since the first, if a clock tells them."""
    for key in _CLOCKS:
        values = _values(ordered, key)
        # Phases under a second apart are the work of an anonymiser, or cardiac delays.
        if values is not None and (np.diff(values) >= 1).all():
            return (values - values[0]).round(3).tolist()
    return None


def _series(stack: list[Frame]) -> tuple[str, str]:
    return stack[0].series_key


def _values(stacks: Stacks, key: str) -> np.ndarray | None:
    """Each stack's lowest value of an attribute, if all have one. Times are in seconds."""
    if key in ("AcquisitionTime", "ContentTime"):
        each = [[frame.seconds(key.removesuffix("Time")) for frame in stack] for stack in stacks]
    else:
        each = [[frame.number(key) for frame in stack] for stack in stacks]
    present = [[value for value in values if value is not None] for values in each]
    if key in _CLOCKS[1:] and any(present):
        return _after_start(stacks, present, 1000 if key == "TriggerTime" else 1)
    if present != each:
        return None
    low, high = (np.array(list(map(end, present))) for end in (min, max))
    if key.endswith("Time") and high.max() < _DAY_S and high.max() - low.min() > _DAY_S / 2:
        # Undated times that cross midnight.
        return np.array([min(t + _DAY_S * (t < _DAY_S / 2) for t in times) for times in present])
    return low


def _after_start(stacks: Stacks, delays: list[list[float]], per_second: int) -> np.ndarray | None:
    """A delay counts from the start of its series, which a lone phase has no need to state."""
    starts = _values(stacks, "AcquisitionTime")
    if starts is None and not all(delays):
        return None
    earliest = np.array([min(values, default=0) for values in delays]) / per_second
    return earliest if starts is None else starts + earliest
