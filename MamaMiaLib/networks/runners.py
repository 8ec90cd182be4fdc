"""Running a segmentation model's folds the fastest way that gives the right answer."""

import logging
import math
import time
from collections.abc import Callable
from functools import cached_property, lru_cache

import numpy as np
import torch
from torch import nn

from MamaMiaLib.models.card import Segmenter
from MamaMiaLib.networks.devices import fast_precision

logger = logging.getLogger(__name__)

Run = Callable[[torch.Tensor], torch.Tensor]

#: Compiled folds stay in memory as long as they take less than this together.
_RESIDENT_BYTES = 2 * 10**9
_TIMED_VOXELS = 300_000


def pass_bytes(segmenter: Segmenter) -> int:
    """About how much memory one pass takes: five of the first stage's feature maps."""
    width = int(np.ravel(segmenter.arguments["features_per_stage"])[0])
    return 4 * 5 * width * math.prod(segmenter.patch)


class Folds:
    """A model's folds on a device. On a CPU they run in OpenVINO, if that agrees with torch."""

    def __init__(
        self, networks: list[nn.Module], segmenter: Segmenter, device: torch.device
    ) -> None:
        self._networks, self._segmenter, self._device = networks, segmenter, device
        self._shape = (1, len(segmenter.channels), *segmenter.patch)
        self.accelerated = device.type == "cpu" and _openvino_agrees(networks[0], segmenter)
        each = pass_bytes(segmenter) + sum(weights.nbytes for weights in networks[0].parameters())
        resident = len(networks) if each * len(networks) < _RESIDENT_BYTES else 1
        self._compiled = lru_cache(resident)(lambda fold: _compile(networks[fold], self._shape))

    def __len__(self) -> int:
        return len(self._networks)

    def logits(self, fold: int, patch: torch.Tensor) -> torch.Tensor:
        """One fold's logits for one patch, both without a batch axis."""
        if self.accelerated:
            return self._compiled(fold)(patch[None])[0]
        with fast_precision(self._device):
            return self._networks[fold](patch[None])[0].float()

    @cached_property
    def seconds_per_pass(self) -> float:
        """Timed on this machine; on a CPU with a part of the patch, and scaled up."""
        size, unit = np.array(self._segmenter.patch), _total_stride(self._segmenter)
        while self._device.type == "cpu" and size.prod() > _TIMED_VOXELS and max(size / unit) >= 3:
            size[np.argmax(size / unit)] -= unit[np.argmax(size / unit)]
        patch = torch.zeros(1, len(self._segmenter.channels), *size, device=self._device)
        network = self._networks[0]
        run = _compile(network, patch.shape) if self.accelerated else network
        for _ in range(2):  # The first run sets things up.
            start = time.perf_counter()
            with fast_precision(self._device):
                run(patch).sum().item()
        return (time.perf_counter() - start) * math.prod(self._segmenter.patch) / int(size.prod())


def _total_stride(segmenter: Segmenter) -> np.ndarray:
    """What a patch's size must be a multiple of."""
    return np.prod([np.broadcast_to(step, 3) for step in segmenter.arguments["strides"]], axis=0)


def _compile(network: nn.Module, shape: tuple[int, ...]) -> Run:
    from MamaMiaLib.networks.openvino_graph import compile_for_cpu

    return compile_for_cpu(network, shape)


def _openvino_agrees(network: nn.Module, segmenter: Segmenter) -> bool:
    """Compare both on the smallest patch that the network takes, which costs little."""
    shape = (1, len(segmenter.channels), *(2 * _total_stride(segmenter)).tolist())
    patch = torch.randn(shape, generator=torch.Generator().manual_seed(0))
    try:
        fast = _compile(network, shape)(patch)
    except (ImportError, RuntimeError) as error:
        logger.info("Running in torch, as OpenVINO cannot run this network: %r", error)
        return False
    plain = network(patch)
    if not (agrees := bool((fast - plain).abs().max() <= 1e-3 * plain.abs().max())):
        logger.warning("Running in torch, as OpenVINO gives other results on this machine.")
    return agrees
