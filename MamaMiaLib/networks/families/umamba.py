"""U-Mamba (Ma, Li and Wang, 2024): a residual U-Net with Mamba at the bottom, or at each stage."""

import math
from collections.abc import Sequence

import numpy as np
from torch import Tensor, nn
from torch.nn import functional

from MamaMiaLib.networks.families.blocks import Triple, UShaped, basic_block
from MamaMiaLib.networks.families.mixer import Mixer, over_voxels


class _Entry(nn.Module):
    """The residual block that begins a stage. Its shortcut is a strided convolution."""

    def __init__(self, before: int, width: int, kernel: Triple, stride: Triple | int) -> None:
        super().__init__()
        size, padding = tuple(kernel), tuple(edge // 2 for edge in kernel)
        self.path = nn.Sequential(
            nn.Conv3d(before, width, size, stride, padding),  # type: ignore[arg-type]
            nn.InstanceNorm3d(width, affine=True),
            nn.LeakyReLU(inplace=True),
            nn.Conv3d(width, width, size, 1, padding),  # type: ignore[arg-type]
            nn.InstanceNorm3d(width, affine=True),
        )
        self.shortcut = nn.Conv3d(before, width, 1, stride)  # type: ignore[arg-type]

    def forward(self, maps: Tensor) -> Tensor:
        return functional.leaky_relu_(self.path(maps) + self.shortcut(maps))


def _stage(
    before: int, width: int, kernel: Triple, stride: Triple | int, blocks: int
) -> nn.Sequential:
    rest = (basic_block(width, width, kernel) for _ in range(blocks - 1))
    return nn.Sequential(_Entry(before, width, kernel, stride), *rest)


class _Mamba(nn.Module):
    """Mixes voxels or, given how many `voxels` there are, channels. It has no shortcut."""

    def __init__(self, width: int, voxels: int | None = None) -> None:
        super().__init__()
        self._by_channel = voxels is not None
        self.layers = nn.Sequential(nn.LayerNorm(voxels or width), Mixer(voxels or width))

    def forward(self, maps: Tensor) -> Tensor:
        if self._by_channel:
            return self.layers(maps.flatten(2)).view(maps.shape)
        return over_voxels(self.layers, maps)


class UMambaBot(UShaped):
    """Mamba replaces the bottleneck."""

    def __init__(
        self,
        input_channels: int,
        num_classes: int,
        deep_supervision: bool,
        patch: Triple,
        features_per_stage: Sequence[int],
        kernel_sizes: Sequence[Triple],
        strides: Sequence[Triple],
    ) -> None:
        widths, count = features_per_stage, len(features_per_stage)
        blocks = [2 if index < math.ceil(count / 2) else 1 for index in range(count)]
        encoder = [
            _stage(widths[max(s - 1, 0)], widths[s], kernel_sizes[s], strides[s], blocks[s])
            for s in range(count)
        ]
        encoder[0].insert(0, _stage(input_channels, widths[0], kernel_sizes[0], 1, blocks[0]))
        self._add_mamba(encoder, widths, (patch // np.cumprod(strides, 0)).prod(1).tolist())
        decoder = [
            (
                nn.Sequential(
                    nn.Upsample(scale_factor=tuple(strides[s + 1])),
                    nn.Conv3d(widths[s + 1], widths[s], 1),
                ),
                _stage(2 * widths[s], widths[s], kernel_sizes[s], 1, blocks[depth]),
            )
            for depth, s in enumerate(reversed(range(count - 1)))
        ]
        super().__init__(encoder, decoder, widths, num_classes, deep_supervision)

    @staticmethod
    def _add_mamba(stages: list[nn.Sequential], widths: Sequence[int], voxels: list[int]) -> None:
        stages[-1].append(_Mamba(widths[-1]))


class UMambaEnc(UMambaBot):
    """Mamba follows each encoder stage. Where voxels are no more than channels, it mixes those."""

    @staticmethod
    def _add_mamba(stages: list[nn.Sequential], widths: Sequence[int], voxels: list[int]) -> None:
        for stage, width, count in zip(stages, widths, voxels, strict=True):
            stage.append(_Mamba(width, count if count <= width else None))
