"""Rewriting a network for inference: the same function in less time, with no compiler."""

import itertools

import torch
from dynamic_network_architectures.building_blocks.unet_decoder import UNetDecoder
from torch import nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from MamaMiaLib.networks.bfloat import InBfloat
from MamaMiaLib.networks.instance_norm import InstanceNorm
from MamaMiaLib.networks.joins import BlockMean, Decoder
from MamaMiaLib.networks.slabs import Slabwise
from MamaMiaLib.networks.winograd import Winograd

_ACTIVATIONS = (nn.LeakyReLU, nn.ReLU)


def make_lean(network: nn.Module, device: torch.device) -> nn.Module:
    """Rewrite a network in place, to run channels-last and, on CUDA, with half-size weights."""
    for chain in [part for part in network.modules() if isinstance(part, nn.Sequential)]:
        _merge_norms(chain)
    if InBfloat.suits(network, device):
        return InBfloat(network)
    for part in list(network.modules()):
        for name, layer in list(part.named_children()):
            setattr(part, name, _stand_in(layer, device))
    return network


def _stand_in(layer: nn.Module, device: torch.device) -> nn.Module:
    if isinstance(layer, nn.Conv3d | nn.ConvTranspose3d):
        layer.to(torch.float16 if device.type == "cuda" else torch.float32)
        layer.to(memory_format=torch.channels_last_3d)
    match layer:
        case nn.Conv3d() if device.type == "cpu" and Slabwise.suits(layer):
            return Winograd(layer) if Winograd.suits(layer) else Slabwise(layer)
        case nn.AvgPool3d(padding=0) if layer.kernel_size == layer.stride:
            return BlockMean(layer)
        case UNetDecoder():
            return Decoder(layer)
    return layer


def _merge_norms(chain: nn.Sequential) -> None:
    """Merge each norm that follows a convolution into one of its neighbours."""
    for index, (layer, norm) in enumerate(itertools.pairwise(list(chain))):
        if isinstance(layer, nn.Sequential) and isinstance(layer[-1], nn.Conv3d):
            owner, place, layer = layer, -1, layer[-1]  # The second half of a (2+1)-D convolution.
        elif isinstance(layer, nn.Conv3d):
            owner, place = chain, index
        else:
            continue
        if isinstance(norm, nn.BatchNorm3d):
            owner[place], chain[index + 1] = fuse_conv_bn_eval(layer, norm), nn.Identity()
        elif isinstance(norm, nn.InstanceNorm3d) and norm.affine and not norm.track_running_stats:
            layer.bias = None  # The norm would subtract it again.
            activation: nn.Module = nn.Identity()
            if index + 2 < len(chain) and isinstance(chain[index + 2], _ACTIVATIONS):
                activation, chain[index + 2] = chain[index + 2], activation
            chain[index + 1] = InstanceNorm(norm, activation)
