"""Refusing a job before the system kills it for want of memory."""

import psutil
import torch

from MamaMiaLib.errors import MamaMiaError


def free_bytes(device: torch.device) -> int:
    """The memory that a job could still take on a device."""
    if device.type != "cuda":
        return psutil.virtual_memory().available
    cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    return torch.cuda.mem_get_info(device)[0] + cached


def require_memory(needed_bytes: int, device: torch.device, job: str) -> None:
    """Stop unless the device has this much memory free."""
    if needed_bytes > (free := free_bytes(device)):
        raise MamaMiaError(
            f"{job} needs about {needed_bytes / 1e9:.1f} GB of memory, but {free / 1e9:.1f} GB is "
            f"free on the {'GPU' if device.type == 'cuda' else 'computer'}. Close other programs, "
            "confine the search to a side or a box, or choose another device."
        )
