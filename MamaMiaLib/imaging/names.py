"""What an image file's name says about the case that it belongs to."""

import re
from collections.abc import Sequence
from pathlib import Path

from MamaMiaLib.imaging.io import image_stem, is_image_file

_ROLES = r"seg|segmentation|masks?|labels?|gt|truth|ref|reference|pred|prediction"
_ROLE = re.compile(rf"(?<![a-z])({_ROLES})(?![a-z])", re.I)


def is_mask_file(path: Path) -> bool:
    """Whether a file is named as a mask."""
    return bool(_ROLE.search(path.name))


def without_role(path: Path) -> str:
    """The name without its suffix and words such as "seg"."""
    return _ROLE.sub("", image_stem(path)).strip(" _-.")


def case_key(path: Path) -> str:
    """That name without letter case and punctuation."""
    return "_".join(re.findall(r"[^\W_]+", without_role(path).casefold()))


def mask_among(files: Sequence[Path]) -> Path | None:
    """One case's mask: MamaMia's own, or the only one, though it may be in several formats."""
    masks = [file for file in files if is_image_file(file) and is_mask_file(file)]
    masks = [mask for mask in masks if image_stem(mask) == "mask"] or masks
    return min(masks) if len({image_stem(mask).casefold() for mask in masks}) == 1 else None
