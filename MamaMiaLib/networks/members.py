"""From a model's files to networks that are ready to run."""

from pathlib import Path

import torch
from torch import nn

from MamaMiaLib.errors import MamaMiaError
from MamaMiaLib.models.card import Classifier, Segmenter
from MamaMiaLib.models.model import Model
from MamaMiaLib.networks.memory import require_memory
from MamaMiaLib.networks.unet import build_unet
from MamaMiaLib.networks.weights import assign_weights
from MamaMiaLib.progress import Observer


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


def load_members(model: Model, device: torch.device, observer: Observer) -> list[nn.Module]:
    """All members, on a device."""
    observer.progress("Loading the model")
    paths = model.checked_weights()
    require_memory(sum(path.stat().st_size for path in paths), device, "Loading the model")
    networks = []
    for index, path in enumerate(paths):
        observer.progress("Loading the model", index, len(paths))
        networks.append(load_member(model.card.method, index, path).to(device))
    return networks
