"""What an image file's name says about the case that it belongs to."""

import re
from pathlib import Path

from MamaMiaLib.imaging.io import image_stem

_ROLES = r"seg|segmentation|masks?|labels?|gt|truth|ref|reference|pred|prediction"
_ROLE = re.compile(rf"(?<![a-z])({_ROLES})(?![a-z])", re.I)


def is_mask_file(path: Path) -> bool:
    """Whether a file is named as a mask."""
    return bool(_ROLE.search(path.name))


def case_key(path: Path) -> str:
    """The name without its suffix, letter case, punctuation and words such as "seg"."""
    return "_".join(re.findall(r"[^\W_]+", _ROLE.sub("", image_stem(path)).casefold()))
