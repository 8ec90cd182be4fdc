"""A table of patients, however it was laid out."""

import itertools
import os
import unicodedata
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from MamaMiaLib.clinical import values
from MamaMiaLib.clinical.records import IDS, Records, read_records
from MamaMiaLib.errors import MamaMiaError, explained, listed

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
_MOST_PROBLEMS = 10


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
        patterns = {name: pattern for name, (pattern, _) in _COLUMNS.items()}
        self._read(read_records(self.path, IDS, patterns))

    def find(self, *ids: str) -> Patient | None:
        """The patient under the first of these IDs that the table has, if it has any."""
        known = (one for one in ids if _key(one) in self._patients)
        return next(map(self.patient, known), None)

    def patient(self, patient_id: str) -> Patient:
        """The patient with this ID, in any letter case."""
        key = _key(patient_id)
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
            lines = listed(problems, _MOST_PROBLEMS)
            raise MamaMiaError(f"Correct or clear these in {self.path}:{lines}")

    def _read(self, records: Records) -> None:
        columns = {
            name: {values.tidied(row.cells[name]) for row in records.rows}
            for name in _COLUMNS
            if name in records.headings
        }
        for row in records.rows:
            problems = [row.problem] if row.problem else []
            found: dict[str, Any] = {}
            for name, column in columns.items():
                try:
                    text = values.tidied(row.cells[name])
                    found[name] = _COLUMNS[name][1](text, column) if text else None
                except ValueError as error:
                    problems.append(f"{records.headings[name]} '{row.cells[name]}' {error}")
            patient, key = Patient(row.id, **_with_hormone_status(found)), _key(row.id)
            if key and self._patients.setdefault(key, patient) != patient:
                problems.append("an earlier row says otherwise of this patient")
            for problem in problems:
                self._problems.setdefault(key, []).append(f"{row.where}: {problem}")


def _with_hormone_status(found: dict[str, Any]) -> dict[str, Any]:
    """Where HR is not stated, it is positive if ER or PR is, and negative if both are."""
    receptors = (found.pop("er", None), found.pop("pr", None))
    if found.get("hr") is None and (True in receptors or None not in receptors):
        found["hr"] = any(receptors)
    return found


def _key(patient_id: str) -> str:
    """An ID in any letter case. macOS may split the accents off a folder's name."""
    return unicodedata.normalize("NFC", patient_id.strip()).casefold()
