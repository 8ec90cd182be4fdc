"""One reviewer at work on a worklist: saving each state of a case, and giving verdicts."""

import time
import uuid
from collections import Counter
from dataclasses import asdict, replace
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from MamaMiaLib.atomic import replacing
from MamaMiaLib.cohort.history import Review, Status
from MamaMiaLib.cohort.journal import Journal
from MamaMiaLib.cohort.worklist import REVIEWS, STATE, Worklist
from MamaMiaLib.errors import MamaMiaError, explained
from MamaMiaLib.files import digest
from MamaMiaLib.imaging.io import read_volume, write_volume
from MamaMiaLib.imaging.orientation import paste, reoriented
from MamaMiaLib.imaging.volume import Volume
from MamaMiaLib.lesions.labels import lesion_parts
from MamaMiaLib.provenance import Provenance


def read_review(worklist: Worklist, review: Review) -> tuple[Volume, Volume, Provenance]:
    """A saved state's mask before and after any edit, both cropped, and how it came to be."""
    folder = worklist.folder / review.case / REVIEWS
    original, mask = (read_volume(folder / Path(f).name) for f in (review.original, review.mask))
    return original, mask, Provenance.of(review.provenance)


class Sitting:
    """It has a journal of its own, so that no two processes ever write to one file."""

    def __init__(self, worklist: Worklist, reviewer: str) -> None:
        if not reviewer.strip():
            raise MamaMiaError("Each review records who made it. Give your name.")
        self.worklist, self.reviewer = worklist, reviewer.strip()
        self._journal = Journal(worklist.folder / STATE / REVIEWS / f"{uuid.uuid4().hex}.jsonl")
        #: The time spent on each case that no saved state holds yet.
        self._unsaved_ms: Counter[str] = Counter()
        self._clock = time.monotonic()
        self.name = ""
        self.head: Review | None = None

    @explained()
    def open(self, name: str, exam: str, made: Volume, provenance: Provenance) -> None:
        """Turn to a case, given its images' checksum and the mask that it has without a review."""
        self.worklist.refresh()
        history = self.worklist.history(name)
        head = history.head_for(self.reviewer)
        self.labels = self.original = _standard(made)
        self.provenance, self.comment = provenance, ""
        if head:
            self.original, self.labels, self.provenance = read_review(self.worklist, head)
            self.comment = head.comment
        self._tick()
        self.name, self._exam, self.head = name, exam, head
        #: A verdict settles these: all latest states that the reviewer could have looked at.
        self._rivals = [other.id for other in history.heads if other != head]
        self._confirmed: list[np.ndarray] = []
        self.worklist.note_place(self.reviewer, name)

    def unconfirmed(self, labels: Volume) -> list[np.ndarray]:
        """A point in each other finding that the reviewer has not confirmed, largest first."""
        if not self.worklist.task.has_primary:
            return []
        if self.head and self.head.status == "accepted" and _file_of(labels) == self.head.mask:
            return []
        found = []
        parts = lesion_parts(labels.array, self.worklist.task)
        for primary, (region, voxels) in sorted(parts, key=lambda part: -part[1][1].sum()):
            part = Volume(voxels, labels.grid.sliced(region))
            if not primary and not any(map(part.holds, self._confirmed)):
                found.append(part.inner_point())
        return found

    def confirm(self, point: np.ndarray) -> None:
        """Say that the other finding at this point is tumour."""
        self._confirmed.append(point)

    @explained()
    def save(
        self, labels: Volume, provenance: Provenance, comment: str, verdict: Status | None = None
    ) -> None:
        """Save the case as it is, if anything is new. A changed mask takes a verdict away."""
        labels, status = _standard(labels), verdict or "edited"
        if verdict == "accepted" and (open_points := self.unconfirmed(labels)):
            raise MamaMiaError(f"Confirm or remove the {len(open_points)} other findings first.")
        if not verdict and _file_of(labels) == _file_of(self.labels):
            if comment == self.comment:
                return
            status = (
                self.head.status if self.head and self.head.mask == _file_of(labels) else status
            )
        original = self.original if provenance.edited else labels
        added, removed = _change_ml(original, labels)
        self._tick()
        review = Review(
            id=uuid.uuid4().hex[:16],
            case=self.name,
            after=([self.head.id] if self.head else []) + (self._rivals if verdict else []),
            reviewer=self.reviewer,
            time=datetime.now(UTC).isoformat(timespec="milliseconds"),
            seconds=round(self._unsaved_ms[self.name] / 1000, 1),
            status=status,
            comment=comment,
            mask=self._store(labels),
            original=self._store(original),
            provenance=asdict(replace(provenance, notes=())),
            volume_ml=round(np.count_nonzero(labels.array) * labels.grid.voxel_ml, 6),
            added_ml=added,
            removed_ml=removed,
            exam=self._exam,
        )
        self._journal.append(asdict(review))
        del self._unsaved_ms[self.name]
        self.head, self.labels, self.original = review, labels, original
        self.provenance, self.comment = provenance, comment

    @explained()
    def leave(self) -> None:
        """Let others have the case."""
        if self.name:
            self.worklist.note_place(self.reviewer, self.name, present=False)

    def _tick(self) -> None:
        earlier, self._clock = self._clock, time.monotonic()
        self._unsaved_ms[self.name] += round(1000 * (self._clock - earlier))

    def _store(self, labels: Volume) -> str:
        path = self.worklist.folder / self.name / REVIEWS / _file_of(labels)
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(path) as scratch:
                write_volume(scratch, labels)
        return path.name


def _standard(labels: Volume) -> Volume:
    return reoriented(labels.cropped(), "LPS")


def _file_of(labels: Volume) -> str:
    """The same for the same labels in the same place."""
    labels = _standard(labels)
    place = (labels.grid.corners[0].round(2) + 0).tolist() if labels.array.any() else None
    return f"{digest([labels.checksum(), labels.grid.shape, place])}.nrrd"


def _change_ml(before: Volume, after: Volume) -> tuple[float, float]:
    """The volume that was added, and that was removed."""
    paste(before, earlier := Volume.zeros(after.grid))
    kept = np.count_nonzero(np.logical_and(earlier.array, after.array))
    added, removed = (np.count_nonzero(mask.array) - kept for mask in (after, before))
    return round(added * after.grid.voxel_ml, 6), round(removed * after.grid.voxel_ml, 6)
