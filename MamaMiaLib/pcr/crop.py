"""The classifiers' input: the lesion's box in three phases. Training and inference share it."""

import hashlib
from collections.abc import Mapping

import numpy as np
import torch
from torch.nn import functional

from MamaMiaLib.exam.exam import Exam
from MamaMiaLib.imaging.grid import bounding_region
from MamaMiaLib.imaging.orientation import Plane, on_grid
from MamaMiaLib.imaging.volume import Volume
from MamaMiaLib.models.card import CLASSIFIER_PHASES
from MamaMiaLib.models.inputs import model_input


def lesion_crop(exam: Exam, tumour: Volume, orientation: Mapping[Plane, str]) -> torch.Tensor:
    """The tight box around a tumour, standardised by its own pre-contrast mean and deviation."""
    phases = model_input(exam, "phases", CLASSIFIER_PHASES, orientation)
    box = bounding_region(on_grid(tumour, phases[0].grid, labels=True).array)
    if box is None:
        raise ValueError("tumour must not be empty")
    crop = np.stack([phase.array[box] for phase in phases], dtype=np.float32)
    return torch.from_numpy((crop - crop[0].mean()) / (crop[0].std() or 1))


def crop_checksum(crop: torch.Tensor) -> str:
    """A short name for a crop, which tells nothing of its patient."""
    return hashlib.sha256(f"{list(crop.shape)}".encode() + crop.numpy().tobytes()).hexdigest()[:16]


def resized(crop: torch.Tensor, size: tuple[int, int, int]) -> torch.Tensor:
    """A crop at a network's size, whatever its spacing and proportions."""
    return functional.interpolate(crop[None], size, mode="trilinear", align_corners=False)[0]
