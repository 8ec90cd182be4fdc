"""Writing an analysis into a folder: all of it or none, and never over a person's mask."""

import itertools
import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from MamaMiaLib.analysis.given_mask import earlier_result
from MamaMiaLib.analysis.pipeline import Analysis
from MamaMiaLib.atomic import staged
from MamaMiaLib.errors import MamaMiaError, explained
from MamaMiaLib.export.formats import (
    ALL_FILES,
    DICOM,
    FORMATS,
    MASK_FILE,
    SEGMENTS_FILE,
    render,
)
from MamaMiaLib.files import read_json, sha256, write_json
from MamaMiaLib.imaging.io import read_volume
from MamaMiaLib.imaging.volume import Volume
from MamaMiaLib.tasks import BREAST, TASKS

_LANDING_FILE = ".landing.json"


@explained()
def write_analysis(
    analysis: Analysis, folder: str | os.PathLike[str], *, dicom: bool = False
) -> list[Path]:
    """Write the mask, the report, the results and, if asked, DICOM; and return their paths."""
    files = render(analysis, (*FORMATS, DICOM) if dicom else FORMATS)
    by_person = analysis.provenance.by_person
    return place_files(files, Path(folder), analysis.exam.title, by_person=by_person)


def place_files(
    files: Mapping[str, bytes], folder: Path, exam_title: str | None, *, by_person: bool
) -> list[Path]:
    """Put an analysis's files into a folder, and remove those of an earlier one that they outdate.

    A model's mask never replaces one that a person made or changed. Another person-made mask does,
    and the earlier one is kept beside it.
    """
    names = [name for name in ALL_FILES if name in files]
    with staged(folder) as scratch:
        for name in names:
            (scratch / name).write_bytes(files[name])
        require_writable(folder, exam_title, by_person=by_person)
        if by_person:
            _keep_persons_masks(folder, scratch)
        if foreign := [name for name in names if _is_foreign_dicom(folder / name)]:
            raise MamaMiaError(
                f"{folder / foreign[0]} is another program's. Choose another folder."
            )
        if not by_person:
            landing = _landing(folder) + [sha256(scratch / name) for name in names]
            write_json(folder / _LANDING_FILE, {"sha256": landing})
        if earlier_result(folder):
            for name in ALL_FILES:
                if name not in files and not _is_foreign_dicom(folder / name):
                    (folder / name).unlink(missing_ok=True)
    (folder / _LANDING_FILE).unlink(missing_ok=True)
    return [folder / name for name in names]


def require_writable(folder: Path, exam_title: str | None, *, by_person: bool) -> None:
    """Stop if writing here would displace a person's mask with a model's, or another exam's."""
    if not by_person and (masks := persons_masks(folder)):
        raise MamaMiaError(
            f"{masks[0]} was edited or supplied by a person, so it will not be "
            "overwritten. Choose another output folder, or measure it as it is (--mask)."
        )
    other = earlier_result(folder).get("exam", {}).get("title", exam_title)
    if exam_title not in (None, other):
        raise MamaMiaError(f"{folder} holds the results of exam {other}. Choose another folder.")


def _landing(folder: Path) -> list[str]:
    """The checksums of a model's files that a killed run may have placed without their results."""
    path = folder / _LANDING_FILE
    return read_json(path)["sha256"] if path.exists() else []


def _is_foreign_dicom(path: Path) -> bool:
    """Other programs use these names too. MamaMia's own files name it as their manufacturer."""
    return path.name in DICOM.files and path.is_file() and b"MamaMia" not in path.read_bytes()


def _keep_persons_masks(folder: Path, scratch: Path) -> None:
    """Copy a person's masks to free names, if those in `scratch` are about to replace them."""
    for old in persons_masks(folder):
        new = scratch / old.name
        if not new.exists() or sha256(old) != sha256(new):
            names = (old.name.replace(".", f".earlier-{n}.", 1) for n in itertools.count(1))
            name = next(name for name in names if not (folder / name).exists())
            shutil.copyfile(old, scratch / name)  # It sorts, and so lands, before the new mask.


def persons_masks(folder: Path) -> list[Path]:
    """The files of masks that are not provably what a model left there."""
    earlier = earlier_result(folder)
    made, task = earlier.get("segmentation", {}), TASKS.get(earlier.get("task", ""), BREAST)
    by_model = made.get("method", "given") != "given" and not made.get("edited")

    landing = _landing(folder)

    def is_untouched(path: Path) -> bool:
        if landing and sha256(path) in landing:
            return True
        try:
            mask = read_volume(path)
            if path.name == SEGMENTS_FILE and not task.has_primary:  # It numbers the lesions.
                mask = Volume(mask.array != 0, mask.grid)
            return by_model and mask.checksum() == made.get("mask_sha256")
        except MamaMiaError:
            return False

    paths = (folder / MASK_FILE, folder / SEGMENTS_FILE)
    return [path for path in paths if path.exists() and not is_untouched(path)]
