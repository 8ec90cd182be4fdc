"""nnU-Net's networks. Plans name classes; only those listed here are ever built."""

from dynamic_network_architectures.architectures.unet import PlainConvUNet, ResidualEncoderUNet
from dynamic_network_architectures.building_blocks.residual import BasicBlockD, BottleneckD
from torch import nn

from MamaMiaLib.errors import MamaMiaError
from MamaMiaLib.models.card import Segmenter

_NETWORKS = (PlainConvUNet, ResidualEncoderUNet)
_PARTS = {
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
    """The network that the plans describe, with fresh weights."""
    arguments = {
        key: _known(value, _PARTS[key]) if key in _PARTS and value is not None else value
        for key, value in segmenter.arguments.items()
    }
    arguments["deep_supervision"] = False
    return _known(segmenter.architecture, _NETWORKS)(
        input_channels=len(segmenter.channels),
        num_classes=len(segmenter.tumour_outputs),
        **arguments,
    )
