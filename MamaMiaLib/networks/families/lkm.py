"""LKM-UNet (Wang et al., 2024): each encoder stage mixes voxels, then patches, both ways."""

from collections.abc import Sequence

from dynamic_network_architectures.building_blocks.simple_conv_blocks import ConvDropoutNormReLU
from dynamic_network_architectures.initialization.weight_init import init_last_bn_before_add_to_0
from torch import Tensor, nn
from torch.nn import functional

from MamaMiaLib.networks.families.blocks import LAYERS, Triple, UShaped, basic_block
from MamaMiaLib.networks.families.mixer import Mixer, over_voxels

#: Times a stage's patch edge: voxels that share their index modulo these form a sequence.
_PERIODS = (5, 7, 6)


class _BothWays(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm, self.join = nn.LayerNorm(width), nn.Linear(2 * width, width, bias=False)
        self.onward, self.back = Mixer(width, project=False), Mixer(width, project=False)

    def forward(self, tokens: Tensor) -> Tensor:
        tokens = self.norm(tokens)
        return self.join(self.onward(tokens) + self.back(tokens.flip(1)).flip(1))


class _Mixing(nn.Module):
    """The pixel layer and the patch layer."""

    def __init__(self, width: int, edge: int) -> None:
        super().__init__()
        self._edge, self.pixels, self.patches = edge, _BothWays(width), _BothWays(width)

    def forward(self, maps: Tensor) -> Tensor:
        maps = maps + self._among_pixels(maps)
        if self._edge == 1 or any(size % self._edge for size in maps.shape[2:]):
            return maps + over_voxels(self.patches, maps)
        mixed = over_voxels(self.patches, functional.avg_pool3d(maps, self._edge))
        return maps + functional.interpolate(mixed, scale_factor=self._edge)

    def _among_pixels(self, maps: Tensor) -> Tensor:
        pairs = list(zip(maps.shape[2:], (self._edge * period for period in _PERIODS), strict=True))
        if any(size % period for size, period in pairs):
            return over_voxels(self.pixels, maps)
        split = [part for size, period in pairs for part in (size // period, period)]
        grouped = maps.reshape(*maps.shape[:2], *split).permute(0, 3, 5, 7, 1, 2, 4, 6)
        mixed = over_voxels(self.pixels, grouped.flatten(0, 3)).reshape(grouped.shape)
        return mixed.permute(0, 4, 5, 1, 6, 2, 7, 3).reshape(maps.shape)


def _blocks(before: int, width: int, kernel: Triple, stride: Triple | int) -> nn.Sequential:
    return nn.Sequential(
        basic_block(before, width, kernel, stride), basic_block(width, width, kernel)
    )


class LKMUNet(UShaped):
    """A residual U-Net with both Mamba layers after each encoder stage."""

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
        encoder = [
            _blocks(widths[max(s - 1, 0)], widths[s], kernel_sizes[s], strides[s]).append(
                _Mixing(widths[s], 2 ** ((count - s + 1) // 2 - 1))
            )
            for s in range(count)
        ]
        stem = ConvDropoutNormReLU(
            nn.Conv3d, input_channels, widths[0], kernel_sizes[0], 1, **LAYERS
        )
        encoder[0].insert(0, stem)
        decoder = [
            (
                nn.ConvTranspose3d(widths[s + 1], widths[s], strides[s + 1], strides[s + 1]),  # type: ignore[arg-type]
                _blocks(2 * widths[s], widths[s], kernel_sizes[s], 1),
            )
            for s in reversed(range(count - 1))
        ]
        super().__init__(encoder, decoder, widths, num_classes, deep_supervision)
        self.apply(init_last_bn_before_add_to_0)
