"""The rows of any table that names patients or cases, wherever its header stands."""

import csv
import itertools
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from MamaMiaLib.clinical.sheets import Sheet, sheets_of
from MamaMiaLib.errors import MamaMiaError
from MamaMiaLib.files import FORMULA

#: The first of these that a table has identifies its patients.
IDS = ("patientid", "caseid", "subjectid", "id", "patient", "case", "subject")
_MOST_TITLE_ROWS = 50


@dataclass(frozen=True)
class Row:
    """The known cells of a row, the name by which a person finds it, and what is wrong with it."""

    where: str
    cells: dict[str, str]
    problem: str | None

    @property
    def id(self) -> str:
        """Whom or what the row is about."""
        return self.cells["id"]


@dataclass(frozen=True)
class Records:
    """The headings of the known columns, as they were typed, and the rows that are not empty."""

    headings: dict[str, str]
    rows: list[Row]


def read_records(path: Path, ids: Sequence[str], patterns: Mapping[str, str]) -> Records:
    """Read a table. Headings are matched without case, spaces and punctuation.

    Args:
        path: CSV, XLSX, or MAMA-MIA's patient files.
        ids: The headings that can identify a row, the best first.
        patterns: For each wanted column, what its heading looks like. At least one must be there.
    """
    try:
        sheet, header = _sheet_with_header(path, ids, patterns)
        places = _places(header, ids, patterns)
        rows = [
            _row(where, cells, len(header), places)
            for where, cells in sheet.rows
            if any(map(str.strip, cells)) and cells != header
        ]
    except csv.Error as error:
        raise MamaMiaError(f"{path} is not a CSV table ({error}).") from error
    return Records({name: header[place] for name, place in places.items()}, rows)


def _row(where: str, cells: list[str], width: int, places: dict[str, int]) -> Row:
    cells = cells + [""] * (width - len(cells))
    known = {name: _unquoted(cells[place].strip()) for name, place in places.items()}
    if any(map(str.strip, cells[width:])):
        problem = "it has more cells than the header; a decimal comma may be the cause"
    elif not known["id"] or "\ufffd" in known["id"]:
        problem = "its ID is missing, or the file is not UTF-8"
    else:
        problem = None
    return Row(where, known, problem)


def _unquoted(cell: str) -> str:
    """Without the mark that keeps a spreadsheet from computing it."""
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell, 1) else cell


def _places(header: list[str], ids: Sequence[str], patterns: Mapping[str, str]) -> dict[str, int]:
    """Where each known column is; nothing unless the row is a header."""
    names = [re.sub(r"[\W_]", "", cell.casefold()) for cell in header]
    places: dict[str, int] = {}
    for column, pattern in patterns.items():
        for place in (place for place, name in enumerate(names) if re.fullmatch(pattern, name)):
            if places.setdefault(column, place) != place:
                raise MamaMiaError(
                    f"The columns '{header[places[column]]}' and '{header[place]}' mean the same. "
                    "Rename or remove one."
                )
    found = [names.index(name) for name in ids if name in names]
    return places | {"id": found[0]} if found and places else {}


def _sheet_with_header(
    path: Path, ids: Sequence[str], patterns: Mapping[str, str]
) -> tuple[Sheet, list[str]]:
    """The one reading that has a header, with its rows consumed up to there."""
    found = {}
    for sheet in sheets_of(path):
        top = (cells for _, cells in itertools.islice(sheet.rows, _MOST_TITLE_ROWS))
        if header := next((cells for cells in top if _places(cells, ids, patterns)), None):
            found[sheet.name] = (sheet, header)
    if len(found) == 1 or "dataset_info" in found:  # MAMA-MIA's own sheet.
        return found.get("dataset_info") or found.popitem()[1]
    if found:
        raise MamaMiaError(f"{path} has several tables ({', '.join(found)}). Keep only one.")
    raise MamaMiaError(
        f"{path} has no header with patient_id and at least one of {', '.join(patterns)}. "
        "Add one, and save the file as XLSX or as CSV in UTF-8."
    )
