"""The acquired images that DICOM exports refer to.

An exam remembers only where they are, so no name travels with it to a scene or a remote worker.
"""

from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

import pydicom

from MamaMiaLib.errors import MamaMiaError
from MamaMiaLib.exam.dicom.scanning import scan
from MamaMiaLib.exam.dicom.stacks import grid_of_stack
from MamaMiaLib.exam.exam import Exam
from MamaMiaLib.files import unpacked
from MamaMiaLib.imaging.grid import Grid
from MamaMiaLib.imaging.orientation import orientation_of, reoriented
from MamaMiaLib.progress import UNOBSERVED

#: DICOM requires these, if only empty; anonymisers often remove them.
_REQUIRED = (
    "PatientName", "PatientID", "PatientBirthDate", "PatientSex", "StudyID", "StudyDate",
    "StudyTime", "AccessionNumber", "ReferringPhysicianName",
)  # fmt: skip


@dataclass(frozen=True, eq=False)
class Sources:
    """The first post-contrast phase's headers, its frame numbers in them, and its grid."""

    headers: list[pydicom.Dataset]
    frames: tuple[int, ...]
    grid: Grid


def read_sources(exam: Exam) -> Sources:
    """Read the headers again, and check that they are still those of the exam."""
    origin = exam.require_origin()
    place = Path(origin.archive or origin.files[0])
    changed = MamaMiaError(
        "The exam's DICOM files have moved or changed since it was opened. Put them back in "
        f"{place.parent}."
    )
    if not place.exists():
        raise changed
    with unpacked(place) if origin.archive else nullcontext(Path()) as root:
        paths = [root / file for file in origin.files]
        files = list(dict.fromkeys(paths))
        found = {(frame.path, frame.index): frame for frame in scan(files, None, UNOBSERVED)[0]}
        stack = [found[key] for key in zip(paths, origin.frames, strict=True) if key in found]
        if [frame.text("SeriesInstanceUID") for frame in stack] != [origin.series_uid] * len(paths):
            raise changed
        headers = [pydicom.dcmread(file, stop_before_pixels=True, force=True) for file in files]
    grid = grid_of_stack(stack)
    if not reoriented(exam.reference.volume, orientation_of(grid)).grid.matches(grid):
        raise MamaMiaError(
            "The exam no longer lies where its DICOM images do. Undo the hardened transform, or "
            "open the exam again."
        )
    for header in headers:
        _mend(header)
    return Sources(list(headers), origin.frames, grid)


def _mend(header: pydicom.Dataset) -> None:
    """Keep an anonymiser's usual faults out of the patient and study tags that exports copy."""
    header.decode()
    for keyword in _REQUIRED:
        header.setdefault(keyword, None)
    if header.get("PatientIdentityRemoved") == "YES" and not header.get("DeidentificationMethod"):
        header.DeidentificationMethod = "As in the source images"
    if not all(
        "CodingSchemeDesignator" in code for code in header.get("ProcedureCodeSequence", ())
    ):
        del header.ProcedureCodeSequence
