"""report.html: one self-contained, printable page."""

from MamaMiaLib.analysis.pipeline import Analysis
from MamaMiaLib.export import figures, wording
from MamaMiaLib.export.pages import page
from MamaMiaLib.export.result import result_of

_LESIONS_SHOWN = 6


def report_html(analysis: Analysis) -> str:
    """The page. It names the exam by patient ID, study date and side only."""
    result, subtraction = result_of(analysis), analysis.exam.subtraction
    lesion = next(iter(analysis.findings.lesions), None)
    return page(
        "export/report",
        **result,
        side=lesion and lesion.side,
        columns=wording.COLUMNS,
        rows=wording.lesion_rows(result["lesions"][:_LESIONS_SHOWN]),
        remarks=wording.remarks(result, _LESIONS_SHOWN),
        motion=wording.motion(result["exam"]["motion_mm"], analysis.exam.registered),
        agreement=wording.agreement(result),
        views=lesion and figures.lesion_views(subtraction, analysis.mask, lesion),
        projection=figures.projection(subtraction, analysis.mask),
        curve=lesion
        and lesion.kinetics
        and figures.curve(lesion.kinetics, analysis.findings.timing),
    )
