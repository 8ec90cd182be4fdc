"""Getting by when memory is short, and refusing a job before the system kills it."""

import math
import shutil
import tempfile

import numpy as np
import psutil
import torch

from MamaMiaLib.errors import MamaMiaError

#: What is left to the rest of the job and to other programs. Smaller arrays never go to a file.
_RESERVE_BYTES, _SMALL_BYTES = 10**9, 2**23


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
    if size < _SMALL_BYTES or size + _RESERVE_BYTES < free_bytes():
        # NumPy asks for huge pages, which spares most of the time that new memory costs.
        return torch.from_numpy(np.empty(shape, np.float32))
    if size + _RESERVE_BYTES > shutil.disk_usage(tempfile.gettempdir()).free:
        raise MemoryError
    with tempfile.TemporaryFile() as file:
        return torch.from_numpy(np.memmap(file, np.float32, "w+", shape=shape))
