"""The masks of a case's saved states. Each is a file named by its content, and is written once."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from MamaMiaLib.cohort.history import Review
from MamaMiaLib.cohort.worklist import REVIEWS, Worklist
from MamaMiaLib.files import digest
from MamaMiaLib.imaging.io import read_volume, store_volume
from MamaMiaLib.imaging.orientation import reoriented
from MamaMiaLib.imaging.volume import Volume
from MamaMiaLib.provenance import Provenance


@dataclass(frozen=True, eq=False)
class Extra:
    """A segment that a reviewer added beside MamaMia's. It is kept, but is no label."""

    name: str
    colour: tuple[float, ...]
    voxels: Volume


@dataclass(frozen=True, eq=False)
class Version:
    """A mask as it was saved, and as it was before any person touched it."""

    labels: Volume
    original: Volume
    provenance: Provenance
    extras: tuple[Extra, ...] = ()


class MaskFile:
    """A mask in the one form in which it is stored: cropped, and in LPS order."""

    def __init__(self, labels: Volume) -> None:
        self.labels = reoriented(labels.cropped(), "LPS")

    @cached_property
    def name(self) -> str:
        """The same for the same labels in the same place."""
        labels = self.labels
        place = (labels.grid.corners[0].round(2) + 0).tolist() if labels.array.any() else None
        return f"{digest([labels.checksum(), labels.grid.shape, place])}.nrrd"

    def store(self, worklist: Worklist, case: str) -> None:
        """Add it to a case's folder, unless it is there."""
        if not (path := worklist.folder / case / REVIEWS / self.name).exists():
            store_volume(path, self.labels)


def read_version(worklist: Worklist, review: Review) -> Version:
    """A saved state's masks, cropped."""

    def read(file: str) -> Volume:
        return read_volume(worklist.folder / review.case / REVIEWS / Path(file).name)

    extras = (Extra(one["name"], tuple(one["colour"]), read(one["mask"])) for one in review.extras)
    provenance = Provenance.of(review.provenance)
    return Version(read(review.mask), read(review.original), provenance, tuple(extras))
