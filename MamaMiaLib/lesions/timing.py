"""Which phases count as early and late."""

from dataclasses import dataclass

import numpy as np

from MamaMiaLib.exam.exam import Exam

EARLY_S, LATE_S = 150, 450


@dataclass(frozen=True)
class Timing:
    """Phase numbers, and the times after the injection that chose them, if times are known."""

    early_phase: int
    late_phase: int | None
    times_s: tuple[float, ...] | None

    @classmethod
    def of(cls, exam: Exam) -> "Timing":
        """The phases nearest 150 s and 450 s; without times, the first and last after contrast."""
        last = len(exam.phases) - 1
        times = _after_injection(exam.times_s) if exam.times_s else None
        if last == 1:
            return cls(1, None, times)
        if times is None:
            return cls(1, last, None)
        early = min(range(1, last), key=lambda phase: abs(times[phase] - EARLY_S))
        late = min(range(early + 1, last + 1), key=lambda phase: abs(times[phase] - LATE_S))
        return cls(early, late, times)


def _after_injection(times: list[float]) -> tuple[float, ...]:
    """Times from the pre-contrast phase, less a long wait for the injection after it."""
    interval = float(np.median(np.diff(times[1:]))) if len(times) > 2 else times[1]
    wait = times[1] - interval if times[1] > max(2 * interval, 240) else 0
    return (0.0, *(time - wait for time in times[1:]))
