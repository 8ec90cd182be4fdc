"""The one long piece of work that the user is waiting for."""

import time
from collections.abc import Callable

from MamaMiaLib.imaging.volume import Volume
from MamaMiaLib.progress import Observer
from MamaMiaLib.provenance import Provenance


class Activity(Observer):
    """Remembers the latest progress, for the panel to show."""

    def __init__(self) -> None:
        self.stage, self.done, self.total = "Starting", 0, 0
        self.on_draft: Callable[[Volume, Provenance], None] | None = None
        self.has_draft = False
        #: The pCR score so far, and how many of how many members it is from.
        self.score: tuple[float, int, int] | None = None
        #: Set to stop refining and keep the mask as it stands.
        self.keep = False
        self._first = self._latest = (time.monotonic(), 0)

    def progress(self, stage: str, done: int = 0, total: int = 0) -> None:
        """Note how far the work is."""
        self._latest = (time.monotonic(), done)
        if stage != self.stage or done < self.done:
            self._first = self._latest
        self.stage, self.done, self.total = stage, done, total

    def draft(self, mask: Volume, provenance: Provenance) -> None:
        """Pass on the mask as it stands."""
        self.has_draft = True
        if self.on_draft:
            self.on_draft(mask, provenance)

    def score_so_far(self, score: float, members: int, total: int) -> None:
        """Note the pCR score as it stands."""
        self.score = (score, members, total)

    def satisfied(self) -> bool:
        """Whether the user has pressed Keep this."""
        return self.keep

    @property
    def seconds_left(self) -> float | None:
        """The rest of this stage, at its pace so far."""
        (start, first), (latest, done) = self._first, self._latest
        if done <= first or not self.total:
            return None
        left = (self.total - done) * (latest - start) / (done - first)
        return max(left - (time.monotonic() - latest), 0)
