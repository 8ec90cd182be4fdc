"""What reviewers did with a case. Nothing in it is ever changed, so nobody overwrites anybody."""

from dataclasses import dataclass, field
from typing import Any, Literal

#: "edited" is work in progress; the others are verdicts.
Verdict = Literal["accepted", "rejected", "flagged"]
Status = Literal["edited", Verdict]


@dataclass(frozen=True)
class Review:
    """One saved state of a case."""

    id: str
    case: str
    #: The states that its reviewer had before them, and which it succeeds.
    after: list[str]
    reviewer: str
    time: str
    #: How long the case had been open since the reviewer's last saved state.
    seconds: float
    status: Status
    comment: str
    #: The files of the mask, and of the mask as it was before any person touched it.
    mask: str
    original: str
    provenance: dict[str, Any]
    volume_ml: float
    added_ml: float
    removed_ml: float
    #: The checksum of the images that the reviewer saw.
    exam: str
    #: The "name", "colour" and "mask" file of each segment that the reviewer added.
    extras: list[dict[str, Any]] = field(default_factory=list)

    @property
    def edited(self) -> bool:
        """Whether a person changed any voxel's label."""
        return bool(self.provenance["edited"])


@dataclass
class History:
    """A case's saved states."""

    reviews: list[Review] = field(default_factory=list)

    @property
    def heads(self) -> list[Review]:
        """The states that none succeeds, oldest first. Several mean that people worked at once."""
        succeeded = {earlier for review in self.reviews for earlier in review.after}
        return sorted((r for r in self.reviews if r.id not in succeeded), key=lambda r: r.time)

    @property
    def status(self) -> str | None:
        """That of the latest state, or "conflict" if there are several that disagree."""
        heads = self.heads
        if len({(head.status, head.mask, repr(head.extras)) for head in heads}) > 1:
            return "conflict"
        return heads[-1].status if heads else None

    @property
    def seconds(self) -> float:
        """The time that all reviewers spent."""
        return round(sum(review.seconds for review in self.reviews), 1)

    def head_for(self, reviewer: str) -> Review | None:
        """The state to go on from: the reviewer's own latest if nobody has built on it."""
        heads = self.heads
        own = [head for head in heads if head.reviewer == reviewer]
        return (own or heads)[-1] if heads else None
