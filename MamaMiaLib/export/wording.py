"""A result's lesions in words, the same in the terminal, the report and the panel."""

import itertools
from typing import Any

from MamaMiaLib.tasks import TASKS, Task

COLUMNS = ("Lesion", "Location", "Volume", "Size")
_KINETICS = ("Curve", "Peak", "Functional volume")
_UNKNOWN = "–"


def millilitres(volume: float | None) -> str:
    """A volume, with as many decimals as its size calls for."""
    if volume is None:
        return _UNKNOWN
    return f"{volume:.{1 if volume >= 10 else 2 if volume >= 0.01 or not volume else 3}f} mL"


def lesion_names(primary: list[bool], task: Task) -> list[str]:
    """What lesions are called, given which of them is the primary tumour."""
    numbers, word = itertools.count(1), "Other" if task.has_primary else "Lesion"
    return ["Primary" if is_primary else f"{word} {next(numbers)}" for is_primary in primary]


def columns(result: dict[str, Any]) -> tuple[str, ...]:
    """The headings of a result's lesion table."""
    return COLUMNS + _KINETICS if result["kinetics"] else COLUMNS


def lesion_rows(result: dict[str, Any], shown: int | None = None) -> list[tuple[str, ...]]:
    """One row for each of a result's first lesions, under its `columns`."""
    lesions, task = result["lesions"][:shown], TASKS[result["task"]]
    unsure = "side unknown" if task.paired else "midline"
    rows, names = [], lesion_names([lesion["primary"] for lesion in lesions], task)
    for name, lesion in zip(names, lesions, strict=True):
        kinetics = lesion["kinetics"] or {}
        cells = (
            name,
            ", ".join(filter(None, (lesion["side"] or unsure, lesion["quadrant"]))),
            millilitres(lesion["volume_ml"]),
            "×".join(f"{mm:.0f}" for mm in lesion["orthogonal_sizes_mm"]) + " mm",
            kinetics.get("curve_type") or _UNKNOWN,
            f"{kinetics['peak_enhancement_percent']:.0f}%" if kinetics else _UNKNOWN,
            millilitres(kinetics.get("functional_tumour_volume_ml")),
        )
        rows.append(cells[: len(columns(result))])
    return rows


def phases(result: dict[str, Any]) -> str:
    """What the exam is made of."""
    exam, task = result["exam"], TASKS[result["task"]]
    if not task.dynamic:
        return f"One {exam['plane']} {task.image}."
    found = f"{len(exam['phases'])} {exam['plane']} phases, ordered by {exam['ordered_by']}."
    return f"{found} {motion(exam['motion_mm'], exam['registered'])}"


def making(result: dict[str, Any]) -> str:
    """How the mask was made."""
    made = result["segmentation"]
    return f"{made['description']}." + (
        f" Skull stripping: {made['stripping']}." if made["stripping"] else ""
    )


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
