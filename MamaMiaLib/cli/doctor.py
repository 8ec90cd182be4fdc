"""The doctor command."""

import importlib.metadata
import os
import platform

from MamaMiaLib import __version__
from MamaMiaLib.cli.terminal import progress_bar, show_table

_PACKAGES = ("torch", "torchvision", "nnunetv2", "numpy", "scipy", "SimpleITK", "pydicom")


def doctor() -> None:
    """Show what is installed and which devices work."""
    rows = [("MamaMia", __version__), ("Python", platform.python_version())]
    rows += [(name, importlib.metadata.version(name)) for name in _PACKAGES]
    with progress_bar() as observer:
        observer.progress("Testing the devices")
        from MamaMiaLib.models.store import ModelStore
        from MamaMiaLib.networks.devices import ACCELERATORS, choose_device, fault_of
        from MamaMiaLib.networks.memory import free_bytes

        free = free_bytes() / 1e9
        rows.append(("cpu", f"works; {os.cpu_count()} cores, {free:.1f} GB of memory free"))
        rows += [(name, fault_of(name) or "works") for name in ACCELERATORS]
        rows.append(("Device used", str(choose_device())))
    store = ModelStore()
    rows += [("Model store", str(store.folder)), ("Models", ", ".join(store.folders()))]
    show_table(("Part", "State"), rows)
