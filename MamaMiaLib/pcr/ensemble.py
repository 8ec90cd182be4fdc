"""Running an ensemble of video classifiers on a lesion."""

import math
from collections.abc import Callable
from functools import partial
from statistics import fmean

import torch

from MamaMiaLib.errors import MamaMiaError
from MamaMiaLib.exam.exam import Exam
from MamaMiaLib.imaging.volume import Volume
from MamaMiaLib.models.card import Classifier
from MamaMiaLib.models.model import Model
from MamaMiaLib.networks.devices import choose_device
from MamaMiaLib.networks.mirrors import mirrors
from MamaMiaLib.networks.runners import CPU, Members, with_members
from MamaMiaLib.pcr.crop import crop_checksum, lesion_crop, resized
from MamaMiaLib.progress import Observer

#: Most edits leave the box of the tumour as it was, and receptor status does not enter here.
_last_score: dict[object, float] = {}


@torch.inference_mode()
def member_score(
    network: Callable[[torch.Tensor], torch.Tensor], clip: torch.Tensor, at_once: int = 8
) -> float:
    """One network's softmax output for pCR, averaged over the eight flips of its input."""
    flips = torch.stack([clip.flip(axes) for axes in mirrors((0, 1, 2))])
    logits = torch.cat([network(batch) for batch in flips.split(at_once)])
    return float(logits.softmax(dim=1)[:, 1].mean())


def _mean_score(networks: Members, crop: torch.Tensor, observer: Observer) -> float:
    method, storage, scores = networks.model.card.method, networks.route.storage, []
    assert isinstance(method, Classifier)
    at_once = 4 if storage == CPU else 8  # Only a GPU gains by large batches.
    for index, member in enumerate(method.members):
        observer.progress("Estimating response", index, len(networks))
        clip = resized(crop.to(storage), member.size)
        scores.append(member_score(partial(networks.run, index), clip, at_once))
        if math.isnan(scores[-1]):
            name = networks.model.card.name
            raise MamaMiaError(f"The model '{name}' gave NaN. Try the device 'cpu'.")
        observer.score_so_far(fmean(scores), len(scores), len(networks))
    return fmean(scores)


@torch.inference_mode()
def crop_score(crop: torch.Tensor, model: Model, device_name: str, observer: Observer) -> float:
    """The mean of all members' scores: between 0 and 1, but not a probability."""
    device = choose_device(device_name)
    return with_members(model, device, observer, lambda nets: _mean_score(nets, crop, observer))


def ensemble_score(
    exam: Exam, tumour: Volume, model: Model, device_name: str, observer: Observer
) -> float:
    """The ensemble's score for a tumour."""
    assert isinstance(model.card.method, Classifier)
    crop = lesion_crop(exam, tumour, model.card.orientation)
    key = (model.card.checksum, model.card.method.members, crop_checksum(crop))
    if key not in _last_score:
        score = crop_score(crop, model, device_name, observer)
        _last_score.clear()
        _last_score[key] = score
    return _last_score[key]
