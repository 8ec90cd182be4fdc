"""What the convolutional parts of U-Mamba and LKM-UNet share."""

from collections.abc import Sequence
from typing import Any

import torch
from dynamic_network_architectures.building_blocks.residual import BasicBlockD
from dynamic_network_architectures.initialization.weight_init import InitWeights_He
from torch import Tensor, nn

Triple = Sequence[int]
#: The arguments that give dynamic-network-architectures' blocks nnU-Net's layers.
LAYERS: dict[str, Any] = {
    "conv_bias": True,
    "norm_op": nn.InstanceNorm3d,
    "norm_op_kwargs": {"eps": 1e-5, "affine": True},
    "nonlin": nn.LeakyReLU,
    "nonlin_kwargs": {"inplace": True},
}


def basic_block(before: int, width: int, kernel: Triple, stride: Triple | int = 1) -> BasicBlockD:
    """A residual block whose shortcut pools."""
    return BasicBlockD(nn.Conv3d, before, width, kernel, stride, **LAYERS)


class UShaped(nn.Module):
    """An encoder's stages, and from the deepest on the decoder's steps, each with a head."""

    def __init__(
        self,
        encoder: Sequence[nn.Module],
        decoder: Sequence[tuple[nn.Module, nn.Module]],
        widths: Sequence[int],
        classes: int,
        deep_supervision: bool,
    ) -> None:
        super().__init__()
        self.encoder, self.deep_supervision = nn.ModuleList(encoder), deep_supervision
        self.upsamplers, self.decoder = map(nn.ModuleList, zip(*decoder, strict=True))
        self.heads = nn.ModuleList(nn.Conv3d(width, classes, 1) for width in widths[-2::-1])
        self.apply(InitWeights_He(1e-2))

    def forward(self, maps: Tensor) -> Tensor | list[Tensor]:
        """The logits or, with deep supervision, those of each scale, the finest first."""
        skips, outputs = [], []
        for stage in self.encoder:
            skips.append(maps := stage(maps))
        steps = zip(skips[-2::-1], self.upsamplers, self.decoder, self.heads, strict=True)
        for skip, upsampler, stage, head in steps:
            maps = stage(torch.cat([upsampler(maps), skip], 1))
            outputs.append(head(maps))
        return outputs[::-1] if self.deep_supervision else outputs[-1]
