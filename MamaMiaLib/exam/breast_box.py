"""The box around the affected breast that MAMA-MIA gives for each patient."""

from pathlib import Path

from MamaMiaLib.errors import MamaMiaError
from MamaMiaLib.files import read_json
from MamaMiaLib.imaging.box import Box
from MamaMiaLib.imaging.grid import Grid, overlap, region_between


def find_patient_file(exam_path: Path, exam_id: str) -> Path | None:
    """The patient's JSON: among the phases, or where a MAMA-MIA download keeps it."""
    for folder in (exam_path, exam_path.absolute().parent.parent / "patient_info_files"):
        for file in folder.iterdir() if folder.is_dir() else ():
            if file.name.casefold() == f"{exam_id}.json".casefold():
                return file
    return None


def read_breast_box(path: Path, grid: Grid) -> Box | None:
    """The file's box, if it has one. Its x, y and z index the stored array: slice, row, column."""
    try:
        limits = (read_json(path).get("primary_lesion") or {}).get("breast_coordinates")
        if not limits:
            return None
        start, stop = ([limits[f"{axis}_{end}"] for axis in "xyz"] for end in ("min", "max"))
        region = overlap(region_between(start, stop), grid.whole)
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise MamaMiaError(
            f"The breast_coordinates in {path} need numbers for x_min to z_max ({error!r}). "
            "Mend the file or move it away."
        ) from error
    if region is None:
        raise MamaMiaError(
            f"The breast box in {path} lies outside the exam ({grid}). "
            "Check that the file belongs to this exam."
        )
    return Box.of(grid, region)
