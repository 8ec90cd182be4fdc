"""Telling acquired images from those that the scanner computed or used for planning.

Computed images often call themselves ORIGINAL, so image type and description both count.
"""

import re

from MamaMiaLib.exam.dicom.frames import Frame

_KINDS = {
    "a projection (MIP)": r"MIP|PROJECTION",
    "a subtraction": r"SUB\d*|SUBTRACT(ION|ED)?|\(\d+/\d+/[\d.]+\)-\(\d+/\d+/[\d.]+\)",
    "a computed map": r"WI|WO|WASH[ _-]?(IN|OUT)|PEI|TTP|SER|PE\d|ADC|KTRANS|MAP",
    "a diffusion image": r"DIFFUSION|DWI",
    "a localiser": r"LOCALI[SZ]ER|SCOUT|SURVEY",
}
_PATTERNS = {kind: re.compile(rf"(?<![A-Z])({words})(?![A-Z])") for kind, words in _KINDS.items()}


def why_not_acquired(frame: Frame) -> str | None:
    """What kind of image this is, if it cannot be a phase."""
    text = " ".join(frame.words("ImageType") + frame.words("SeriesDescription"))
    return next((kind for kind, pattern in _PATTERNS.items() if pattern.search(text)), None)
