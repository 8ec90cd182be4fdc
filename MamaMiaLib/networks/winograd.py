"""A convolution for CPUs with half the multiplications: Winograd's F(4, 3) along one axis.

Four output planes come from six 2-D convolutions instead of twelve. The matrices are those of
Lavin and Gray, "Fast Algorithms for Convolutional Neural Networks" (2016).
"""

import math

import torch
from torch import nn
from torch.nn import functional

from MamaMiaLib.networks.memory import fresh_maps
from MamaMiaLib.networks.slabs import Slabwise

# fmt: off
_OF_PLANES = torch.tensor([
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
#: Small planes are convolved in batches of about this many values.
_BATCH_VALUES = 1_000_000


class Winograd(Slabwise):
    """Stands in for a convolution that it `suits`, on channels-last input."""

    @staticmethod
    def suits(layer: nn.Conv3d) -> bool:
        """Whether a convolution spans three slices or rows, keeps the size and is wide enough."""
        return (
            Slabwise.suits(layer)
            and (layer.kernel_size[0] == 3 or layer.kernel_size[:2] == (1, 3))
            and layer.stride == (1, 1, 1)
            and min(layer.in_channels, layer.out_channels) >= _FEWEST_CHANNELS
        )

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        """The convolution's output, to rounding."""
        layer, voxels = self.convolution, images.movedim(1, -1)
        if voxels.shape[:-1].numel() < _FEWEST_VOXELS:
            return layer(images)
        output = fresh_maps(*voxels.shape[:-1], layer.out_channels)
        stacks, targets, weight = voxels, output, layer.weight
        if layer.kernel_size[0] == 1:  # Each slice becomes a stack whose planes are its rows.
            stacks, targets = (maps.flatten(0, 1)[:, :, None] for maps in (voxels, output))
            weight = weight.transpose(2, 3)
        _convolve(stacks, weight, layer.bias, targets)
        return output.movedim(-1, 1)


def _convolve(
    stacks: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None, targets: torch.Tensor
) -> None:
    """Fill `targets`. Both it and `stacks` are (stack, plane, row, column, channel)."""
    kernels = torch.tensordot(_OF_KERNEL, weight.permute(2, 0, 3, 4, 1), 1).movedim(-1, 2)
    # The second product goes into every output plane once, so it carries the bias.
    biases = [None, bias, None, None, None, None]
    at_once = min(_BATCH_VALUES // stacks[0, 0].numel() + 1, len(stacks))
    # Reused, since the system would take back memory of this size and be slow to hand it out anew.
    scratch = fresh_maps(2, 6 * at_once * max(stacks[0, 0].numel(), targets[0, 0].numel()))

    def mixed(mixing: torch.Tensor, planes: torch.Tensor) -> torch.Tensor:
        if not planes.is_contiguous():
            planes = _shaped(scratch[0], *planes.shape).copy_(planes)
        result = _shaped(scratch[1], len(mixing), *planes.shape[1:])
        torch.mm(mixing, planes.flatten(1), out=result.flatten(1))
        return result

    for batch, target in zip(stacks.split(at_once), targets.split(at_once), strict=True):
        for first in range(0, batch.shape[1], 4):
            low, high = max(first - 1, 0), min(first + 5, batch.shape[1])
            mixing = _OF_PLANES[:, low - first + 1 : high - first + 1]
            planes = mixed(mixing, batch[:, low:high].transpose(0, 1))
            into = target[:, first : first + 4].transpose(0, 1)
            products = _shaped(scratch[0], 6, *into.shape[1:])
            for term, product in enumerate(products):
                _convolve_planes(planes[term], kernels[term], biases[term], product)
            into.copy_(mixed(_TO_OUTPUT[: len(into)], products))


def _convolve_planes(
    planes: torch.Tensor, kernel: torch.Tensor, bias: torch.Tensor | None, into: torch.Tensor
) -> None:
    if kernel.shape[2:] == (1, 1):
        torch.mm(planes.flatten(0, 2), kernel.flatten(1).T, out=into.flatten(0, 2))
        if bias is not None:
            into += bias
        return
    if kernel.shape[2] == 1:  # Rows do not mix, and one tall image is quicker than many flat ones.
        planes, into = planes.flatten(0, 1)[None], into.flatten(0, 1)[None]
    into.copy_(
        functional.conv2d(planes.movedim(-1, 1), kernel, bias, padding="same").movedim(1, -1)
    )


def _shaped(memory: torch.Tensor, *shape: int) -> torch.Tensor:
    return memory[: math.prod(shape)].view(shape)
