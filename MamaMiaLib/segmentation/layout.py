"""Where a model's tiles lie on an exam, and the way from their evidence back to a mask."""

import math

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
from MamaMiaLib.networks.runners import pass_bytes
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
        tiles.sort(key=self._enhancement, reverse=True)
        self.tiles = [relative_to(tile, self.window) for tile in tiles]

    def _enhancement(self, tile: Region) -> float:
        sample = on_grid(self.exam.subtraction, self.space.whole_source).coarsened(4)
        region = Box.of(self.space.grid, tile).region(sample.grid)
        return float(np.square(sample.array[region].clip(0)).sum()) if region else 0

    def image(self) -> torch.Tensor:
        """The network's input within the window, zero where that juts out."""
        image = np.zeros((len(self.segmenter.channels), *self.shape), np.float32)
        real = overlap(self.window, self.space.grid.whole)
        assert real
        image[:, *relative_to(real, self.window)] = self.space.image()[:, *real]
        return torch.from_numpy(image)

    def mask(self, evidence: torch.Tensor) -> Volume:
        """The mask on the exam's grid. Only the part that holds tumour is resampled."""
        space, mask = self.space, Volume.zeros(self.space.whole_source)
        hot = (evidence[list(tumour_channels(self.segmenter))] > 0).any(dim=0)
        found = bounding_region(hot.cpu().numpy())
        found = found and overlap(found, self.searched)
        corner = bounds(self.window)[0]
        targets = found and space.to_source.targets(shifted(found, corner))
        if targets := targets and overlap(targets, self.search.region(space.source)):
            sources = relative_to(space.to_source.sources(targets), self.window)
            parts = [space.to_source.part(c, targets) for c in evidence[:, *sources].cpu().numpy()]
            margin = margin_of(torch.from_numpy(np.stack(parts)), self.segmenter)
            mask.array[space.crop][targets] = (margin > 0).numpy()
        return self.search.confine(on_grid(mask, self.exam.grid, labels=True))

    def working_bytes(self) -> int:
        """About how much memory the tally, the window's arrays and one pass take."""
        patch, outputs = math.prod(self.segmenter.patch), len(self.segmenter.tumour_outputs)
        tally = len(self.tiles) * patch * (outputs + 1)
        return 4 * (tally + math.prod(self.shape) * (outputs + 5)) + pass_bytes(self.segmenter)
