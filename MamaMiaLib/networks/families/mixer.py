"""The Mamba mixer that four networks share. It runs in full precision, as half gives NaN."""

import math
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from MamaMiaLib.networks.families.scan import selective_scan

_KERNEL = 4


class Mixer(nn.Module):
    """From (batch, tokens, width) to the same or, without `project`, to twice the width."""

    def __init__(self, width: int, states: int = 16, *, project: bool = True) -> None:
        super().__init__()
        inner, rank = 2 * width, math.ceil(width / 16)
        self._parts = [rank, states, states]
        self.in_proj = nn.Linear(width, 2 * inner, bias=False)
        self.conv1d = nn.Conv1d(inner, inner, _KERNEL, groups=inner)
        self.x_proj = nn.Linear(inner, sum(self._parts), bias=False)
        self.dt_proj = nn.Linear(rank, inner)
        self.out_proj = nn.Linear(inner, width, bias=False) if project else nn.Identity()
        self.A_log = nn.Parameter(torch.arange(1.0, states + 1).log().repeat(inner, 1))
        self.D = nn.Parameter(torch.ones(inner))
        nn.init.uniform_(self.dt_proj.weight, -(rank**-0.5), rank**-0.5)
        steps = torch.empty(inner).uniform_(math.log(0.001), math.log(0.1)).exp()
        self.dt_proj.bias = nn.Parameter(steps.expm1().log())  # So that softplus gives the steps.

    def forward(self, tokens: Tensor) -> Tensor:
        """Mix each token with those before it."""
        with full_precision(tokens):
            signal, gate = self.in_proj(tokens.float()).chunk(2, -1)
            signal = functional.silu(self._causal_convolution(signal))
            step, write, read = self.x_proj(signal).split(self._parts, -1)
            step = functional.softplus(self.dt_proj(step))
            output = selective_scan(signal, step, -self.A_log.exp(), write, read)
            return self.out_proj(output.addcmul(signal, self.D) * functional.silu(gate))

    def _causal_convolution(self, signal: Tensor) -> Tensor:
        """As a picture one token high, which needs no transposing and has a quick kernel."""
        padded = functional.pad(signal, (0, 0, _KERNEL - 1, 0))[:, None].permute(0, 3, 1, 2)
        layer = self.conv1d
        mixed = functional.conv2d(padded, layer.weight[:, :, None], layer.bias, groups=layer.groups)
        return mixed[:, :, 0].mT


def full_precision(like: Tensor) -> torch.autocast:
    """Switch mixed precision off."""
    return torch.autocast("cuda" if like.is_cuda else "cpu", enabled=False)


def over_voxels(layer: Callable[[Tensor], Tensor], maps: Tensor) -> Tensor:
    """Apply a layer to feature maps, with the voxels in raster order as its tokens."""
    return layer(maps.flatten(2).mT).mT.unflatten(2, maps.shape[2:])
