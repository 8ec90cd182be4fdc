"""Writing an analysis into a folder: all of it or none, and never over a person's mask."""

import itertools
import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from MamaMiaLib.analysis.pipeline import Analysis
from MamaMiaLib.errors import MamaMiaError, explained
from MamaMiaLib.export.formats import FORMATS, MASK_FILE, RESULT_FILE, render
from MamaMiaLib.export.result import voxel_checksum
from MamaMiaLib.files import read_json, sha256, staged
from MamaMiaLib.imaging.io import read_volume


@explained()
def write_analysis(analysis: Analysis, folder: str | os.PathLike[str]) -> list[Path]:
    """Write the mask, the report and the results, and return their paths."""
    by_person = analysis.provenance.by_person
    return place_files(render(analysis), Path(folder), analysis.exam.title, by_person=by_person)


def place_files(
    files: Mapping[str, bytes], folder: Path, exam_title: str, *, by_person: bool
) -> list[Path]:
    """Put an analysis's files into a folder, and remove those of an earlier one that they outdate.

    A model's mask never replaces one that a person made or changed. Another person-made mask does,
    and the earlier one is kept beside it.
    """
    names = [kind.file for kind in FORMATS if kind.file in files]
    with staged(folder) as scratch:
        for name in names:
            (scratch / name).write_bytes(files[name])
        require_writable(folder, exam_title, by_person=by_person)
        _keep_persons_mask(folder, scratch)
        if _earlier_result(folder):
            for kind in FORMATS:
                if kind.file not in files:
                    (folder / kind.file).unlink(missing_ok=True)
    return [folder / name for name in names]


def require_writable(folder: Path, exam_title: str, *, by_person: bool) -> None:
    """Stop if writing here would displace a person's mask with a model's, or another exam's."""
    if not by_person and _holds_persons_mask(folder):
        raise MamaMiaError(
            f"{folder / MASK_FILE} was edited or supplied by a person, so it will not be "
            "overwritten. Choose another output folder, or measure it as it is (--mask)."
        )
    other = _earlier_result(folder).get("exam", {}).get("title", exam_title)
    if other != exam_title:
        raise MamaMiaError(f"{folder} holds the results of exam {other}. Choose another folder.")


def _keep_persons_mask(folder: Path, scratch: Path) -> None:
    """Copy a person's mask to a free name, if the one in `scratch` is about to replace it."""
    old, new = folder / MASK_FILE, scratch / MASK_FILE
    if _holds_persons_mask(folder) and sha256(old) != sha256(new):
        names = (f"mask.earlier-{number}.nii.gz" for number in itertools.count(1))
        name = next(name for name in names if not (folder / name).exists())
        shutil.copy2(old, scratch / name)  # It sorts, and so lands, before the new mask.


def _earlier_result(folder: Path) -> dict:
    try:
        return read_json(folder / RESULT_FILE)
    except (FileNotFoundError, NotADirectoryError, MamaMiaError):
        return {}


def _holds_persons_mask(folder: Path) -> bool:
    """Whether there is a mask that is not provably what a model left there."""
    if not (folder / MASK_FILE).exists():
        return False
    made = _earlier_result(folder).get("segmentation", {})
    if made.get("method", "given") == "given" or made.get("edited"):
        return True
    try:
        return voxel_checksum(read_volume(folder / MASK_FILE)) != made.get("mask_sha256")
    except MamaMiaError:
        return True
