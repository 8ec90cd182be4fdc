"""LightM-UNet (Liao et al., 2024): an encoder of Mamba layers alone, and a separable decoder."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from MamaMiaLib.networks.families.mixer import Mixer, full_precision, over_voxels

_BLOCKS = (1, 2, 2, 4)


def _activation(width: int) -> nn.Sequential:
    return nn.Sequential(nn.GroupNorm(math.gcd(8, width), width), nn.ReLU())


def _separable(before: int, width: int, kernel: int = 3, *, bias: bool = False) -> nn.Sequential:
    depthwise = nn.Conv3d(before, before, kernel, padding=kernel // 2, groups=before, bias=bias)
    return nn.Sequential(depthwise, nn.Conv3d(before, width, 1, bias=bias))


class _Mamba(nn.Module):
    """One norm serves before and after the mixer."""

    def __init__(self, before: int, width: int) -> None:
        super().__init__()
        self.norm, self.mixer = nn.LayerNorm(before), Mixer(before)
        self.linear, self.shortcut = nn.Linear(before, width), nn.Parameter(torch.ones(1))

    def forward(self, maps: Tensor) -> Tensor:
        return over_voxels(self._mixed, maps)

    def _mixed(self, tokens: Tensor) -> Tensor:
        return self.linear(self.norm(self.mixer(self.norm(tokens)) + self.shortcut * tokens))


class _Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        rounds = (nn.Sequential(_activation(width), _Mamba(width, width)) for _ in range(2))
        self.rounds = nn.Sequential(*rounds)

    def forward(self, maps: Tensor) -> Tensor:
        return maps + self.rounds(maps)


class _Step(nn.Module):
    """From a level to the one above it, whose skip is added."""

    def __init__(self, width: int) -> None:
        super().__init__()
        narrowing = nn.Conv3d(2 * width, width, 1, bias=False)
        self.up = nn.Sequential(narrowing, nn.Upsample(scale_factor=2, mode="trilinear"))
        self.path = nn.Sequential(_activation(width), _separable(width, width))
        self.shortcut, self.last = nn.Parameter(torch.ones(1)), _activation(width)

    def forward(self, maps: Tensor, skip: Tensor) -> Tensor:
        maps = self.up(maps) + skip
        return self.last(self.path(maps) + self.shortcut * maps)


class LightMUNet(nn.Module):
    """Of the plans it takes only the first width. It has no deep supervision or mixed precision."""

    def __init__(
        self, input_channels: int, num_classes: int, features_per_stage: Sequence[int], **_: Any
    ) -> None:
        super().__init__()
        widths = [features_per_stage[0] * 2**level for level in range(len(_BLOCKS))]
        entries = [
            _separable(input_channels, widths[0]),
            *(nn.Sequential(_Mamba(width // 2, width), nn.MaxPool3d(2)) for width in widths[1:]),
        ]
        self.levels = nn.ModuleList(
            nn.Sequential(entry, *(_Block(width) for _ in range(count)))
            for entry, width, count in zip(entries, widths, _BLOCKS, strict=True)
        )
        self.steps = nn.ModuleList(map(_Step, widths[-2::-1]))
        self.head = nn.Sequential(
            _activation(widths[0]), _separable(widths[0], num_classes, 1, bias=True)
        )

    def forward(self, maps: Tensor) -> Tensor:
        """The logits."""
        with full_precision(maps):
            skips = []
            for level in self.levels:
                skips.append(maps := level(maps))
            for step, skip in zip(self.steps, skips[-2::-1], strict=True):
                maps = step(maps, skip)
            return self.head(maps)
