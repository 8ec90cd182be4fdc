"""Running a model's members the fastest way that gives the right answer and fits in memory."""

import copy
import gc
import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import torch
from torch import nn

from MamaMiaLib.errors import is_out_of_memory
from MamaMiaLib.models.card import CLASSIFIER_PHASES, Classifier, Segmenter
from MamaMiaLib.models.model import Model
from MamaMiaLib.networks.bfloat import InBfloat
from MamaMiaLib.networks.devices import fast_precision
from MamaMiaLib.networks.lean import make_lean
from MamaMiaLib.networks.members import load_member
from MamaMiaLib.networks.memory import release_spare, require_memory
from MamaMiaLib.progress import Observer

logger = logging.getLogger(__name__)

T = TypeVar("T")

CPU = torch.device("cpu")
#: On a CPU, a larger model has one member loaded at a time: loading is quick beside its passes.
_RESIDENT_BYTES = 10**9
#: How far a lean network's output may be from the plain one's, as a share of its size.
_TOLERANCE, _TOLERANCE_IN_16_BITS = 1e-3, 3e-2


@dataclass(frozen=True)
class Route:
    """Where networks run. A frugal route keeps one of them there, and nothing else."""

    device: torch.device
    frugal: bool = False

    @property
    def storage(self) -> torch.device:
        """Where the exam and the sums lie. MPS is probed for a network's layers only."""
        return self.device if self.device.type == "cuda" and not self.frugal else CPU


class Members:
    """A model's networks. Each is loaded when first run, and made lean if that proves right."""

    def __init__(self, model: Model, route: Route) -> None:
        self.model, self.route = model, route
        self._paths = model.checked_weights()
        sizes = [path.stat().st_size for path in self._paths]
        require_memory(2 * max(sizes), "Loading the model")
        self._keep_all = not route.frugal and (route.device != CPU or sum(sizes) < _RESIDENT_BYTES)
        self._loaded: dict[int, nn.Module] = {}
        #: For each architecture that has been tried, whether it runs lean.
        self.lean: dict[str, bool] = {}

    def __len__(self) -> int:
        return len(self._paths)

    def run(self, index: int, images: torch.Tensor) -> torch.Tensor:
        """One member's output for a batch. A U-Net takes one image at a time."""
        if index not in self._loaded:
            if not self._keep_all:
                self._loaded.clear()
            self._loaded[index] = self._load(index)
        output = self._output(self._loaded[index], images)
        release_spare()  # The work between passes needs the room.
        return output

    def _output(self, network: nn.Module, images: torch.Tensor) -> torch.Tensor:
        with fast_precision(self.route.device):
            return network(images.to(self.route.device)).float()

    def _load(self, index: int) -> nn.Module:
        method, device = self.model.card.method, self.route.device
        network = load_member(method, index, self._paths[index]).to(device)
        name = (method if isinstance(method, Segmenter) else method.members[index]).architecture
        if name not in self.lean:
            self.lean[name] = device.type in ("cpu", "cuda") and self._lean_agrees(network)
        return make_lean(network, device) if self.lean[name] else network

    def _lean_agrees(self, network: nn.Module) -> bool:
        sample, device = _small_input(self.model.card.method), self.route.device
        plain = self._output(network, sample)
        try:
            lean = self._output(make_lean(copy.deepcopy(network), device), sample)
        except RuntimeError as error:
            if is_out_of_memory(error):
                raise
            logger.warning("Running the plain network, as the faster one fails here: %r", error)
            return False
        halved = device.type == "cuda" or InBfloat.suits(network, device)
        tolerance = _TOLERANCE_IN_16_BITS if halved else _TOLERANCE
        agrees = bool((lean - plain).norm() <= tolerance * (plain.norm() + 1))
        if not agrees:
            logger.warning("Running the plain network, as the faster one gives other results here.")
        return agrees


def _small_input(method: Segmenter | Classifier) -> torch.Tensor:
    if isinstance(method, Segmenter):
        shape = (len(method.channels), *np.minimum(2 * method.total_stride, method.patch).tolist())
    else:
        shape = (CLASSIFIER_PHASES, 12, 80, 80)
    return torch.randn(1, *shape, generator=torch.Generator().manual_seed(0))


#: The last model of each kind stays loaded, so that the next exam starts at once.
_resident: dict[str, Members] = {}


def with_members(
    model: Model, device: torch.device, observer: Observer, job: Callable[[Members], T]
) -> T:
    """Do a job with a model. If a GPU runs short, start again frugally, and then on the CPU."""
    try:
        for route in [] if device == CPU else [Route(device), Route(device, frugal=True)]:
            try:
                return job(_members(model, route, observer))
            except RuntimeError as error:
                if not is_out_of_memory(error):
                    raise
            logger.warning("The GPU is short of memory: taking a slower route.")
            unload_models()
        return job(_members(model, Route(CPU), observer))
    finally:
        release_spare()


def unload_models() -> None:
    """Give back the memory, and the files, of every model that has stayed loaded."""
    _resident.clear()
    gc.collect()
    torch.cuda.empty_cache()


def _members(model: Model, route: Route, observer: Observer) -> Members:
    kind = model.card.kind
    if kind not in _resident or (_resident[kind].model, _resident[kind].route) != (model, route):
        observer.progress("Loading the model")
        _resident.pop(kind, None)  # Frees its memory before the next one needs it.
        _resident[kind] = Members(model, route)
    return _resident[kind]
