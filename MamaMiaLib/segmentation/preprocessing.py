"""nnU-Net's preprocessing (transpose, crop, normalise, resample), and the way back."""

from collections.abc import Sequence
from functools import reduce
from typing import SupportsFloat

import numpy as np
import torch
from scipy import ndimage

from MamaMiaLib.errors import MamaMiaError
from MamaMiaLib.imaging.grid import Grid, bounding_region
from MamaMiaLib.imaging.volume import Volume
from MamaMiaLib.models.card import Channel, Segmenter
from MamaMiaLib.segmentation.resampling import Resize

_EPSILON = 1e-8


class NetworkSpace:
    """An exam as the network takes it.

    Attributes:
        whole_source: The grid of the transposed exam.
        crop: The part of it that holds the non-zero voxels.
        source: The grid of that part.
        grid: The same box at the network's spacing.
        to_network: Resizes an image from `source` to `grid`.
        to_source: Resizes logits from `grid` to `source`.
    """

    def __init__(self, channels: Sequence[Volume], segmenter: Segmenter) -> None:
        transposed = [channel.transposed(segmenter.transpose) for channel in channels]
        filled = reduce(np.logical_or, (channel.array != 0 for channel in transposed))
        crop = bounding_region(filled)
        if crop is None:
            raise MamaMiaError(
                "The model's input is zero everywhere. Check that the phases are not blank, or "
                "copies of one another."
            )
        self._segmenter, self._filled = segmenter, filled[crop]
        self._arrays = [channel.array[crop] for channel in transposed]
        self.whole_source, self.crop = transposed[0].grid, crop
        self.source = self.whole_source.sliced(crop)

        # Single precision, as in NIfTI, so that a file's format cannot tip nnU-Net's rounding.
        spacings = (self.source.spacing.astype(np.float32).astype(float), segmenter.spacing)
        shape = np.maximum(np.round(spacings[0] / spacings[1] * self.source.shape), 1).astype(int)
        scale = np.divide(self.source.shape, shape)
        origin = self.source.points((scale - 1) / 2)
        self.grid = Grid.from_steps(shape, self.source.steps * scale[:, None], origin)
        shapes = (self.source.shape, self.grid.shape)
        self.to_network = Resize.between(shapes, spacings, segmenter.image_resampling)
        self.to_source = Resize.between(shapes[::-1], spacings[::-1], segmenter.logit_resampling)

    def image(self, device: torch.device | str = "cpu") -> torch.Tensor:
        """The network's input, as (channel, *grid.shape)."""
        channels = []
        for array, channel in zip(self._arrays, self._segmenter.channels, strict=True):
            image = torch.from_numpy(np.ascontiguousarray(array, np.float32)).to(device)
            channels.append(self.to_network(self._normalised(image, channel)))
        return torch.stack(channels)

    def _normalised(self, image: torch.Tensor, channel: Channel) -> torch.Tensor:
        match channel.normalisation, channel.statistics:
            case "z-score", _:
                return _standardised(image, image.mean(), image.std(correction=0))
            case "masked z-score", _:
                mask = torch.from_numpy(ndimage.binary_fill_holes(self._filled)).to(image.device)
                centre, scale = image[mask].mean(), image[mask].std(correction=0)
                return _standardised(image, centre, scale).where(mask, image)
            case "clipped", (low, high, mean, deviation):
                return _standardised(image.clip(low, high), mean, deviation)
            case "unit range", _:
                return _standardised(image, image.min(), image.max() - image.min())
        return image


def _standardised(
    values: torch.Tensor, centre: SupportsFloat, scale: SupportsFloat
) -> torch.Tensor:
    return (values - float(centre)).div_(max(float(scale), _EPSILON))
