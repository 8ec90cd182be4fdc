"""From a file of weights to a network."""

from pathlib import Path

import torch
from torch import nn

from MamaMiaLib.errors import MamaMiaError
from MamaMiaLib.models.card import Classifier, Segmenter
from MamaMiaLib.networks.unet import build_unet
from MamaMiaLib.networks.weights import assign_weights


def load_member(method: Segmenter | Classifier, index: int, path: Path) -> nn.Module:
    """One member, on the CPU."""
    try:
        with torch.device("meta"):  # No time is spent on weights that are replaced at once.
            if isinstance(method, Segmenter):
                network = build_unet(method)
            else:
                from MamaMiaLib.networks.video import build_video_network  # A slow import.

                network = build_video_network(method.members[index].architecture)
    except (AssertionError, LookupError, RuntimeError, TypeError, ValueError) as error:
        raise MamaMiaError(
            f"The model describes a network that cannot be built ({error}). "
            "Check that its plans are those of its training."
        ) from error
    assign_weights(network, path)
    return network.float().eval().requires_grad_(False)
