"""The ways in which a folder's images can form an exam, and which of them goes without saying."""

from dataclasses import dataclass

from MamaMiaLib.exam.dicom.frames import Frame
from MamaMiaLib.exam.dicom.protocols import Protocol, by_protocol
from MamaMiaLib.exam.dicom.stacks import count_positions
from MamaMiaLib.files import natural_key

#: A series that differs in any of these is no pre-contrast phase for another.
_UNLIKE = {"patient or study", "sequence", "Dixon or complex contrast", "processing"}


@dataclass(frozen=True, eq=False)
class Candidate:
    """The images of one protocol, perhaps after a pre-contrast series that was taken otherwise."""

    protocol: Protocol
    frames: list[Frame]
    pre: "Candidate | None" = None

    @property
    def numbers(self) -> list[float]:
        """Its series numbers, in order."""
        return sorted({frame.number("SeriesNumber") or 0 for frame in self.frames})

    @property
    def first(self) -> Frame:
        """An image of its first series."""
        return min(self.frames, key=lambda frame: frame.number("SeriesNumber") or 0)

    @property
    def volumes(self) -> float:
        """How often it shows each slice; 0 if it has only one slice."""
        slices = count_positions(self.frames)
        return len(self.frames) / slices if slices > 1 else 0

    def __str__(self) -> str:
        first, protocol = self.first, self.protocol
        parts = [
            f"patient {first.text('PatientID') or '?'}",
            f"study of {first.text('StudyDate') or 'unknown date'}",
            f"{count_positions(self.frames)} slices × {self.volumes:.0f} from {first.series}",
            protocol.contrast,
            protocol.echo_ms and f"echo time {protocol.echo_ms:g} ms",
            self.pre
            and f"with {self.pre.first.series} as pre-contrast, although it differs in "
            + " and ".join(protocol.differences(self.pre.protocol)),
        ]
        return ", ".join(part for part in parts if isinstance(part, str))


def candidates_among(frames: list[Frame]) -> list[Candidate]:
    """Each dynamic series as it is, and then each with the nearest lone volume before it."""
    groups = [Candidate(*group) for group in by_protocol(frames)]
    groups.sort(key=natural_key)  # So that the numbers do not depend on the order of the files.
    groups.sort(key=lambda g: (g.protocol.study[0], g.first.text("StudyDate"), g.numbers[0]))
    dynamic = [group for group in groups if group.volumes > 1]
    lone = [group for group in groups if group.volumes == 1]
    extended = []
    for group in dynamic or [one for one in lone if one.protocol.gradient_echo]:
        before = [
            one
            for one in lone
            if one.numbers[0] < group.numbers[0]
            and not _UNLIKE.intersection(group.protocol.differences(one.protocol))
        ]
        extended += [Candidate(group.protocol, group.frames, pre) for pre in before[-1:]]
    return dynamic + extended


def likeliest(candidates: list[Candidate]) -> list[Candidate]:
    """Within one study: gradient echo before others, water before fat, as acquired before made."""
    plain = [candidate for candidate in candidates if not candidate.pre]
    if len({candidate.protocol.study for candidate in plain}) != 1:
        return plain

    def rank(candidate: Candidate) -> tuple[bool, ...]:
        protocol = candidate.protocol
        is_water_or_plain = protocol.contrast in (None, "water")
        return protocol.gradient_echo, is_water_or_plain, not protocol.processed

    best = max(map(rank, plain))
    return [candidate for candidate in plain if rank(candidate) == best]
