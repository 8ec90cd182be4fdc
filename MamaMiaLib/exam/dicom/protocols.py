"""Grouping images by how they were taken. All phases of a dynamic series share one protocol."""

import re
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from MamaMiaLib.exam.dicom.frames import Frame

#: The images that one acquisition can yield, as the vendors' image types and descriptions say it.
_CONTRASTS = {
    "water": r"\\(W|WATER)\\|^WATER:|_W$",
    "fat": r"\\(F|FAT)\\|^FAT:|_F$",
    "in-phase": r"\\(IP|IN_PHASE)\\|^INPHASE:|_IN$",
    "opposed-phase": r"\\(OP|OPP_PHASE|OUT_PHASE|OUT_OF_PHASE)\\|^OUTPHASE:|_OPP$",
    "phase, real or imaginary": r"\\(P|R|I|PHASE|REAL|IMAGINARY)\\",
}
#: Scanners retune the echo time a little between phases; one series' echoes lie farther apart.
_SAME_ECHO = 1.08
_SAME_STEP_MM = 0.005
_SETTINGS = (
    "PatientID", "StudyInstanceUID", "ImageType", "SeriesDescription", "ScanningSequence",
    "ScanOptions", "EchoTime", "FlipAngle", "SliceThickness",
)  # fmt: skip


@dataclass(frozen=True, eq=False)
class Protocol:
    """How images were taken."""

    study: tuple[str, str]
    gradient_echo: bool
    fat_suppressed: bool
    contrast: str | None
    #: Whether the scanner made this version from another: reformatted or motion-corrected.
    processed: bool
    shape: tuple[int, int]
    flip_angle: float
    thickness_mm: float
    echo_ms: float
    steps: np.ndarray

    @classmethod
    def of(cls, frame: Frame) -> "Protocol":
        """An image's protocol."""
        kind, options = f"\\{frame.text('ImageType')}\\".upper(), frame.text("ScanOptions")
        texts = (kind, frame.text("SeriesDescription").upper())
        contrasts = (n for text in texts for n, sign in _CONTRASTS.items() if re.search(sign, text))
        return cls(
            study=frame.study_key,
            gradient_echo="GR" in frame.text("ScanningSequence"),
            fat_suppressed=bool({"FS", "SFS", "FAT"} & set(options.split("\\"))),
            contrast=next(contrasts, None),
            processed=bool(re.search(r"\\(MOCO|MPR|REFORMATTED)\\", kind)),
            shape=frame.shape,
            flip_angle=round(frame.number("FlipAngle") or 0, 1),
            thickness_mm=round(frame.number("SliceThickness") or 0, 1),
            echo_ms=frame.number("EchoTime") or 0,
            steps=frame.steps,
        )

    def differences(self, other: "Protocol") -> list[str]:
        """What sets another protocol apart, in words."""
        low, high = sorted((self.echo_ms, other.echo_ms))
        checks = {
            "patient or study": self.study != other.study,
            "sequence": self.gradient_echo != other.gradient_echo,
            "fat suppression": self.fat_suppressed != other.fat_suppressed,
            "Dixon or complex contrast": self.contrast != other.contrast,
            "processing": self.processed != other.processed,
            "flip angle": self.flip_angle != other.flip_angle,
            "echo time": high > _SAME_ECHO * low,
            "geometry": (self.shape, self.thickness_mm) != (other.shape, other.thickness_mm)
            or np.abs(self.steps - other.steps).max() > _SAME_STEP_MM,
        }
        return [name for name, differs in checks.items() if differs]


def by_protocol(frames: list[Frame]) -> list[tuple[Protocol, list[Frame]]]:
    """The frames in groups, each with the protocol of its first."""
    alike: dict[Hashable, list[Frame]] = defaultdict(list)
    for frame in frames:
        alike[frame.shape, frame.steps.tobytes(), *map(frame.attributes.get, _SETTINGS)].append(
            frame
        )
    groups: dict[tuple[str, str], list[tuple[Protocol, list[Frame]]]] = defaultdict(list)
    for members in alike.values():
        protocol = Protocol.of(members[0])
        of_study = groups[protocol.study]
        if same := next((f for known, f in of_study if not known.differences(protocol)), None):
            same += members
        else:
            of_study.append((protocol, members))
    return [group for of_study in groups.values() for group in of_study]
