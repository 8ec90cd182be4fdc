"""The order of the passes, and when to stop."""

from collections.abc import Iterator
from dataclasses import dataclass

import torch

from MamaMiaLib.networks.mirrors import mirrors
from MamaMiaLib.provenance import Quality
from MamaMiaLib.segmentation.doubt import worth_of_next_pass
from MamaMiaLib.segmentation.evidence import margin_of
from MamaMiaLib.segmentation.tally import Tally

#: The passes on the most suspicious tile from which the members' spread is first judged.
_PILOT = 5
#: The passes that a settled mask usually takes beyond the first look; only for the time left.
_USUAL_REFINEMENT = 60


def expected_passes(tiles: int, members: int, quality: Quality) -> int:
    """How many passes a run usually takes."""
    if quality == "standard":
        return tiles + min(_USUAL_REFINEMENT, tiles * (members - 1) // 2)
    return tiles * (members if quality == "reference" else 1)


@dataclass(frozen=True)
class Pass:
    """One run of one fold on one mirrored tile."""

    tile: int
    fold: int
    mirror: tuple[int, ...]


class Schedule:
    """An ordered stream of passes. Add each one's result to the tally before taking the next."""

    def __init__(self, tally: Tally, folds: int, quality: Quality, searched: torch.Tensor) -> None:
        self._tally, self._quality, self._searched = tally, quality, searched
        self._folds, self._mirrors = folds, mirrors(tally.segmenter.mirror_axes)
        self._members = folds * len(self._mirrors)
        self.total = len(tally.tiles) * self._members

    def expected(self, done: int) -> int:
        """How many passes there will probably be."""
        usual = expected_passes(len(self._tally.tiles), self._members, self._quality)
        if self._quality != "standard":
            return usual
        return min(max(usual, done + done // 8 + 1), self.total)

    def __iter__(self) -> Iterator[Pass]:
        tiles = range(len(self._tally.tiles))
        for _ in range(self._members if self._quality == "reference" else 1):
            yield from map(self._next_on, tiles)
        if self._quality == "standard" and self._members > 1:
            yield from self._until_settled()

    def _until_settled(self) -> Iterator[Pass]:
        seen, segmenter = self._tally.seen, self._tally.segmenter
        suspect = max(seen, key=lambda tile: float(margin_of(seen[tile].mean, segmenter).max()))
        for _ in range(1, min(_PILOT, self._members)):
            yield self._next_on(suspect)
        while worth := worth_of_next_pass(self._tally, self._members, self._searched):
            best = max(worth.values())
            yield from (self._next_on(tile) for tile in worth if worth[tile] >= best / 3)

    def _next_on(self, tile: int) -> Pass:
        """Folds take turns, and so do mirrors; neighbouring tiles start with different ones."""
        round_number, turn = divmod(self._tally.passes(tile), self._folds)
        count = len(self._mirrors)
        # Striding by a number coprime to a power of two spreads a round over unlike mirrors.
        mirror = (round_number + 3 * turn + tile) % count
        return Pass(tile, (turn + tile) % self._folds, self._mirrors[mirror])
