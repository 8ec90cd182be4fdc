"""Files of clinical data, as rows of text."""

import csv
import io
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from MamaMiaLib.errors import MamaMiaError
from MamaMiaLib.files import files_under, read_json

MAX_TABLE_BYTES = 100 * 10**6
#: HR and HER2 status, as MAMA-MIA uses its subtypes. Its "her2_enriched" is of either HR status.
_SUBTYPES = {
    "triple_negative": ("0", "0"),
    "luminal": ("1", "0"),
    "luminal_a": ("1", "0"),
    "luminal_b": ("1", "1"),
    "her2_pure": ("0", "1"),
    "her2_enriched": ("", "1"),
}
_JSON_COLUMNS = ["patient_id", "age", "menopausal_status", "breast_density", "pcr", "hr", "her2"]


@dataclass(frozen=True)
class Sheet:
    """One reading of a file. Each row comes with the name by which a person finds it."""

    name: str
    rows: Iterator[tuple[str, list[str]]]


def sheets_of(path: Path) -> Iterator[Sheet]:
    """A workbook's sheets, a text file by each usual separator, or patient files as one sheet."""
    if not path.exists():
        raise MamaMiaError(f"There is no file {path}. Check the path.")
    _require_small(path.stat().st_size, path)
    if path.is_dir() or path.suffix.lower() == ".json":
        yield Sheet("patient files", _patient_files(path))
    elif path.suffix.lower() in (".xlsx", ".xlsm"):
        yield from _workbook(path)
    else:
        text = path.read_bytes().decode("utf-8-sig", errors="replace")
        for separator in ",;\t|":
            yield Sheet(f"separated by {separator!r}", _lines(text, separator))


def _require_small(size: int, path: Path) -> None:
    if size > MAX_TABLE_BYTES:
        raise MamaMiaError(
            f"{path} holds {size / 1e6:.0f} MB; the limit for a table is "
            f"{MAX_TABLE_BYTES / 1e6:.0f} MB. Keep only the clinical columns."
        )


def _lines(text: str, separator: str) -> Iterator[tuple[str, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    for number, cells in enumerate(reader, 1):
        yield f"row {number}", cells


def _workbook(path: Path) -> Iterator[Sheet]:
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            _require_small(sum(member.file_size for member in archive.infolist()), path)
        book = openpyxl.load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True)
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # Some programs state them wrongly.
            rows = enumerate(sheet.iter_rows(values_only=True), 1)
            yield Sheet(sheet.title, iter([(f"row {n}", _texts(cells)) for n, cells in rows]))
    except (zipfile.BadZipFile, LookupError, SyntaxError, TypeError, ValueError) as error:
        raise MamaMiaError(
            f"{path} is damaged, locked with a password, or no workbook. Save it again as XLSX."
        ) from error


def _patient_files(path: Path) -> Iterator[tuple[str, list[str]]]:
    yield "", _JSON_COLUMNS
    for file in files_under(path) if path.is_dir() else [path]:
        if file.suffix.lower() != ".json":
            continue
        content = read_json(file)
        try:
            facts = content | (content.get("clinical_data") or {})
            facts |= content.get("primary_lesion") or {}
            hr, her2 = _SUBTYPES.get(facts.get("tumor_subtype") or "", ("", ""))
        except (TypeError, ValueError) as error:
            raise MamaMiaError(f"{file} is not laid out as MAMA-MIA's patient JSON.") from error
        yield file.name, _texts(map(({"hr": hr, "her2": her2} | facts).get, _JSON_COLUMNS))


def _texts(cells: Any) -> list[str]:
    return ["" if cell is None else str(cell) for cell in cells]
