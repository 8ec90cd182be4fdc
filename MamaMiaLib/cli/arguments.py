"""Arguments that several commands take."""

import math
import re
from pathlib import Path
from typing import Annotated

import typer

from MamaMiaLib import provenance
from MamaMiaLib.clinical import values
from MamaMiaLib.errors import MamaMiaError
from MamaMiaLib.tasks import TaskName

ExamPath = Annotated[
    Path,
    typer.Argument(
        metavar="EXAM", help="A DICOM folder or zip, a folder of phases, or a 4-D file."
    ),
]
CohortPath = Annotated[
    Path,
    typer.Argument(
        metavar="COHORT", help="A MAMA-MIA download, a folder of exams, or a table of paths."
    ),
]
Table = Annotated[Path | None, typer.Option(help="Clinical data. Default: the cohort's own.")]
Task = Annotated[TaskName, typer.Option(help="What to find.")]
Output = Annotated[Path, typer.Option("--output", "-o", help="The folder to write to.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Series = Annotated[
    int | None, typer.Option(help="Of several dynamic series, the one with this series number.")
]
Choice = Annotated[
    int | None, typer.Option("--choose", help="The number of a choice that a message has listed.")
]
Register = Annotated[bool, typer.Option("--register", help="Correct rigid motion between phases.")]
Phases = Annotated[
    str | None,
    typer.Option(metavar="N,N,…", help="The phases to use, pre-contrast first; see 'inspect'."),
]
_MODEL = "A name in the store, or 'none'. Default: the only one that you added."
Model = Annotated[str | None, typer.Option(help=f"The segmentation model. {_MODEL}")]
PcrModel = Annotated[str | None, typer.Option(help=f"The pCR model. {_MODEL}")]
StripModel = Annotated[str | None, typer.Option(help=f"What removes a skull. {_MODEL}")]
Quality = Annotated[
    provenance.Quality, typer.Option(help="One look, until settled, or every pass.")
]
Dicom = Annotated[
    bool, typer.Option("--dicom", help="Also write DICOM SEG and SR, which name the patient.")
]
Device = Annotated[str, typer.Option(help="auto, cpu, cuda, cuda:N or mps.")]


def numbers(text: str, option: str, count: int) -> list[float]:
    """So many numbers, as typed or pasted: with commas, semicolons or spaces, perhaps bracketed."""
    try:
        found = [
            float(part) for part in re.split(r"[,;\s]+", text.replace("−", "-").strip("()[] "))
        ]
    except ValueError:
        found = []
    if len(found) != count or not all(map(math.isfinite, found)):
        raise MamaMiaError(
            f"{option} needs {count} numbers, with commas between them and decimal points, "
            f"not '{text}'."
        )
    return found


def phase_numbers(text: str | None) -> list[int] | None:
    """The numbers in --phases."""
    if text is None:
        return None
    if not re.fullmatch(r"\d+([,\s]+\d+)*", text.strip()):
        raise MamaMiaError(f"--phases needs phase numbers, such as 1,0,2, not '{text}'.")
    return [int(number) for number in re.findall(r"\d+", text)]


def status(text: str | None, option: str) -> bool | None:
    """A receptor status."""
    if text is None:
        return None
    try:
        return values.status(values.tidied(text))
    except ValueError:
        message = f"{option} must be pos or neg, not '{text}'. Leave it out if unknown."
        raise MamaMiaError(message) from None
