"""Getting by when memory is short, and refusing a job before the system kills it."""

import math
import shutil
import tempfile
import weakref

import numpy as np
import psutil
import torch

from MamaMiaLib.errors import MamaMiaError

#: What is left to the rest of the job and to other programs. Smaller arrays never go to a file.
_RESERVE_BYTES, _SMALL_BYTES = 10**9, 2**23
#: The blocks of tensors that have died. The system is slow to hand out new memory.
_spare: list[np.ndarray] = []


def free_bytes() -> int:
    """The computer's memory that a job could still take."""
    return psutil.virtual_memory().available


def require_memory(needed_bytes: int, job: str) -> None:
    """Stop unless the computer has this much memory free."""
    if needed_bytes > (free := free_bytes()):
        raise MamaMiaError(
            f"{job} needs about {needed_bytes / 1e9:.1f} GB of memory, but {free / 1e9:.1f} GB is "
            "free. Close other programs, or confine the search to a side or a box."
        )


def fresh_maps(*shape: int) -> torch.Tensor:
    """An empty float tensor on the CPU. If memory is short, it lies in a file that has no name."""
    size = 4 * math.prod(shape)
    if size < _SMALL_BYTES:
        return torch.empty(shape)
    fitting = [index for index, block in enumerate(_spare) if size <= len(block) < 1.5 * size]
    block = _spare.pop(fitting[-1]) if fitting else _new_block(size)
    view = block[:size]
    weakref.finalize(view, _spare.append, block)
    return torch.from_numpy(view).view(torch.float32).view(shape)


def release_spare() -> None:
    """Give back the memory of the tensors that are no longer in use."""
    _spare.clear()


def _new_block(size: int) -> np.ndarray:
    release_spare()
    if size + _RESERVE_BYTES < free_bytes():
        return np.empty(size, np.uint8)  # Unlike torch, NumPy asks for huge pages.
    if size + _RESERVE_BYTES > shutil.disk_usage(tempfile.gettempdir()).free:
        raise MemoryError
    with tempfile.TemporaryFile() as file:
        return np.memmap(file, np.uint8, "w+", shape=size)
