"""Running an ensemble of video classifiers on a lesion."""

import hashlib
import math

import torch
from torch import nn

from MamaMiaLib.errors import MamaMiaError
from MamaMiaLib.exam.exam import Exam
from MamaMiaLib.imaging.volume import Volume
from MamaMiaLib.models.card import Classifier
from MamaMiaLib.models.model import Model
from MamaMiaLib.networks.devices import choose_device, fast_precision
from MamaMiaLib.networks.members import load_members
from MamaMiaLib.networks.mirrors import mirrors
from MamaMiaLib.networks.resident import resident
from MamaMiaLib.pcr.crop import lesion_crop, resized
from MamaMiaLib.progress import Observer

#: Most edits leave the box of the tumour as it was, and receptor status does not enter here.
_last_score: dict[object, float] = {}


@torch.inference_mode()
def member_score(network: nn.Module, clip: torch.Tensor) -> float:
    """One network's softmax output for pCR, averaged over the eight flips of its input."""
    flips = torch.stack([clip.flip(axes) for axes in mirrors((0, 1, 2))])
    if clip.device.type != "mps":  # Which lacks this layout.
        flips = flips.contiguous(memory_format=torch.channels_last_3d)
    with fast_precision(clip.device):
        logits = network(flips)
    return float(logits.float().softmax(dim=1)[:, 1].mean())


def ensemble_score(
    exam: Exam, tumour: Volume, model: Model, device_name: str, observer: Observer
) -> float:
    """The mean of all members' scores: between 0 and 1, but not a probability."""
    assert isinstance(model.card.method, Classifier)
    device, members = choose_device(device_name), model.card.method.members
    crop = lesion_crop(exam, tumour, model.card.orientation)
    key = (
        model.card.checksum,
        members,
        crop.shape,
        hashlib.sha256(crop.numpy().tobytes()).digest(),
    )
    if key in _last_score:
        return _last_score[key]
    networks = resident(model, device, lambda: load_members(model, device, observer))
    score = 0.0
    for done, (network, member) in enumerate(zip(networks, members, strict=True)):
        observer.progress("Estimating response", done, len(members))
        score += member_score(network, resized(crop, member.size).to(device)) / len(members)
    if math.isnan(score):
        raise MamaMiaError(f"The model '{model.card.name}' gave NaN. Try the device 'cpu'.")
    _last_score.clear()
    _last_score[key] = score
    return score
