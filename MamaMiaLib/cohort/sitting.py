"""One reviewer at work on a worklist: saving each state of a case, and giving verdicts."""

import time
import uuid
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, replace
from datetime import UTC, datetime

import numpy as np

from MamaMiaLib.cohort.history import Review, Status
from MamaMiaLib.cohort.journal import Journal
from MamaMiaLib.cohort.versions import Extra, MaskFile, Version, read_version
from MamaMiaLib.cohort.worklist import REVIEWS, STATE, Worklist
from MamaMiaLib.errors import MamaMiaError, explained
from MamaMiaLib.imaging.orientation import paste
from MamaMiaLib.imaging.volume import Volume
from MamaMiaLib.lesions.labels import lesion_parts
from MamaMiaLib.provenance import Provenance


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
        made = MaskFile(made).labels
        #: What was saved last or, until then, what the case came with.
        self.version = (
            read_version(self.worklist, head) if head else Version(made, made, provenance)
        )
        self.comment = head.comment if head else ""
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
        if self.head and self.head.status == "accepted" and MaskFile(labels).name == self.head.mask:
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
        self,
        labels: Volume,
        provenance: Provenance,
        comment: str,
        verdict: Status | None = None,
        extras: Sequence[Extra] = (),
    ) -> None:
        """Save the case as it is, if anything is new. A changed mask takes a verdict away."""
        mask, status, head = MaskFile(labels), verdict or "edited", self.head
        if verdict == "accepted":
            self._require_acceptable(mask.labels, extras)
        extra_files = [MaskFile(extra.voxels) for extra in extras]
        described = [
            {"name": extra.name, "colour": list(extra.colour), "mask": file.name}
            for extra, file in zip(extras, extra_files, strict=True)
        ]
        earlier = (head.mask, head.extras) if head else (MaskFile(self.version.labels).name, [])
        if not verdict and (mask.name, described) == earlier:
            if comment == self.comment:
                return
            status = head.status if head else status
        original = MaskFile(self.version.original) if provenance.edited else mask
        for file in (mask, original, *extra_files):
            file.store(self.worklist, self.name)
        added, removed = _change_ml(original.labels, mask.labels)
        self._tick()
        review = Review(
            id=uuid.uuid4().hex[:16],
            case=self.name,
            after=([head.id] if head else []) + (self._rivals if verdict else []),
            reviewer=self.reviewer,
            time=datetime.now(UTC).isoformat(timespec="milliseconds"),
            seconds=round(self._unsaved_ms[self.name] / 1000, 1),
            status=status,
            comment=comment,
            mask=mask.name,
            original=original.name,
            provenance=asdict(replace(provenance, notes=())),
            volume_ml=round(np.count_nonzero(labels.array) * labels.grid.voxel_ml, 6),
            added_ml=added,
            removed_ml=removed,
            exam=self._exam,
            extras=described,
        )
        self._journal.append(asdict(review))
        del self._unsaved_ms[self.name]
        self.head, self.comment = review, comment
        self.version = Version(mask.labels, original.labels, provenance, tuple(extras))

    def go_back(self, review: Review | None) -> Version:
        """A saved state or, for None, the mask before any edit, as the one to go on from."""
        unedited = replace(self.version, labels=self.version.original, extras=())
        wanted = read_version(self.worklist, review) if review else unedited
        self.version = replace(self.version, original=wanted.original)
        return wanted

    def _require_acceptable(self, labels: Volume, extras: Sequence[Extra]) -> None:
        if extras:
            raise MamaMiaError(
                f"Only MamaMia's segments become labels. Merge or delete {extras[0].name}."
            )
        if open_points := self.unconfirmed(labels):
            raise MamaMiaError(f"Confirm or remove the {len(open_points)} other findings first.")

    @explained()
    def leave(self) -> None:
        """Let others have the case."""
        if self.name:
            self.worklist.note_place(self.reviewer, self.name, present=False)

    def _tick(self) -> None:
        earlier, self._clock = self._clock, time.monotonic()
        self._unsaved_ms[self.name] += round(1000 * (self._clock - earlier))


def _change_ml(before: Volume, after: Volume) -> tuple[float, float]:
    """The volume that was added, and that was removed."""
    paste(before, earlier := Volume.zeros(after.grid))
    kept = np.count_nonzero(np.logical_and(earlier.array, after.array))
    added, removed = (np.count_nonzero(mask.array) - kept for mask in (after, before))
    return round(added * after.grid.voxel_ml, 6), round(removed * after.grid.voxel_ml, 6)
