"""Convolving a few slices at a time, so that a CPU's temporary arrays stay small."""

import math

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from MamaMiaLib.networks.memory import fresh_maps

#: A slab's input or output has about this many values.
_SLAB_VALUES = 1_000_000


class Slabwise(nn.Module):
    """Stands in for a convolution that it `suits`, on channels-last input."""

    def __init__(self, convolution: nn.Conv3d) -> None:
        super().__init__()
        self.convolution = convolution

    @staticmethod
    def suits(layer: nn.Conv3d) -> bool:
        """Whether a convolution is an ordinary one within slices, padded by half its kernel."""
        return (
            (layer.groups, layer.dilation, layer.padding_mode) == (1, (1, 1, 1), "zeros")
            and layer.padding == tuple(size // 2 for size in layer.kernel_size if size % 2)
            and layer.kernel_size != (3, 1, 1)
        )

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        """The convolution's output. The slices under the kernel become channels of a 2-D one."""
        layer, voxels = self.convolution, images.movedim(1, -1)
        shape = (-(np.array(images.shape[2:]) // -np.array(layer.stride))).tolist()
        values = max(images[0].numel(), layer.out_channels * math.prod(shape))
        if values <= _SLAB_VALUES and len(images) > 1:  # torch is very slow on one small image.
            return layer(images)
        output = fresh_maps(len(images), *shape, layer.out_channels)
        kernel = layer.weight.permute(0, 3, 4, 2, 1).flatten(3).movedim(-1, 1)
        depth, stride, slices = layer.kernel_size[0], layer.stride[0], voxels.shape[1]
        in_plane = (layer.stride[1:], tuple(size // 2 for size in layer.kernel_size[1:]))
        thickness = max(shape[0] * _SLAB_VALUES // values, 1)
        for image, maps in zip(voxels, output, strict=True):
            for number, into in enumerate(maps.split(thickness)):
                low = number * thickness * stride - depth // 2
                high = low + (len(into) - 1) * stride + depth
                slab = image[max(low, 0) : high]
                if low < 0 or high > slices:
                    slab = functional.pad(slab, (*[0] * 6, max(-low, 0), max(high - slices, 0)))
                planes = slab.unfold(0, depth, stride).transpose(-1, -2).flatten(3).movedim(-1, 1)
                result = functional.conv2d(planes, kernel, layer.bias, *in_plane)
                into.copy_(result.movedim(1, -1))
        return output.movedim(-1, 1)
