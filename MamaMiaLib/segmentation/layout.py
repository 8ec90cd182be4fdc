"""Where a model's tiles lie on an exam, and the way from their evidence back to a mask."""

import math
from collections.abc import Callable

import numpy as np
import torch

from MamaMiaLib.exam.exam import Exam
from MamaMiaLib.imaging.box import Box
from MamaMiaLib.imaging.grid import (
    Region,
    bounding_region,
    bounds,
    enclosing,
    overlap,
    relative_to,
    shifted,
)
from MamaMiaLib.imaging.orientation import on_grid
from MamaMiaLib.imaging.volume import Volume
from MamaMiaLib.models.card import Segmenter
from MamaMiaLib.models.inputs import model_input
from MamaMiaLib.models.model import Model
from MamaMiaLib.provenance import Quality
from MamaMiaLib.segmentation.evidence import margin_of, tumour_channels
from MamaMiaLib.segmentation.preprocessing import NetworkSpace
from MamaMiaLib.segmentation.search import Search
from MamaMiaLib.segmentation.tiles import lay_tiles


class Layout:
    """Where a model's tiles lie on an exam.

    Attributes:
        window: The part of the network's grid that the tiles cover; it may jut out of it.
        tiles: The tiles, counted from the window's corner, the most enhancing first.
    """

    def __init__(self, exam: Exam, model: Model, quality: Quality, search: Search) -> None:
        card = model.card
        assert isinstance(card.method, Segmenter)
        self.exam, self.segmenter, self.search = exam, card.method, search
        channels = model_input(exam, card.input, len(card.method.channels), card.orientation)
        self.space = NetworkSpace(channels, card.method)
        searched = self.space.to_source.sources(search.region(self.space.source))
        shape, patch = self.space.grid.shape, card.method.patch
        tiles = lay_tiles(shape, patch, searched, as_nnunet=quality == "reference")
        self.window = enclosing(tiles)
        self.shape = tuple(part.stop - part.start for part in self.window)
        self.searched = relative_to(searched, self.window)
        sample = on_grid(exam.enhanced, self.space.whole_source).coarsened(4)
        energy = Volume(np.square(sample.array.clip(0)), sample.grid)
        tiles.sort(key=lambda tile: self._sum_over(tile, energy), reverse=True)
        self.tiles = [relative_to(tile, self.window) for tile in tiles]

    def _sum_over(self, tile: Region, volume: Volume) -> float:
        region = Box.of(self.space.grid, tile).region(volume.grid)
        return float(volume.array[region].sum()) if region else 0

    def image(self, device: torch.device) -> torch.Tensor:
        """The network's input within the window, zero where that juts out."""
        image = torch.zeros((len(self.segmenter.channels), *self.shape), device=device)
        real = overlap(self.window, self.space.grid.whole)
        assert real
        image[:, *relative_to(real, self.window)] = self.space.image(device)[:, *real]
        return image

    def mask(self, evidence: torch.Tensor) -> Volume:
        """The mask on the exam's grid."""
        hot = (evidence[list(tumour_channels(self.segmenter))] > 0).any(dim=0)
        return self._on_exam(evidence, hot, lambda part: margin_of(part, self.segmenter) > 0)

    def percent(self, shares: torch.Tensor) -> Volume:
        """A map of shares, in whole percent on the exam's grid."""
        return self._on_exam(shares[None], shares > 0, lambda part: (100 * part[0]).clip(0).round())

    def point(self, voxel: list[int]) -> tuple[float, ...]:
        """Where a voxel of the window lies in the patient."""
        return tuple(self.space.grid.points(bounds(self.window)[0] + voxel).tolist())

    def _on_exam(
        self,
        channels: torch.Tensor,
        hot: torch.Tensor,
        to_bytes: Callable[[torch.Tensor], torch.Tensor],
    ) -> Volume:
        """Channels of the window as one volume. Only the part that is hot is resampled."""
        space, volume = self.space, Volume.zeros(self.space.whole_source)
        found = bounding_region(hot.cpu().numpy())
        found = found and overlap(found, self.searched)
        corner = bounds(self.window)[0]
        targets = found and space.to_source.targets(shifted(found, corner))
        if targets := targets and overlap(targets, self.search.region(space.source)):
            sources = relative_to(space.to_source.sources(targets), self.window)
            parts = [space.to_source.part(channel, targets) for channel in channels[:, *sources]]
            volume.array[space.crop][targets] = to_bytes(torch.stack(parts)).byte().cpu().numpy()
        return self.search.confine(on_grid(volume, self.exam.grid, labels=True))

    def working_bytes(self) -> int:
        """About how much memory the window's arrays take. The rest can go to a file."""
        return 4 * math.prod(self.shape) * (len(self.segmenter.tumour_outputs) + 6)
