"""How long work reports to whoever waits for it."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from MamaMiaLib.imaging.volume import Volume
    from MamaMiaLib.provenance import Provenance


class Observer:
    """Follows a job and may steer it. Override what you need; this base class only lets it run."""

    def progress(self, stage: str, done: int = 0, total: int = 0) -> None:
        """Hear how far a stage is; `total` is 0 if unknown. Raise `CancelledError` to cancel."""

    def note(self, text: str) -> None:
        """Hear what the user should know, such as which cases were left out."""

    def wants_draft(self) -> bool:
        """Whether to make the mask as it stands now, for `draft`. Asked after every pass."""
        return False

    def draft(self, mask: "Volume", provenance: "Provenance") -> None:
        """Receive the labelled mask as it stands."""

    def score_so_far(self, score: float, members: int, total: int) -> None:
        """Hear the mean pCR score of the members that have finished. It is no probability."""

    def satisfied(self) -> bool:
        """Whether to stop refining and keep the mask as it stands. Asked after every pass."""
        return False


UNOBSERVED = Observer()
