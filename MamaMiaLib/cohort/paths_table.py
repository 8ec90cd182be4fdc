"""A cohort given as a table, with a row for each exam."""

import re
from pathlib import Path

from MamaMiaLib.clinical.records import IDS, Row, read_records
from MamaMiaLib.clinical.values import tidied
from MamaMiaLib.cohort.case import Case, patient_of
from MamaMiaLib.errors import MamaMiaError, listed

_CASE_IDS = ("case", "caseid", "examid", *IDS)
_COLUMNS = {
    "exam": r"(exam|images?|dicom)(path|folder|file)?|path|folder",
    "mask": r"(mask|label|segmentation)(path|file)?",
    "patient": r"patient(id)?",
    "split": r"split",
    "series": r"series",
    "choice": r"choose|choice",
    "phases": r"phases",
}


def cases_in_table(path: Path) -> list[Case]:
    """The cases. Their paths may be relative to the table."""
    records, cases, problems = read_records(path, _CASE_IDS, _COLUMNS), [], []
    if "exam" not in records.headings:
        raise MamaMiaError(f"{path} has no column 'exam'. Add one, with the path of each exam.")
    for row in records.rows:
        try:
            cases.append(_case(row, path.parent))
        except ValueError as error:
            problems.append(f"{row.where}: {error}")
    if problems:
        raise MamaMiaError(f"Correct these in {path}:{listed(problems)}")
    return cases


def _case(row: Row, folder: Path) -> Case:
    def place(column: str) -> str | None:
        text = row.cells.get(column, "").replace("\\", "/")
        return str(folder / Path(text).expanduser()) if text else None

    def numbers(column: str) -> tuple[int, ...]:
        text = cell.removesuffix(".0") if tidied(cell := row.cells.get(column, "")) else ""
        if not re.fullmatch(r"[\d,; ]*", text):
            raise ValueError(f"{column} '{text}' is not made of whole numbers")
        return tuple(map(int, re.findall(r"\d+", text)))

    if row.problem or not (exam := place("exam")):
        raise ValueError(row.problem or "it names no exam")
    patient = row.cells.get("patient") or row.id
    return Case(
        id=row.id,
        patient=patient_of(patient) if patient == row.id else patient,
        paths=(exam,),
        mask=place("mask"),
        held_out=row.cells.get("split", "").casefold() == "test",
        series=next(iter(numbers("series")), None),
        choice=next(iter(numbers("choice")), None),
        phases=numbers("phases") or None,
    )
