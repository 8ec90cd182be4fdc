"""Telling acquired images from those that the scanner computed or used for planning.

Computed images often call themselves ORIGINAL, so image type and description both count.
"""

import re
from functools import lru_cache

from MamaMiaLib.exam.dicom.frames import Frame

SUBTRACTION = "a subtraction"
_KINDS = {
    "a projection (MIP)": r"MIP|PROJECTION",
    SUBTRACTION: r"S?SUB\d*|SUBTRACT(ION|ED)?|\(\d+/\d+/[\d.]+\)-\(\d+/\d+/[\d.]+\)",
    "a computed map": r"WI|WO|WASH[ _-]?(IN|OUT)|PEI|TTP|SER|PE\d|ADC|KTRANS|MAP",
    "a diffusion image": r"DIFFUSION|DWI",
    "a localiser": r"LOCALI[SZ]ER|SCOUT|SURVEY",
    "a mosaic of slices": r"MOSAIC",
}
_PATTERNS = {kind: re.compile(rf"(?<![A-Z])({words})(?![A-Z])") for kind, words in _KINDS.items()}


def why_not_acquired(frame: Frame) -> str | None:
    """What kind of image this is, if it cannot be a phase."""
    return _kind(f"{frame.text('ImageType')} {frame.text('SeriesDescription')}".upper())


@lru_cache(maxsize=256)
def _kind(text: str) -> str | None:
    return next((kind for kind, pattern in _PATTERNS.items() if pattern.search(text)), None)
