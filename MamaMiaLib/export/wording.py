"""A result's lesions in words, the same in the terminal, the report and the panel."""

import itertools
from typing import Any

COLUMNS = ("Lesion", "Location", "Volume", "Size", "Curve", "Peak", "Functional volume")
_UNKNOWN = "–"


def millilitres(volume: float | None) -> str:
    """A volume, with as many decimals as its size calls for."""
    if volume is None:
        return _UNKNOWN
    return f"{volume:.{1 if volume >= 10 else 2 if volume >= 0.01 or not volume else 3}f} mL"


def lesion_names(primary: list[bool]) -> list[str]:
    """What lesions are called, given which of them is the primary tumour."""
    numbers = itertools.count(1)
    return ["Primary" if is_primary else f"Other {next(numbers)}" for is_primary in primary]


def lesion_rows(lesions: list[dict[str, Any]]) -> list[tuple[str, ...]]:
    """One row per lesion of result.json, under `COLUMNS`."""
    rows: list[tuple[str, ...]] = []
    names = lesion_names([lesion["primary"] for lesion in lesions])
    for name, lesion in zip(names, lesions, strict=True):
        kinetics = lesion["kinetics"] or {}
        rows.append(
            (
                name,
                ", ".join(filter(None, (lesion["side"] or "side unknown", lesion["quadrant"]))),
                millilitres(lesion["volume_ml"]),
                "×".join(f"{mm:.0f}" for mm in lesion["orthogonal_sizes_mm"]) + " mm",
                kinetics.get("curve_type") or _UNKNOWN,
                f"{kinetics['peak_enhancement_percent']:.0f}%" if kinetics else _UNKNOWN,
                millilitres(kinetics.get("functional_tumour_volume_ml")),
            )
        )
    return rows


def motion(moved_mm: list[float | None], registered: bool) -> str:
    """How far the patient moved, given each phase's distance from the first post-contrast one."""
    if None in moved_mm:
        return "Motion between the phases could not be estimated."
    pre, *later = (distance or 0 for distance in moved_mm)
    subject = "Motion left after correction" if registered else "Motion"
    rest = f", and up to {max(later):.1f} mm after it" if len(later) > 1 else ""
    return f"{subject}: {pre:.1f} mm before the first post-contrast phase{rest}."


def agreement(result: dict[str, Any]) -> str | None:
    """How far the ensemble's members agree, if that is known."""
    made = result["segmentation"]
    if made["agreement"] is None:
        return None
    subject = "the mask before it was edited" if made["edited"] else "this mask"
    return f"The model's members agree {made['agreement']:.0%} on {subject}."


def remarks(result: dict[str, Any], shown: int | None = None) -> list[str]:
    """What goes under a table of the first `shown` lesions."""
    lesions = result["lesions"]
    lines = [] if lesions else ["The mask is empty: no lesion was found."]
    if shown is not None and (rest := lesions[shown:]):
        volume = millilitres(sum(lesion["volume_ml"] for lesion in rest))
        lines.append(f"{len(rest)} smaller findings, {volume} in all, are listed in result.json.")
    for side, extent in result["extent_mm"].items():
        if (foci := sum((lesion["side"] or "unknown") == side for lesion in lesions)) > 1:
            lines.append(f"The {foci} foci on the {side} side span {extent:.0f} mm.")
    return lines + result["segmentation"]["notes"]
