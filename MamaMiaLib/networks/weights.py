"""Files of weights, read as data: opening one runs none of its code."""

import itertools
import pickle
import re
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch
from torch import nn

from MamaMiaLib.atomic import replacing
from MamaMiaLib.errors import MamaMiaError, is_out_of_memory

_SCALAR, _ARRAY = np.float64().__reduce__()[0], np.zeros(0).__reduce__()[0]
#: The NumPy numbers in nnU-Net's training log, as NumPy 2 and NumPy 1 name them.
_NUMPY_DATA: list[Any] = [
    _SCALAR,
    _ARRAY,
    (_SCALAR, "numpy.core.multiarray.scalar"),
    (_ARRAY, "numpy.core.multiarray._reconstruct"),
    np.ndarray,
    np.dtype,
    *{type(np.dtype(code)) for code in "?bhilqBHILQefd"},
]


def read_checkpoint(path: Path) -> dict[str, Any]:
    """The content of a safetensors file or a torch checkpoint."""
    name = f"{path.parent.name}/{path.name}"
    try:
        if path.suffix == ".safetensors":
            return safetensors.torch.load_file(path)
        with torch.serialization.safe_globals(_NUMPY_DATA):
            return dict(torch.load(path, map_location="cpu", weights_only=True))
    except Exception as error:  # A damaged pickle can fail in any way.
        if is_out_of_memory(error) or isinstance(error, PermissionError):
            raise
        refused = re.search(r"GLOBAL (\S+)", str(error))
        if refused and isinstance(error, pickle.UnpicklingError):
            raise MamaMiaError(
                f"{name} holds more than weights ({refused[1]}), and opening it would run code. "
                "Ask its author for a checkpoint with tensors and plain values only."
            ) from error
        raise MamaMiaError(
            f"{name} is truncated, damaged or not a checkpoint. Copy or download it again."
        ) from error


def write_checkpoint(content: dict[str, Any], path: Path) -> None:
    """Store tensors and plain values, whole or not at all."""
    with replacing(path) as scratch, scratch.open("wb") as file:
        torch.save(content, file)


def assign_weights(network: nn.Module, path: Path) -> None:
    """Give a network built on the meta device the weights in a file, all of which must fit."""
    content = read_checkpoint(path)
    name = f"{path.parent.name}/{path.name}"
    try:
        weights = {
            re.sub(r"^(module\.|_orig_mod\.)+", "", key): tensor
            for key, tensor in content.get("network_weights", content).items()
        }
        misfits = network.load_state_dict(weights, strict=False, assign=True).unexpected_keys
    except (RuntimeError, AttributeError, TypeError) as error:
        misfits = [" ".join(str(error).split())[:300]]
    tensors = _tensors(network)
    if misfits := misfits + [key for key, tensor in tensors.items() if tensor.is_meta]:
        raise MamaMiaError(
            f"The weights in {name} do not fit the network that the model describes "
            f"({misfits[0]}). It may have been trained with a custom network, or its files may "
            "come from different trainings."
        )
    if not all(tensor.sum(dtype=torch.float32).isfinite() for tensor in tensors.values()):
        raise MamaMiaError(f"The weights in {name} hold NaN: that training failed. Remove it.")


def write_weights(network: nn.Module, path: Path) -> None:
    """Store a network's weights as safetensors."""
    tensors = {key: tensor.detach().contiguous() for key, tensor in _tensors(network).items()}
    path.write_bytes(safetensors.torch.save(tensors))


def _tensors(network: nn.Module) -> dict[str, torch.Tensor]:
    """Each tensor once; a U-Net's state dictionary has most of them under several names."""
    return dict(itertools.chain(network.named_parameters(), network.named_buffers()))
