"""Putting a run's masks into the scene without ever overwriting a person's work."""

import asyncio

from MamaMiaLib.imaging.volume import Volume
from MamaMiaLib.provenance import Provenance
from MamaMiaSlicer.scene.case import Case
from MamaMiaSlicer.scene.choices import Choices
from MamaMiaSlicer.scene.mask import Mask
from MamaMiaSlicer.scene.uncertainty import read_uncertainty, write_uncertainty


class Run:
    """Writes into the current mask if nobody has touched it, and otherwise into a new one."""

    def __init__(self, case: Case, choices: Choices) -> None:
        self._choices = choices
        self._case, self._exam = case, case.signature
        self._target: Mask | None = None
        self._earlier: Mask | None = None
        self._earlier_content: tuple[Volume, Provenance, Volume | None] | None = None
        self._written: object = None

    @property
    def overtaken(self) -> bool:
        """Whether the exam has changed or gone, or a person has edited or left this run's mask."""
        if self._choices.case != self._case or self._case.signature != self._exam:
            return True
        target = self._target
        return target is not None and (
            target != Mask.current(self._case)
            or (target.signature != self._written and target.edited)
        )

    def show(self, mask: Volume, provenance: Provenance, uncertainty: Volume | None = None) -> None:
        """Show a draft or the final mask. Cancels the run if it has been overtaken."""
        if self.overtaken:
            raise asyncio.CancelledError
        if self._target is None:
            self._earlier = Mask.current(self._case)
            if self._earlier and not self._earlier.edited:
                self._target = self._earlier
                self._earlier_content = (*self._earlier.read(), read_uncertainty(self._earlier))
            else:
                self._target = Mask.create(self._case)
        _write(self._target, mask, provenance, uncertainty)
        self._written = self._target.signature

    def undo(self) -> None:
        """After a cancelled or failed run, bring back what was there. An edited draft stays."""
        target = self._target
        if not (target and self._case.usable and target.node.GetScene()) or target.edited:
            return
        if self._earlier_content:
            _write(target, *self._earlier_content)
            return
        was_current = target == Mask.current(self._case)
        target.node.GetScene().RemoveNode(target.node)
        if was_current and self._earlier and self._earlier.node.GetScene():
            self._earlier.make_current()


def _write(mask: Mask, labels: Volume, provenance: Provenance, uncertainty: Volume | None) -> None:
    mask.write(labels, provenance)
    write_uncertainty(mask, uncertainty)
