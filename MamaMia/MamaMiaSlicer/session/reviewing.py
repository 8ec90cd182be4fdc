"""Going through a worklist: one case in the scene, the next read ahead, and every change saved."""

import asyncio
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from MamaMiaLib.cohort.history import Review, Verdict
from MamaMiaLib.cohort.sitting import Sitting
from MamaMiaLib.cohort.summary import write_summary
from MamaMiaLib.cohort.versions import Version
from MamaMiaLib.cohort.worklist import TO_DO, Worklist
from MamaMiaLib.errors import MamaMiaError, explained
from MamaMiaLib.imaging.volume import Volume
from MamaMiaLib.lesions.labels import lesion_parts
from MamaMiaLib.worker.client import Worker
from MamaMiaSlicer.scene.case import Case
from MamaMiaSlicer.scene.closing import remove_case
from MamaMiaSlicer.scene.extras import read_extras, write_extras
from MamaMiaSlicer.scene.mask import Mask
from MamaMiaSlicer.scene.opening import create_case
from MamaMiaSlicer.scene.uncertainty import write_uncertainty

if TYPE_CHECKING:
    from MamaMiaSlicer.session.session import Session

_UNDECIDED = (TO_DO, "edited", "conflict")


class Reviewing:
    """It reads exams on a worker of its own, so that reading ahead never delays a measurement."""

    def __init__(self, session: "Session", folder: Path, reviewer: str) -> None:
        self._session, self.worklist = session, Worklist(folder)
        self.sitting = Sitting(self.worklist, reviewer)
        #: Fixed while the worklist is open, so that rows do not move under the reviewer.
        self.order = self.worklist.by_certainty()
        #: The row that the reviewer is on, even if its exam cannot be read.
        self.name: str | None = None
        self.case: Case | None = None
        self.comment = ""
        #: Why the last change could not be saved.
        self.error: str | None = None
        self._reader = Worker(session.helper.command)
        self._reads: dict[str, asyncio.Task[dict[str, Any]]] = {}
        self._saved: object = None
        self._signatures: dict[Mask, tuple[Any, ...]] = {}

    @property
    def mask(self) -> Mask | None:
        """The open case's mask, unless the user has taken it out of the scene."""
        return Mask.current(self.case) if self.case and self.case.usable else None

    @property
    def first(self) -> str:
        """Where the reviewer stopped, or else the least certain case that needs a verdict."""
        return (
            self.worklist.stopped_at(self.sitting.reviewer)
            or self.next_undecided()
            or self.order[0]
        )

    def neighbour(self, step: int) -> str | None:
        """The next (1) or previous (-1) case that nobody else has open."""
        place = self.order.index(self.name) if self.name else -1
        return self._first_free(
            self.order[place + 1 :] if step > 0 else reversed(self.order[: max(place, 0)])
        )

    def next_undecided(self) -> str | None:
        """The next case that needs a verdict, going round to the top."""
        place = self.order.index(self.name) + 1 if self.name else 0
        around = (*self.order[place:], *self.order[: max(place - 1, 0)])
        return self._first_free(name for name in around if self.worklist.status(name) in _UNDECIDED)

    @explained()
    def _first_free(self, names: Iterable[str]) -> str | None:
        taken = self.worklist.taken(self.sitting.reviewer)
        return next((name for name in names if name not in taken), None)

    async def go(self, name: str) -> Case:
        """Open a case in place of the current one, which stays if it cannot be saved."""
        self.save()
        self._session.activity.progress("Reading the case")
        try:
            found = await asyncio.shield(self._read(name))
        except MamaMiaError as error:
            self._leave(name)
            raise MamaMiaError(f"{self.worklist.cases[name].id}: {error}") from error
        self._leave(name)
        self.sitting.open(name, found["checksum"], found["mask"], found["provenance"])
        case = create_case(self._session.scene, **found["shown"])
        for receptor, status in found["receptors"].items():
            case.set(receptor, status)
        self._session.choices.case, self._session.selected = case, 0
        _show(version := self.sitting.version, mask := Mask.create(case))
        if version.provenance.agreement == found["provenance"].agreement:  # It is that run's mask.
            write_uncertainty(mask, found["uncertainty"])
        self.case, self.comment = case, self.sitting.comment
        self._saved = (mask.signature, self.comment)
        return case

    @property
    def reading(self) -> bool:
        """Whether a case is on its way."""
        return not all(read.done() for read in self._reads.values())

    def read_ahead(self) -> None:
        """Begin on the cases that a key could lead to, and drop any other."""
        wanted = [name for name in (self.next_undecided(), self.neighbour(1)) if name]
        for name in self._reads.keys() - wanted:
            self._reads.pop(name).cancel()
        for name in wanted:
            self._read(name)

    def _read(self, name: str) -> asyncio.Task[dict[str, Any]]:
        if name not in self._reads:
            case, folder = self.worklist.located(name), str(self.worklist.folder / name)
            call = self._reader.call(
                "read_case", case=case, task=self.worklist.task.name, folder=folder
            )
            self._reads[name] = task = asyncio.create_task(call)
            # A failure is told in `go`, if the reviewer goes there.
            task.add_done_callback(lambda done: done.cancelled() or done.exception())
        return self._reads[name]

    def _leave(self, following: str | None) -> None:
        self._reads.pop(following or "", None)
        self.save()  # It may have been edited while the next was being read.
        if self.case:
            remove_case(self.case)
        self.name, self.case, self.comment = following, None, ""

    def save(self, verdict: Verdict | None = None) -> None:
        """Save what has changed, or a verdict."""
        self._follow_edits()
        mask = self.mask
        if mask is None and verdict:
            raise MamaMiaError("No case of the worklist is open. Choose one in the list.")
        if mask and (verdict or (self._signatures[mask], self.comment) != self._saved):
            self.sitting.save(*mask.read(), self.comment, verdict, read_extras(mask))
            self._saved, self.error = (mask.signature, self.comment), None

    def _follow_edits(self) -> None:
        """Another module can edit any of the case's masks. That one becomes the one to save."""
        case, earlier = self.case, self._signatures
        masks = [Mask(case, node) for node in case.parts("Masks")] if case and case.usable else []
        self._signatures = now = {mask: mask.signature for mask in masks}
        changed = [mask for mask in masks if earlier.get(mask, now[mask]) != now[mask]]
        if changed and self.mask not in changed and changed[0].edited:
            changed[0].make_current()

    def autosave(self) -> None:
        """Called on every turn. A run's drafts are not saved, but an edit to one is."""
        if self._session.run is None or self._session.run.overtaken:
            try:
                self.save()
            except MamaMiaError as error:
                self.error = f"Not saved: {error}"

    def unconfirmed(self) -> list[np.ndarray]:
        """A point in each other finding that stands in the way of accepting."""
        return self.sitting.unconfirmed(mask.read()[0]) if (mask := self.mask) else []

    def main_lesion(self) -> np.ndarray | None:
        """A point in the primary tumour, or else in the largest lesion."""
        labels = self.sitting.version.labels
        if not (parts := lesion_parts(labels.array, self.worklist.task)):
            return None
        _, (region, voxels) = max(parts, key=lambda part: (part[0], part[1][1].sum()))
        return Volume(voxels, labels.grid.sliced(region)).inner_point()

    def restore(self, review: Review | None) -> None:
        """Go back to a saved state or, for None, to the mask before any edit. It is a new state."""
        self.save()
        if mask := self.mask:
            _show(self.sitting.go_back(review), mask)

    async def close(self) -> None:
        """Save, give the case up, and bring the summary up to date."""
        self._leave(None)
        for task in self._reads.values():
            task.cancel()
        await self._reader.close()
        with explained():
            self.sitting.leave()
            write_summary(self.worklist)


def _show(version: Version, mask: Mask) -> None:
    mask.write(version.labels, version.provenance, version.original)
    write_extras(mask, version.extras)
