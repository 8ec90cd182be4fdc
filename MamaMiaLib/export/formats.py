"""The formats in which an analysis can be written. Every front end offers this list."""

from collections.abc import Callable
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


def _write_report(analysis: Analysis, path: Path) -> None:
    from MamaMiaLib.export.report import report_html  # Slicer has neither Jinja nor matplotlib.

    path.write_text(report_html(analysis), encoding="utf-8")


FORMATS = (
    Format(MASK_FILE, "Mask", lambda analysis, path: write_volume(path, analysis.mask)),
    Format("report.html", "Report", _write_report),
    Format(RESULT_FILE, "Results", lambda analysis, path: write_json(path, result_of(analysis))),
)
