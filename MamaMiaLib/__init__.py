"""MamaMia's library: a breast DCE-MRI exam in, a tumour mask and a pCR estimate out.

The names below are the public interface. Each loads on first use, so importing costs nothing.
"""

import importlib
from typing import Any

__version__ = "0.3.1"

_HOMES = {
    "AmbiguousError": "errors",
    "Analysis": "analysis.pipeline",
    "Box": "imaging.box",
    "CancelledError": "errors",
    "ClinicalTable": "clinical.table",
    "Exam": "exam.exam",
    "ImportChoices": "importing.installation",
    "MamaMiaError": "errors",
    "Observer": "progress",
    "Options": "analysis.options",
    "add_model": "importing.installation",
    "analyze": "analysis.pipeline",
    "export_labels": "cohort.labels",
    "make_brain_phantom": "phantom.brain",
    "make_phantom": "phantom.generator",
    "read_exam": "exam.reading",
    "run_batch": "cohort.batch",
    "write_analysis": "export.folder",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
