"""Choosing the dynamic series among everything in a DICOM folder."""

from collections import defaultdict
from collections.abc import Hashable

import numpy as np

from MamaMiaLib.errors import MamaMiaError
from MamaMiaLib.exam.dicom.derived import why_not_acquired
from MamaMiaLib.exam.dicom.frames import Frame
from MamaMiaLib.exam.dicom.ordering import in_time_order
from MamaMiaLib.exam.dicom.stacks import count_positions, read_stack, split_into_stacks
from MamaMiaLib.exam.exam import Exam, LeftOut, Phase, describe_left_out
from MamaMiaLib.files import natural_key
from MamaMiaLib.progress import Observer

#: Image type values that tell one acquisition's contrasts apart: Dixon, phase, real, imaginary.
_CONTRASTS = {
    "W",
    "WATER",
    "F",
    "FAT",
    "IP",
    "IN_PHASE",
    "OP",
    "OPP_PHASE",
    "OUT_PHASE",
    "P",
    "R",
    "I",
}


def exam_from_frames(
    frames: list[Frame], left_out: list[LeftOut], series: int | None, observer: Observer
) -> Exam:
    """The exam formed by the one protocol that images the same slices repeatedly."""
    reasons = {frame: why_not_acquired(frame) for frame in frames}
    protocols: dict[Hashable, list[Frame]] = defaultdict(list)
    for frame in frames:
        if not reasons[frame]:
            protocols[_protocol(frame)].append(frame)
    chosen = _choose([group for group in protocols.values() if _repeats(group)], series)
    used = set(chosen)
    other = "another sequence than the dynamic one" if chosen else "a single phase"
    unused = {LeftOut(f.series, reasons[f] or other) for f in frames if f not in used}
    left_out = sorted(unused, key=natural_key) + left_out
    if not chosen:
        raise MamaMiaError(
            "No dynamic series was found. An exam needs the pre-contrast phase and at least one "
            "post-contrast phase: give the folder that holds them all."
            + describe_left_out(left_out)
        )
    stacks, ordered_by, times = in_time_order(split_into_stacks(chosen))
    names = [stack[0].series for stack in stacks]
    phases = []
    for index, (stack, name) in enumerate(zip(stacks, names, strict=True)):
        observer.progress("Reading the phases", index, len(stacks))
        part = f", volume {names[:index].count(name) + 1}" if names.count(name) > 1 else ""
        phases.append(Phase(read_stack(stack), name + part, times[index] if times else None))
    header = chosen[0].header
    date = str(header.get("StudyDate") or "")
    return Exam(
        id=str(header.get("PatientID") or "exam"),
        phases=tuple(phases),
        ordered_by=ordered_by,
        left_out=tuple(left_out),
        study_date=f"{date[:4]}-{date[4:6]}-{date[6:]}" if len(date) == 8 else None,
        study_uid=str(header.get("StudyInstanceUID") or "") or None,
    )


def _protocol(frame: Frame) -> Hashable:
    """What all phases of one dynamic acquisition have in common."""
    return (
        frame.words("PatientID"),
        frame.words("StudyInstanceUID"),
        frame.shape,
        tuple(np.round(frame.steps, 2).flat),
        frame.words("ScanningSequence"),
        "FS" in frame.words("ScanOptions"),
        frozenset(_CONTRASTS.intersection(frame.words("ImageType"))),
        *(round(frame.number(key) or 0, 1) for key in ("EchoTime", "FlipAngle", "SliceThickness")),
    )


def _repeats(group: list[Frame]) -> bool:
    return len(group) > count_positions(group) > 1


def _choose(candidates: list[list[Frame]], series: int | None) -> list[Frame]:
    listed = "".join(
        f"\n  patient {first.header.get('PatientID') or '?'}, "
        f"study of {first.header.get('StudyDate') or 'unknown date'}, "
        f"from {first.series}: {len(group)} images"
        for group in candidates
        for first in [min(group, key=lambda frame: frame.number("SeriesNumber") or 0)]
    )
    if series is not None:
        candidates = [g for g in candidates if series in {f.number("SeriesNumber") for f in g}]
        if not candidates:
            raise MamaMiaError(f"Series {series} is not part of a dynamic series. Found:{listed}")
    gradient_echo = [group for group in candidates if "GR" in group[0].words("ScanningSequence")]
    if len({group[0].words("StudyInstanceUID") for group in candidates}) == 1:
        candidates = gradient_echo or candidates
    if len(candidates) > 1:
        raise MamaMiaError(
            "There are several dynamic series. Give a folder that holds one study and, if need "
            f"be, a series number (--series on the command line):{listed}"
        )
    return candidates[0] if candidates else []
