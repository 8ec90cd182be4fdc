"""report.html: one self-contained, printable page."""

from MamaMiaLib.analysis.pipeline import Analysis
from MamaMiaLib.export import figures, wording
from MamaMiaLib.export.pages import page
from MamaMiaLib.export.result import result_of

_LESIONS_SHOWN = 6


def report_html(analysis: Analysis) -> str:
    """The page. It names the exam by patient ID, study date and side only."""
    result, image, task = result_of(analysis), analysis.exam.enhanced, analysis.exam.does
    lesion, timing = next(iter(analysis.findings.lesions), None), analysis.findings.timing
    shown = _LESIONS_SHOWN if task.has_primary else None  # Where each counts, each is listed.
    return page(
        "export/report",
        **result,
        does=task,
        side=task.paired and lesion and lesion.side,
        columns=wording.columns(result),
        rows=wording.lesion_rows(result, shown),
        remarks=wording.remarks(result, shown),
        phases=wording.phases(result),
        making=wording.making(result),
        agreement=wording.agreement(result),
        views=lesion and figures.lesion_views(image, analysis.mask, lesion),
        projection=figures.projection(image, analysis.mask),
        curve=timing and lesion and lesion.kinetics and figures.curve(lesion.kinetics, timing),
    )
