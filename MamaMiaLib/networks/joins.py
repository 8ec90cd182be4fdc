"""A U-Net's pooling and joining of feature maps, without torch's copies into another layout."""

import numpy as np
import torch
from dynamic_network_architectures.building_blocks.unet_decoder import UNetDecoder
from torch import nn

from MamaMiaLib.networks.memory import fresh_maps

_SLAB_SLICES = 4


class BlockMean(nn.Module):
    """Stands in for an average pooling whose blocks tile the image."""

    def __init__(self, pooling: nn.AvgPool3d) -> None:
        super().__init__()
        self._block = np.broadcast_to(pooling.stride, 3).tolist()

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        """Each block's mean."""
        voxels = images.movedim(1, -1)
        for axis, size in zip((1, 3, 5), self._block, strict=True):
            voxels = voxels.unflatten(axis, (-1, size))
        return voxels.mean((2, 4, 6)).movedim(-1, 1)


class Decoder(nn.Module):
    """Stands in for nnU-Net's decoder, and lets go of each skip connection once it is used."""

    def __init__(self, decoder: UNetDecoder) -> None:
        super().__init__()
        self.upsampling, self.stages = decoder.transpconvs, decoder.stages
        self.head = decoder.seg_layers[-1]

    def forward(self, skips: list[torch.Tensor]) -> torch.Tensor:
        """The logits."""
        maps = skips.pop()
        for upsample, stage in zip(self.upsampling, self.stages, strict=True):
            maps = _joined(upsample, maps, skips.pop())
            maps = stage(maps)
        return self.head(maps)


def _joined(upsample: nn.ConvTranspose3d, coarse: torch.Tensor, skip: torch.Tensor) -> torch.Tensor:
    if skip.is_cuda:
        return torch.cat((upsample(coarse), skip), 1)
    count, channels, *shape = skip.shape
    joined = fresh_maps(count, *shape, 2 * channels).movedim(-1, 1)
    joined[:, channels:] = skip
    slabs = joined[:, :channels].split(_SLAB_SLICES * upsample.stride[0], dim=2)
    for into, slab in zip(slabs, coarse.split(_SLAB_SLICES, dim=2), strict=True):
        into.copy_(upsample(slab.contiguous(memory_format=torch.channels_last_3d)))
    return joined
