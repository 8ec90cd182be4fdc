"""The whole analysis."""

import os
from dataclasses import dataclass

from MamaMiaLib.analysis.choice import chosen_model
from MamaMiaLib.analysis.masking import Segmentation, segment
from MamaMiaLib.analysis.options import Options
from MamaMiaLib.analysis.response import estimate_response
from MamaMiaLib.errors import explained
from MamaMiaLib.exam.enhancement import require_enhancement
from MamaMiaLib.exam.exam import Exam
from MamaMiaLib.exam.reading import read_exam
from MamaMiaLib.imaging.volume import Volume
from MamaMiaLib.lesions.findings import Findings, measure
from MamaMiaLib.pcr.estimate import Estimate
from MamaMiaLib.progress import UNOBSERVED, Observer
from MamaMiaLib.provenance import Provenance


@dataclass(frozen=True, eq=False)
class Analysis:
    """Everything known of an exam. In `mask`, 1 is the primary tumour and 2 other findings.

    Where the task has no primary tumour, each lesion is 1.
    """

    exam: Exam
    options: Options
    mask: Volume
    provenance: Provenance
    findings: Findings
    pcr: Estimate
    #: The percentage of the ensemble's members that would label each voxel the other way.
    uncertainty: Volume | None = None


@explained()
def analyze(
    exam: Exam | str | os.PathLike[str],
    options: Options | None = None,
    observer: Observer = UNOBSERVED,
) -> Analysis:
    """Segment an exam, measure its lesions and estimate the response to treatment."""
    options = options or Options()
    if not isinstance(exam, Exam):
        exam = read_exam(exam, task=options.task or "breast", observer=observer)
    options.require_suited_to(exam.does)
    require_enhancement(exam)
    chosen_model(options.pcr_model, "pcr", exam)  # A refusal should not wait for the mask.
    return assess(exam, segment(exam, options, observer), options, observer)


def assess(exam: Exam, made: Segmentation, options: Options, observer: Observer) -> Analysis:
    """The pipeline's second half, for a labelled mask that is new or has just been edited."""
    observer.progress("Measuring")
    findings = measure(exam, made.mask)
    pcr = estimate_response(exam, made.mask, options, observer)
    return Analysis(exam, options, made.mask, made.provenance, findings, pcr, made.uncertainty)
