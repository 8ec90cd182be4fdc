"""The card that says everything about a model except its weights."""

import hashlib
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from MamaMiaLib.imaging.orientation import ALL_ORIENTATIONS, Plane
from MamaMiaLib.tasks import TASKS, Input, TaskName
from MamaMiaLib.validation import Validation

CARD_FILE = "model.json"
FORMAT_VERSION = 1
#: A pCR model sees the pre-contrast phase and the first two after it.
CLASSIFIER_PHASES = 3

Normalisation = Literal["z-score", "masked z-score", "clipped", "unit range", "none"]


@dataclass(frozen=True)
class Resampling:
    """Spline orders. `order_z` applies across slices: always, never, or (None) if 3× thicker."""

    order: int
    order_z: int = 0
    separate_z: bool | None = None


@dataclass(frozen=True)
class Channel:
    """How one input channel is normalised. "clipped" needs (low, high, mean, sd)."""

    normalisation: Normalisation
    statistics: tuple[float, float, float, float] | None = None


@dataclass(frozen=True)
class Segmenter:
    """What inference needs from nnU-Net's plans. Axes are in the order after `transpose`."""

    architecture: str
    arguments: dict[str, Any]
    channels: tuple[Channel, ...]
    transpose: tuple[int, int, int]
    spacing: tuple[float, float, float]
    patch: tuple[int, int, int]
    mirror_axes: tuple[int, ...]
    image_resampling: Resampling
    logit_resampling: Resampling
    #: For each of the network's outputs, whether it stands for tumour.
    tumour_outputs: tuple[bool, ...]
    #: Whether the outputs are overlapping regions (sigmoid), not competing classes (softmax).
    regions: bool = False
    kind: Literal["segmentation"] = "segmentation"

    @property
    def total_stride(self) -> np.ndarray:
        """What the size of its input must be a multiple of. Some take only their patch."""
        if "patch" in self.arguments:
            return np.array(self.patch)
        return np.prod([np.broadcast_to(step, 3) for step in self.arguments["strides"]], axis=0)


@dataclass(frozen=True)
class VideoNetwork:
    """One classifier: its architecture, and the size to which it resizes the lesion."""

    architecture: str
    size: tuple[int, int, int]


@dataclass(frozen=True)
class Calibration:
    """Platt scaling: probability = sigmoid(slope × logit(score) + intercept)."""

    slope: float
    intercept: float
    #: The probability above which pCR is predicted.
    threshold: float | None = None
    #: What a positive receptor adds to the sum, in a calibration that uses receptor status.
    hr: float = 0
    her2: float = 0

    def probability(self, score: ArrayLike, hr: ArrayLike = 0, her2: ArrayLike = 0) -> Any:
        """The probability that a score stands for, or those of an array of scores."""
        receptors = np.multiply(self.hr, hr) + np.multiply(self.her2, her2)
        return special.expit(self.slope * logit(score) + self.intercept + receptors)


def logit(score: ArrayLike) -> np.ndarray:
    """A score's log odds, kept finite where a softmax has saturated."""
    return special.logit(np.clip(score, 1e-6, 1 - 1e-6))


@dataclass(frozen=True)
class Combination:
    """A calibration of the score together with receptor status, and how well that did."""

    calibration: Calibration
    validation: Validation


@dataclass(frozen=True)
class Classifier:
    """An ensemble of video networks, one for each file of weights."""

    members: tuple[VideoNetwork, ...]
    calibration: Calibration | None = None
    combination: Combination | None = None
    #: Whether the images were tried beside receptor status, and added nothing to it.
    receptors_suffice: bool = False
    #: Checksums of the lesions that trained it or chose among its trials.
    seen: tuple[str, ...] = ()
    kind: Literal["pcr"] = "pcr"


@dataclass(frozen=True)
class Weights:
    """One member's file, relative to the model's folder."""

    file: str
    sha256: str = ""


@dataclass(frozen=True)
class Card:
    """A model's description, as stored in its model.json."""

    name: str
    input: Input
    method: Segmenter | Classifier
    weights: tuple[Weights, ...]
    #: The storage order that the model was trained on. DICOM's usual one where none is stated.
    orientation: dict[Plane, str] = field(default_factory=dict)
    licence: str = "not stated"
    source: str = ""
    validation: Validation | None = None
    phantoms_only: bool = False
    task: TaskName = "breast"
    #: What a segmentation model outlines.
    finds: Literal["lesions", "brain"] = "lesions"
    format_version: int = FORMAT_VERSION

    def __post_init__(self) -> None:
        if unknown := set(self.orientation.values()) - set(ALL_ORIENTATIONS):
            raise ValueError(f"{unknown.pop()} is not an orientation code such as LPS or LAI")
        if self.input not in TASKS[self.task].inputs:
            raise ValueError(f"a model for {self.task} cannot take '{self.input}'")
        if not self.weights:
            raise ValueError("the model has no weights")
        if isinstance(self.method, Classifier):
            if len(self.method.members) != len(self.weights):
                raise ValueError("each member needs one file of weights")
            if self.method.calibration and not self.validation:
                raise ValueError("a calibrated model must carry its validation figures")

    @property
    def kind(self) -> str:
        """What it is for: "segmentation", "stripping" or "pcr"."""
        return "stripping" if self.finds == "brain" else self.method.kind

    @property
    def checksum(self) -> str:
        """One SHA-256 over all of the weights' checksums."""
        return hashlib.sha256("".join(item.sha256 for item in self.weights).encode()).hexdigest()
