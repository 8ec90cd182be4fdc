"""The running totals of all passes so far, from which a mask can be had at any moment."""

from dataclasses import dataclass

import torch

from MamaMiaLib.imaging.grid import Region
from MamaMiaLib.models.card import Segmenter
from MamaMiaLib.networks.memory import fresh_maps
from MamaMiaLib.segmentation.evidence import margin_of
from MamaMiaLib.segmentation.tiles import gaussian

_UNSEEN = -10.0


@dataclass(eq=False)
class TileTally:
    """The mean evidence of a tile's passes, and their squared deviations in margin (Welford)."""

    passes: int
    mean: torch.Tensor
    deviations: torch.Tensor


class Tally:
    """Each tile is averaged by itself, so tiles with different numbers of passes blend fairly."""

    def __init__(
        self,
        tiles: list[Region],
        shape: tuple[int, ...],
        segmenter: Segmenter,
        device: torch.device,
    ) -> None:
        self.tiles, self.segmenter = tiles, segmenter
        self.seen: dict[int, TileTally] = {}
        self._gaussian = torch.from_numpy(gaussian(segmenter.patch)).to(device)
        self._weights = torch.zeros(shape, device=device)

    def passes(self, tile: int) -> int:
        """How many passes a tile has had."""
        return self.seen[tile].passes if tile in self.seen else 0

    def add(self, tile: int, evidence: torch.Tensor) -> None:
        """Count one pass."""
        if tile not in self.seen:
            shape = (len(evidence) + 1, *evidence.shape[1:])
            sums = evidence.new_empty(shape) if evidence.is_cuda else fresh_maps(*shape)
            self.seen[tile] = TileTally(1, sums[1:].copy_(evidence), sums[0].zero_())
            self._weights[self.tiles[tile]] += self._gaussian
            return
        seen = self.seen[tile]
        seen.passes += 1
        surprise = margin_of(evidence, self.segmenter) - margin_of(seen.mean, self.segmenter)
        seen.deviations.addcmul_(surprise, surprise, value=1 - 1 / seen.passes)
        seen.mean.lerp_(evidence, 1 / seen.passes)

    def share(self, tile: int) -> torch.Tensor:
        """How much a tile counts at each of its voxels, from 0 to 1."""
        return self._gaussian / self._weights[self.tiles[tile]]

    def evidence(self) -> torch.Tensor:
        """The tiles' blended evidence. What no pass has seen counts as background."""
        channels = len(next(iter(self.seen.values())).mean)
        blend = self._weights.new_zeros((channels, *self._weights.shape))
        for tile, seen in self.seen.items():
            blend[:, *self.tiles[tile]].addcmul_(seen.mean, self._gaussian)
        return blend.div_(self._weights).masked_fill_(self._weights == 0, _UNSEEN)
