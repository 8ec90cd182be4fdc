"""result.json: an analysis as plain data."""

from collections import Counter
from dataclasses import asdict
from typing import Any

from MamaMiaLib import __version__
from MamaMiaLib.analysis.pipeline import Analysis
from MamaMiaLib.exam.motion import motion_mm
from MamaMiaLib.lesions import kinetics, timing
from MamaMiaLib.pcr.estimate import SCOPE, Estimate
from MamaMiaLib.phantom.marker import is_phantom

FORMAT_VERSION = 1


def result_of(analysis: Analysis) -> dict[str, Any]:
    """The content of result.json. The report and the panel show nothing else."""
    findings, pcr = analysis.findings, analysis.pcr
    # Only counted here, since a stray file's name may hold the patient's.
    left_out = dict(Counter(item.reason for item in analysis.exam.left_out))
    result = {
        "format_version": FORMAT_VERSION,
        "mamamia_version": __version__,
        "task": analysis.exam.task,
        "exam": analysis.exam.summary()
        | {"left_out": left_out, "phantom": is_phantom(analysis.exam)}
        | {"motion_mm": motion_mm(analysis.exam)},
        "segmentation": asdict(analysis.provenance)
        | {"algorithm_type": analysis.provenance.algorithm_type}
        | {"description": str(analysis.provenance), "mask_sha256": analysis.mask.checksum()},
        "lesions": [asdict(lesion) for lesion in findings.lesions],
        "extent_mm": findings.extent_mm,
        "kinetics": findings.timing and _kinetics(findings.timing),
        "pcr": {
            "probability": pcr.probability,
            "score": pcr.images and pcr.images.score,
            "basis": pcr.basis,
        }
        | (_explained(pcr) if analysis.exam.does.dynamic else {}),
    }
    return _rounded(result)


def _explained(pcr: Estimate) -> dict[str, Any]:
    return {
        "prediction": pcr.prediction,
        "headline": pcr.headline,
        "explanation": pcr.explanation,
        "scope": SCOPE,
        "images": pcr.images and asdict(pcr.images),
        "receptors": pcr.receptors and asdict(pcr.receptors),
    }


def _kinetics(used: timing.Timing) -> dict[str, Any]:
    return asdict(used) | {
        "early_s": timing.EARLY_S,
        "late_s": timing.LATE_S,
        "plateau_percent": kinetics.PLATEAU_PERCENT,
        "ftv_enhancement_percent": kinetics.FTV_ENHANCEMENT_PERCENT,
        "ftv_signal_enhancement_ratio": kinetics.FTV_SIGNAL_ENHANCEMENT_RATIO,
        "method": _kinetics_method(used),
    }


def _kinetics_method(used: timing.Timing) -> str:
    curve = "The curve is that of the most enhancing 3×3×3 region."
    if used.late_phase is None:
        return f"{curve} With one post-contrast phase there is no curve type or functional volume."
    early, late = used.early_phase, used.late_phase
    phases = (
        f"Early is phase {early} ({used.times_s[early]:.0f} s) and late is phase {late} "
        f"({used.times_s[late]:.0f} s), the nearest to {timing.EARLY_S} s and {timing.LATE_S} s."
        if used.times_s
        else f"With no acquisition times, phases go by number: early is {early} and late is {late}."
    )
    return (
        f"{curve} Its type goes by the change in signal from the early to the last phase, at "
        f"±{kinetics.PLATEAU_PERCENT}%. Functional tumour volume counts early enhancement "
        f"≥ {kinetics.FTV_ENHANCEMENT_PERCENT}% with a signal enhancement ratio "
        f"≥ {kinetics.FTV_SIGNAL_ENHANCEMENT_RATIO}. {phases}"
    )


def _rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _rounded(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_rounded(item) for item in value]
    return round(float(value), 6) if isinstance(value, float) else value
