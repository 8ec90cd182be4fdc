"""Choosing where networks run. A device counts only once it has computed something right."""

import re
from collections.abc import Callable
from functools import cache

import torch
from torch.nn import functional

from MamaMiaLib.errors import MamaMiaError

ACCELERATORS: dict[str, Callable[[], bool]] = {
    "cuda": torch.cuda.is_available,
    "mps": torch.backends.mps.is_available,
}


@cache
def fault_of(name: str) -> str | None:
    """Why a device cannot run a U-Net's layers, or None if it can."""
    if not re.fullmatch(r"cuda(:\d+)?|mps", name):
        return "no such device"
    if name in ACCELERATORS and not ACCELERATORS[name]():
        return "not found"
    generator = torch.Generator().manual_seed(0)
    image, kernel = (torch.randn(2, 2, n, n, n, generator=generator) for n in (8, 3))

    def layers(device: str) -> torch.Tensor:
        features = functional.conv3d(image.to(device), kernel.to(device), padding=1)
        features = functional.avg_pool3d(functional.instance_norm(features), 2)
        return functional.conv_transpose3d(features, kernel.to(device), stride=2).cpu()

    try:
        agrees = torch.allclose(layers(name), layers("cpu"), atol=0.02, rtol=0.02)
    except (AssertionError, ImportError, RuntimeError) as error:
        return str(error).strip().splitlines()[0].split(". ")[0]
    return None if agrees else "it computes a test convolution wrongly"


def choose_device(name: str = "auto") -> torch.device:
    """The named device or, for "auto", the first of CUDA, MPS and the CPU that works."""
    if name == "auto":
        name = next((name for name in ACCELERATORS if not fault_of(name)), "cpu")
    elif name != "cpu" and (fault := fault_of(name)):
        raise MamaMiaError(
            f"The device '{name}' does not work here ({fault}). Choose auto, cpu, cuda, cuda:N "
            "or mps; 'mamamia doctor' shows which work."
        )
    return torch.device(name)


def fast_precision(device: torch.device) -> torch.autocast:
    """Half precision on CUDA, as nnU-Net and FME run; full precision elsewhere."""
    return torch.autocast("cuda" if device.type == "cuda" else "cpu", enabled=device.type == "cuda")
