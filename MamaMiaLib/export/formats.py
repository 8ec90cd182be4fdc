"""The formats in which an analysis can be written. Every front end offers this list."""

import tempfile
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from MamaMiaLib.analysis.pipeline import Analysis
from MamaMiaLib.errors import MamaMiaError
from MamaMiaLib.export.result import result_of
from MamaMiaLib.export.seg_nrrd import write_seg_nrrd
from MamaMiaLib.files import write_json
from MamaMiaLib.imaging.io import write_volume
from MamaMiaLib.provenance import RESULT_FILE

MASK_FILE, SEGMENTS_FILE = "mask.nii.gz", "mask.seg.nrrd"
UNCERTAINTY_FILE, REPORT_FILE = "uncertainty.nii.gz", "report.html"


@dataclass(frozen=True)
class Format:
    """One or more files, and how to write them. A file with no content is not written."""

    title: str
    files: tuple[str, ...]
    write: Callable[..., None]
    #: Whether it needs more than the libraries that Slicer bundles.
    needs_environment: bool = False


def _write_mask(analysis: Analysis, nifti: Path, nrrd: Path, uncertainty: Path) -> None:
    write_volume(nifti, analysis.mask)
    write_seg_nrrd(analysis, nrrd)
    if analysis.uncertainty:
        write_volume(uncertainty, analysis.uncertainty)


def _write_report(analysis: Analysis, path: Path) -> None:
    from MamaMiaLib.export.report import report_html  # Slicer has neither Jinja nor matplotlib.

    path.write_text(report_html(analysis), encoding="utf-8")


def _write_dicom(analysis: Analysis, segments: Path, measurements: Path) -> None:
    from MamaMiaLib.export.dicom.measurements import report_of  # highdicom is slow to import.
    from MamaMiaLib.export.dicom.segmentation import segmentation_of
    from MamaMiaLib.export.dicom.sources import read_sources

    if not analysis.findings.lesions:
        return
    with warnings.catch_warnings(action="ignore"):  # They quote values, names included.
        sources = read_sources(analysis.exam)
        try:
            segmentation = segmentation_of(analysis, sources)
            report = report_of(analysis, sources, segmentation)
        except (AttributeError, TypeError, ValueError) as error:
            raise MamaMiaError(
                f"The exam's DICOM headers lack what a segmentation must refer to ({error}). "
                "Export the exam again, with its UIDs and frame of reference."
            ) from error
        for dataset, path in ((segmentation, segments), (report, measurements)):
            dataset.SpecificCharacterSet = "ISO_IR 192"  # UTF-8, whatever the source has.
            dataset.save_as(path)


FORMATS = (
    Format("Mask", (MASK_FILE, SEGMENTS_FILE, UNCERTAINTY_FILE), _write_mask),
    Format("Report", (REPORT_FILE,), _write_report, needs_environment=True),
    Format("Results", (RESULT_FILE,), lambda analysis, path: write_json(path, result_of(analysis))),
)
#: Only on request, as these files carry the patient's name.
DICOM = Format("DICOM", ("segmentation.dcm", "measurements.dcm"), _write_dicom)
ALL_FILES = tuple(name for kind in (*FORMATS, DICOM) for name in kind.files)


def render(analysis: Analysis, formats: Iterable[Format] = FORMATS) -> dict[str, bytes]:
    """Each format's content, by file name. It may be made on one machine and placed on another."""
    with tempfile.TemporaryDirectory() as scratch:
        for kind in formats:
            kind.write(analysis, *(Path(scratch, name) for name in kind.files))
        return {path.name: path.read_bytes() for path in Path(scratch).iterdir()}
