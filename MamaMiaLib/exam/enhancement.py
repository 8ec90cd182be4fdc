"""Checking the order of the phases against the images: contrast makes tissue brighter."""

import numpy as np

from MamaMiaLib.errors import MamaMiaError
from MamaMiaLib.exam.exam import ORDERED_BY_USER, Exam

#: Less gain than this share of the brightest tissue's signal is no enhancement.
_FAINTEST = 0.15
#: Less gain than this may be slow late enhancement, unless it is this share of the highest gain.
_CLEAR, _ABRUPT = 0.3, 0.7
#: A post-contrast phase keeps at least this share of the highest gain.
_LEAST_KEPT = 0.15


def contradiction(exam: Exam) -> str | None:
    """What in the images speaks against an order that the user has not confirmed."""
    return _contradiction(exam, _gains(exam)) if _is_open(exam) else None


def doubt_about_order(exam: Exam) -> str | None:
    """A contradiction, or that contrast does not arrive between the first two phases."""
    if not _is_open(exam):
        return None
    if problem := _contradiction(exam, gains := _gains(exam)):
        return problem
    if gains[1] >= np.clip(_ABRUPT * gains.max(), _FAINTEST, _CLEAR):
        return None
    pre, post = (phase.source for phase in exam.phases[:2])
    return (
        f"Hardly anything enhances from {pre} to {post}, so the pre-contrast phase may be missing."
    )


def _is_open(exam: Exam) -> bool:
    return exam.does.dynamic and exam.ordered_by != ORDERED_BY_USER


def _contradiction(exam: Exam, gains: np.ndarray) -> str | None:
    darkest, names = 1 + int(gains[1:].argmin()), [phase.source for phase in exam.phases]
    if np.ptp(gains) < _FAINTEST or gains[darkest] >= _LEAST_KEPT * gains.max() > 0:
        return None
    relation = "is brighter than" if gains[darkest] < -_FAINTEST else "has enhanced as much as"
    return f"By {exam.ordered_by}, {names[0]} is pre-contrast, but it {relation} {names[darkest]}."


def require_enhancement(exam: Exam) -> None:
    """Stop unless the images show the first phase to be the only pre-contrast one."""
    stop_for(doubt_about_order(exam))


def stop_for(problem: str | None) -> None:
    """Ask the user to settle a doubt about the order, if there is one."""
    if problem:
        raise MamaMiaError(
            f"{problem} Check that the exam is whole, or choose the phases and their order "
            "yourself (--phases on the command line)."
        )


def _gains(exam: Exam) -> np.ndarray:
    """How much more of each phase has brightened than darkened. Motion does both alike."""
    first, *later = (phase.volume.coarsened(4).array.astype(np.float32) for phase in exam.phases)
    signal = max(float(np.percentile(np.abs(first), 99)), 1e-6)
    return np.array([0, *(np.percentile(p - first, [0.2, 99.8]).sum() / signal for p in later)])
