"""A convolution for CPUs with half the multiplications: Winograd's F(4, 3) across the slices.

Four output slices come from six 2-D convolutions instead of twelve. The matrices are those of
Lavin and Gray, "Fast Algorithms for Convolutional Neural Networks" (2016).
"""

import math

import torch
from torch import nn
from torch.nn import functional

from MamaMiaLib.networks.memory import fresh_maps
from MamaMiaLib.networks.slabs import Slabwise

# fmt: off
_OF_SLICES = torch.tensor([
    [4,  0, -5,  0, 1, 0],
    [0, -4, -4,  1, 1, 0],
    [0,  4, -4, -1, 1, 0],
    [0, -2, -1,  2, 1, 0],
    [0,  2, -1, -2, 1, 0],
    [0,  4,  0, -5, 0, 1],
]).float()
_OF_KERNEL = torch.tensor([
    [6, -4, -4, 1,  1,  0],
    [0, -4,  4, 2, -2,  0],
    [0, -4, -4, 4,  4, 24],
]).T / 24
_TO_OUTPUT = torch.tensor([
    [1, 1,  1, 1,  1, 0],
    [0, 1, -1, 2, -2, 0],
    [0, 1,  1, 4,  4, 0],
    [0, 1, -1, 8, -8, 1],
]).float()
# fmt: on
#: With fewer channels, or fewer voxels, the transforms cost more than they save.
_FEWEST_CHANNELS, _FEWEST_VOXELS = 32, 2000
#: Small slices of several images are convolved in batches of about this many values.
_BATCH_VALUES = 1_000_000


class Winograd(Slabwise):
    """Stands in for a convolution that it `suits`, on channels-last input."""

    @staticmethod
    def suits(layer: nn.Conv3d) -> bool:
        """Whether a convolution is 3×3×3, keeps the image's size and is wide enough."""
        return (
            Slabwise.suits(layer)
            and (layer.kernel_size, layer.stride) == ((3, 3, 3), (1, 1, 1))
            and min(layer.in_channels, layer.out_channels) >= _FEWEST_CHANNELS
        )

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        """The convolution's output, to rounding."""
        layer, voxels = self.convolution, images.movedim(1, -1)
        if voxels.shape[:-1].numel() < _FEWEST_VOXELS:
            return super().forward(images)
        output = fresh_maps(*voxels.shape[:-1], layer.out_channels)
        kernels = torch.tensordot(_OF_KERNEL, layer.weight.permute(2, 0, 3, 4, 1), 1).movedim(-1, 2)
        # The second product goes into every output slice once, so it carries the bias.
        biases = [None, layer.bias, None, None, None, None]
        at_once = min(_BATCH_VALUES // voxels[0, 0].numel() + 1, len(voxels))
        scratch = fresh_maps(2, 6 * at_once * max(voxels[0, 0].numel(), output[0, 0].numel()))
        for batch, maps in zip(voxels.split(at_once), output.split(at_once), strict=True):
            for first in range(0, batch.shape[1], 4):
                low, high = max(first - 1, 0), min(first + 5, batch.shape[1])
                mixing = _OF_SLICES[:, low - first + 1 : high - first + 1]
                planes = _mixed(mixing, batch[:, low:high].transpose(0, 1), scratch).movedim(-1, 2)
                into = maps[:, first : first + 4].transpose(0, 1)
                products = _shaped(scratch[0], 6, *into.shape[1:])
                for term, product in enumerate(products.movedim(-1, 2)):
                    product.copy_(
                        functional.conv2d(planes[term], kernels[term], biases[term], 1, 1)
                    )
                into.copy_(_mixed(_TO_OUTPUT[: len(into)], products, scratch))
        return output.movedim(-1, 1)


def _mixed(mixing: torch.Tensor, slices: torch.Tensor, scratch: torch.Tensor) -> torch.Tensor:
    """Weighted sums of slices, in the second half of the scratch memory."""
    if not slices.is_contiguous():
        slices = _shaped(scratch[0], *slices.shape).copy_(slices)
    result = _shaped(scratch[1], len(mixing), *slices.shape[1:])
    torch.mm(mixing, slices.flatten(1), out=result.flatten(1))
    return result


def _shaped(memory: torch.Tensor, *shape: int) -> torch.Tensor:
    return memory[: math.prod(shape)].view(shape)
