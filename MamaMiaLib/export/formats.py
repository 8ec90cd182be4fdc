"""The formats in which an analysis can be written. Every front end offers this list."""

import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from MamaMiaLib.analysis.pipeline import Analysis
from MamaMiaLib.export.result import result_of
from MamaMiaLib.files import write_json
from MamaMiaLib.imaging.io import write_volume

MASK_FILE, RESULT_FILE = "mask.nii.gz", "result.json"


@dataclass(frozen=True)
class Format:
    """A file, and how to write it."""

    file: str
    title: str
    write: Callable[[Analysis, Path], None]
    #: Whether it needs more than the libraries that Slicer bundles.
    needs_environment: bool = False
    #: Whether an analysis has what the file is made from.
    applies: Callable[[Analysis], object] = lambda analysis: True


def _write_report(analysis: Analysis, path: Path) -> None:
    from MamaMiaLib.export.report import report_html  # Slicer has neither Jinja nor matplotlib.

    path.write_text(report_html(analysis), encoding="utf-8")


def _write_uncertainty(analysis: Analysis, path: Path) -> None:
    assert analysis.uncertainty
    write_volume(path, analysis.uncertainty)


FORMATS = (
    Format(MASK_FILE, "Mask", lambda analysis, path: write_volume(path, analysis.mask)),
    Format(
        "uncertainty.nii.gz", "Uncertainty", _write_uncertainty, applies=lambda a: a.uncertainty
    ),
    Format("report.html", "Report", _write_report, needs_environment=True),
    Format(RESULT_FILE, "Results", lambda analysis, path: write_json(path, result_of(analysis))),
)


def render(analysis: Analysis, formats: Iterable[Format] = FORMATS) -> dict[str, bytes]:
    """Each format's content, by file name. It may be made on one machine and placed on another."""
    with tempfile.TemporaryDirectory() as scratch:
        for kind in formats:
            if kind.applies(analysis):
                kind.write(analysis, Path(scratch, kind.file))
        return {path.name: path.read_bytes() for path in Path(scratch).iterdir()}
