"""The table command."""

from dataclasses import asdict, astuple, fields
from pathlib import Path
from typing import Annotated

import typer

from MamaMiaLib.cli.arguments import AsJson
from MamaMiaLib.cli.terminal import show_json, show_table
from MamaMiaLib.clinical.table import ClinicalTable, Patient


def table(
    path: Annotated[
        Path, typer.Argument(metavar="TABLE", help="CSV, XLSX, or MAMA-MIA's patient JSON files.")
    ],
    as_json: AsJson = False,
) -> None:
    """Show how a table of clinical data is understood, or name its ambiguous values."""
    patients = ClinicalTable(path).patients()
    if as_json:
        show_json(list(map(asdict, patients)))
    else:
        rows = (list(map(_shown, astuple(patient))) for patient in patients)
        show_table([field.name for field in fields(Patient)], rows)


def _shown(value: object) -> str:
    if isinstance(value, bool):
        return "pos" if value else "neg"
    return "–" if value is None else f"{value:g}" if isinstance(value, float) else str(value)
