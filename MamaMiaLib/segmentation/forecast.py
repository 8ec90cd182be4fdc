"""How long a run will take on this machine."""

import math
import time
from weakref import WeakKeyDictionary

import numpy as np
import torch

from MamaMiaLib.exam.exam import Exam
from MamaMiaLib.models.card import Segmenter
from MamaMiaLib.models.model import Model
from MamaMiaLib.networks.devices import choose_device
from MamaMiaLib.networks.mirrors import mirrors
from MamaMiaLib.networks.runners import CPU, Members, with_members
from MamaMiaLib.progress import Observer
from MamaMiaLib.provenance import Quality
from MamaMiaLib.segmentation.layout import Layout
from MamaMiaLib.segmentation.schedule import expected_passes
from MamaMiaLib.segmentation.search import Search

_TIMED_VOXELS = 600_000
_timed: WeakKeyDictionary[Members, float] = WeakKeyDictionary()


@torch.inference_mode()
def expected_seconds(
    exam: Exam, model: Model, quality: Quality, search: Search, device_name: str, observer: Observer
) -> float:
    """About how long `run_ensemble` will take. It leaves the model loaded."""
    layout = Layout(exam, model, quality, search)
    members = len(model.card.weights) * len(mirrors(layout.segmenter.mirror_axes))
    each = with_members(model, choose_device(device_name), observer, _seconds_per_pass)
    return expected_passes(len(layout.tiles), members, quality) * each


def _seconds_per_pass(folds: Members) -> float:
    """On a CPU, timed with a part of the patch and scaled up."""
    segmenter = folds.model.card.method
    assert isinstance(segmenter, Segmenter)
    if folds not in _timed:
        size, unit = np.array(segmenter.patch), segmenter.total_stride
        while folds.route.device == CPU and size.prod() > _TIMED_VOXELS and max(size / unit) >= 3:
            size[np.argmax(size / unit)] -= unit[np.argmax(size / unit)]
        patch = torch.zeros(1, len(segmenter.channels), *size)
        for _ in range(2):  # The first run sets things up.
            start = time.perf_counter()
            folds.run(0, patch).sum().item()
        _timed[folds] = (time.perf_counter() - start) * math.prod(segmenter.patch) / size.prod()
    return _timed[folds]
