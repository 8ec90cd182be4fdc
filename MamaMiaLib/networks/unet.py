"""Segmentation networks. Plans name classes; only those listed here are ever built."""

from typing import Any

from dynamic_network_architectures.architectures.unet import PlainConvUNet, ResidualEncoderUNet
from dynamic_network_architectures.building_blocks.residual import BasicBlockD, BottleneckD
from torch import nn

from MamaMiaLib.errors import MamaMiaError
from MamaMiaLib.models.card import Segmenter
from MamaMiaLib.networks.families.lightm import LightMUNet
from MamaMiaLib.networks.families.lkm import LKMUNet
from MamaMiaLib.networks.families.transformers import UNETR, SwinUNETR
from MamaMiaLib.networks.families.umamba import UMambaBot, UMambaEnc

_NETWORKS = (
    PlainConvUNet,
    ResidualEncoderUNet,
    UMambaBot,
    UMambaEnc,
    LightMUNet,
    LKMUNet,
    UNETR,
    SwinUNETR,
)
PARTS = {
    "conv_op": (nn.Conv3d,),
    "norm_op": (nn.InstanceNorm3d, nn.BatchNorm3d),
    "dropout_op": (nn.Dropout3d, nn.Dropout),
    "nonlin": (nn.LeakyReLU, nn.ReLU, nn.GELU, nn.SiLU, nn.ELU, nn.Mish),
    "block": (BasicBlockD, BottleneckD),
}


def _known(name: object, classes: tuple[type, ...]) -> type:
    """The class that a dotted name means. Its module may have moved, but not its package."""
    parts = str(name).split(".")
    for known in classes:
        if (parts[0], parts[-1]) == (known.__module__.partition(".")[0], known.__name__):
            return known
    raise MamaMiaError(
        f"The model asks for '{name}', and MamaMia runs no code from a model folder. "
        f"It can build: {', '.join(known.__name__ for known in classes)}."
    )


def build_unet(segmenter: Segmenter) -> nn.Module:
    """A model's network, with fresh weights."""
    channels, outputs = len(segmenter.channels), len(segmenter.tumour_outputs)
    return build_network(segmenter.architecture, segmenter.arguments, channels, outputs)


def build_network(
    architecture: str,
    given: dict[str, Any],
    channels: int,
    outputs: int,
    deep_supervision: bool = False,
) -> nn.Module:
    """The network that plans describe."""
    arguments = {
        key: _known(value, PARTS[key]) if key in PARTS and value is not None else value
        for key, value in given.items()
    }
    arguments["deep_supervision"] = deep_supervision
    return _known(architecture, _NETWORKS)(
        input_channels=channels, num_classes=outputs, **arguments
    )
