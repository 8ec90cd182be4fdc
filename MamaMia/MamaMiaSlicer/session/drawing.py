"""Keeping the markups, the curve and the terminology in step with the measurements."""

from typing import Any

from MamaMiaSlicer.scene import annotations
from MamaMiaSlicer.scene.case import Case
from MamaMiaSlicer.scene.mask import Mask


class Drawing:
    """Remembers what it drew last, and so draws only on a change."""

    def __init__(self) -> None:
        self._case: Case | None = None
        self._result: dict[str, Any] | None = None
        self._selected = 0

    def show(self, mask: Mask | None, result: dict[str, Any] | None, selected: int) -> None:
        """Show one of a result's lesions, or nothing."""
        if result is self._result and selected == self._selected:
            return
        if self._case and self._case.usable:
            annotations.hide_lesion(self._case)
        if mask and result:
            mask.describe(result)
            if lesions := result["lesions"]:
                times_s = (result["kinetics"] or {}).get("times_s")
                annotations.show_lesion(mask.case, lesions[selected], times_s)
        self._case, self._result, self._selected = mask.case if mask else None, result, selected
