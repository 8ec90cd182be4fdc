"""A table of patients, however it was laid out."""

import csv
import itertools
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from MamaMiaLib.clinical import values
from MamaMiaLib.clinical.sheets import Sheet, sheets_of
from MamaMiaLib.errors import MamaMiaError, explained

#: Each column's headings, without case, spaces and punctuation, and its reader.
_COLUMNS: dict[str, tuple[str, values.Reader]] = {
    "age": (r"age(years|y|atdiagnosis)?", values.age),
    "menopause": (r"menopaus(e|al)(status)?", values.menopause),
    "density": (r"(breast)?density", values.density),
    "hr": (r"(hr|hormonereceptors?)(status)?", values.status),
    "er": (r"(er|o?estrogenreceptor)(status)?", values.status),
    "pr": (r"(pg?r|progesteronereceptor)(status)?", values.status),
    "her2": (r"her2(neu)?(status)?", values.her2),
    "pcr": (r"pcr(status)?", values.response),
}
#: The first of these that a table has identifies its patients.
_IDS = ("patientid", "caseid", "subjectid", "id", "patient", "case", "subject")
_MOST_TITLE_ROWS, _MOST_PROBLEMS = 50, 10


@dataclass(frozen=True)
class Patient:
    """One row. What the table does not say is None."""

    id: str
    age: float | None = None
    menopause: str | None = None
    density: str | None = None
    hr: bool | None = None
    her2: bool | None = None
    pcr: bool | None = None


class ClinicalTable:
    """An ambiguous value stops whoever asks for its patient, and nobody else."""

    @explained()
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self._patients: dict[str, Patient] = {}
        self._problems: dict[str, list[str]] = {}
        try:
            sheet, header = _sheet_with_header(self.path)
            self._read(sheet, header)
        except csv.Error as error:
            raise MamaMiaError(f"{path} is not a CSV table ({error}).") from error

    def patient(self, patient_id: str) -> Patient:
        """The patient with this ID, in any letter case."""
        key = patient_id.strip().casefold()
        self._stop_for(self._problems.get(key, []))
        if key not in self._patients:
            examples = ", ".join(one.id for one in itertools.islice(self._patients.values(), 3))
            raise MamaMiaError(
                f"{self.path} has no patient {patient_id}. Its IDs begin: {examples}."
            )
        return self._patients[key]

    def patients(self) -> list[Patient]:
        """Every patient, in the table's order."""
        self._stop_for([problem for each in self._problems.values() for problem in each])
        return list(self._patients.values())

    def _stop_for(self, problems: list[str]) -> None:
        if problems:
            lines = problems[:_MOST_PROBLEMS]
            lines += [f"and {len(problems) - len(lines)} more"] * (len(problems) > len(lines))
            listed = "".join(f"\n  {line}" for line in lines)
            raise MamaMiaError(f"Correct or clear these in {self.path}:{listed}")

    def _read(self, sheet: Sheet, header: list[str]) -> None:
        places = _places(header)
        rows = [
            (where, cells + [""] * (len(header) - len(cells)))
            for where, cells in sheet.rows
            if any(map(str.strip, cells)) and cells != header
        ]
        columns = {
            name: {values.tidied(cells[place]) for _, cells in rows}
            for name, place in places.items()
        }
        for where, cells in rows:
            patient_id, problems = cells[places["id"]].strip(), []
            if any(map(str.strip, cells[len(header) :])):
                problems.append(
                    "it has more cells than the header; a decimal comma may be the cause"
                )
            found: dict[str, Any] = {}
            for name in filter(places.__contains__, _COLUMNS):
                try:
                    text = values.tidied(cell := cells[places[name]])
                    found[name] = _COLUMNS[name][1](text, columns[name]) if text else None
                except ValueError as error:
                    problems.append(f"{header[places[name]]} '{cell.strip()}' {error}")
            patient = Patient(patient_id, **_with_hormone_status(found))
            if not patient_id or "\ufffd" in patient_id:
                problems.append("its patient ID is missing, or the file is not UTF-8")
            elif self._patients.setdefault(patient_id.casefold(), patient) != patient:
                problems.append("an earlier row says otherwise of this patient")
            for problem in problems:
                self._problems.setdefault(patient_id.casefold(), []).append(f"{where}: {problem}")


def _with_hormone_status(found: dict[str, Any]) -> dict[str, Any]:
    """Where HR is not stated, it is positive if ER or PR is, and negative if both are."""
    receptors = (found.pop("er", None), found.pop("pr", None))
    if found.get("hr") is None and (True in receptors or None not in receptors):
        found["hr"] = any(receptors)
    return found


def _places(header: list[str]) -> dict[str, int]:
    """Where each known column is; nothing unless the row is a header."""
    names = [re.sub(r"[\W_]", "", cell.casefold()) for cell in header]
    places: dict[str, int] = {}
    for column, (pattern, _) in _COLUMNS.items():
        for place in (place for place, name in enumerate(names) if re.fullmatch(pattern, name)):
            if places.setdefault(column, place) != place:
                raise MamaMiaError(
                    f"The columns '{header[places[column]]}' and '{header[place]}' mean the same. "
                    "Rename or remove one."
                )
    ids = [names.index(name) for name in _IDS if name in names]
    return places | {"id": ids[0]} if ids and places else {}


def _sheet_with_header(path: Path) -> tuple[Sheet, list[str]]:
    """The one reading that has a header, with its rows consumed up to there."""
    found = {}
    for sheet in sheets_of(path):
        top = (cells for _, cells in itertools.islice(sheet.rows, _MOST_TITLE_ROWS))
        if header := next(filter(_places, top), None):
            found[sheet.name] = (sheet, header)
    if len(found) == 1 or "dataset_info" in found:  # MAMA-MIA's own sheet.
        return found.get("dataset_info") or found.popitem()[1]
    if found:
        raise MamaMiaError(f"{path} has several tables ({', '.join(found)}). Keep only one.")
    raise MamaMiaError(
        f"{path} has no header with patient_id and at least one of {', '.join(_COLUMNS)}. "
        "Add one, and save the file as XLSX or as CSV in UTF-8."
    )
