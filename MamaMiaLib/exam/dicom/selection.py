"""Choosing the dynamic series among everything in a DICOM folder."""

from typing import Any, NoReturn

from MamaMiaLib.errors import AmbiguousError, MamaMiaError
from MamaMiaLib.exam.dicom.candidates import Candidate, candidates_among, likeliest
from MamaMiaLib.exam.dicom.derived import SUBTRACTION, why_not_acquired
from MamaMiaLib.exam.dicom.frames import Frame
from MamaMiaLib.exam.dicom.phases import read_phases
from MamaMiaLib.exam.dicom.protocols import by_protocol
from MamaMiaLib.exam.enhancement import doubt_about_order
from MamaMiaLib.exam.exam import Exam, LeftOut, describe_left_out
from MamaMiaLib.files import natural_key
from MamaMiaLib.progress import Observer


def exam_from_frames(
    frames: list[Frame],
    left_out: list[LeftOut],
    series: int | None,
    choice: int | None,
    observer: Observer,
) -> Exam:
    """The exam formed by the one protocol that images the same slices repeatedly."""
    candidates = candidates_among([frame for frame in frames if not why_not_acquired(frame)])
    if not candidates:
        _explain_absence(_unused(frames, None) + left_out)
    chosen = _choose(candidates, series, choice)
    phases, ordered_by, copies = read_phases(chosen, observer)
    everything = (*_unused(frames, chosen), *copies, *left_out)
    exam = Exam(phases=phases, ordered_by=ordered_by, left_out=everything, **study_facts(chosen))
    variants = [candidate for candidate in candidates if candidate.frames is chosen.frames]
    if choice is None and len(variants) > 1 and doubt_about_order(exam):
        problem = f"The first phase, {phases[0].source}, does not look pre-contrast."
        _ask(problem, variants[::-1], candidates)
    return exam


def study_facts(chosen: Candidate) -> dict[str, Any]:
    """What identifies the exam that these images form."""
    date = chosen.first.text("StudyDate")
    return {
        "id": chosen.protocol.study[0] or "exam",
        "study_date": f"{date[:4]}-{date[4:6]}-{date[6:]}" if len(date) == 8 else None,
        "study_uid": chosen.protocol.study[1] or None,
    }


def _choose(candidates: list[Candidate], series: int | None, choice: int | None) -> Candidate:
    if choice is not None:
        if not 1 <= choice <= len(candidates):
            _ask(f"There is no choice {choice}.", candidates, candidates)
        return candidates[choice - 1]
    fitting = [one for one in candidates if series is None or series in one.numbers]
    if not fitting:
        _ask(f"Series {series} is not part of a dynamic series.", candidates, candidates)
    if not (likely := likeliest(fitting)):
        _ask("No two phases were taken with the same settings.", fitting, candidates)
    if len(likely) > 1:
        _ask("There are several dynamic series.", [c for c in fitting if not c.pre], candidates)
    return likely[0]


def _ask(problem: str, offered: list[Candidate], candidates: list[Candidate]) -> NoReturn:
    raise AmbiguousError(problem, [(candidates.index(one) + 1, str(one)) for one in offered])


def _unused(frames: list[Frame], chosen: Candidate | None) -> list[LeftOut]:
    """Each series that has no part in the exam, or only some, with the reason."""
    used = set(chosen.frames + (chosen.pre.frames if chosen.pre else [])) if chosen else set()
    in_part, reasons = {frame.series_key for frame in used}, set()
    for protocol, members in by_protocol([frame for frame in frames if frame not in used]):
        differences = chosen.protocol.differences(protocol) if chosen else []
        other = f"another {differences[0]} than the dynamic series" if differences else None
        for frame in {
            (frame.series_key, frame.text("ImageType")): frame for frame in members
        }.values():
            source = ("part of " if frame.series_key in in_part else "") + frame.series
            reasons.add(LeftOut(source, why_not_acquired(frame) or other or "a single phase"))
    return sorted(reasons, key=natural_key)


def _explain_absence(left_out: list[LeftOut]) -> NoReturn:
    reasons = {item.reason for item in left_out}
    if "a single phase" in reasons:
        found = "No dynamic series was found: no sequence has more than one phase."
    elif SUBTRACTION in reasons:
        found = "There are only subtractions, not the phases that they were made from."
    else:
        found = "No dynamic series was found."
    raise MamaMiaError(
        f"{found} An exam needs the pre-contrast phase and at least one post-contrast phase: give "
        "the folder that holds them all." + describe_left_out(left_out)
    )
