"""The last model of each kind stays loaded, so that the next exam starts at once."""

from collections.abc import Callable
from typing import Any, TypeVar

import torch

from MamaMiaLib.models.model import Model

T = TypeVar("T")

_loaded: dict[str, tuple[Model, torch.device, Any]] = {}


def resident(model: Model, device: torch.device, load: Callable[[], T]) -> T:
    """What `load` gives, or gave last time for this model and device."""
    kind = model.card.method.kind
    if kind not in _loaded or _loaded[kind][:2] != (model, device):
        _loaded.pop(kind, None)  # Frees its memory before the next one needs it.
        _loaded[kind] = (model, device, load())
    return _loaded[kind][2]
