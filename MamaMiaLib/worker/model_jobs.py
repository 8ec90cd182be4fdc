"""The worker's jobs on the model store. Slicer's Python lacks what they import."""

import importlib
from typing import Any

from MamaMiaLib.progress import Observer


def list_models(observer: Observer) -> dict[str, Any]:
    """The store and the catalogue."""
    from MamaMiaLib.models.listing import list_all

    return list_all()


def add(observer: Observer, path: str, name: str | None, **choices: Any) -> str:
    """Import a model from the worker's own disk, and return its name."""
    from MamaMiaLib.importing.installation import ImportChoices, add_model

    return add_model(path, name, ImportChoices(**choices), observer).card.name


def get(observer: Observer, name: str) -> str:
    """Download a catalogue model."""
    from MamaMiaLib.importing.download import download_model
    from MamaMiaLib.models import catalogue

    return download_model(catalogue.entry(name), observer).card.name


def remove(observer: Observer, name: str) -> None:
    """Delete a model."""
    from MamaMiaLib.models.store import ModelStore
    from MamaMiaLib.networks.runners import unload_models

    unload_models()  # Windows cannot remove a file of weights that is mapped into memory.
    ModelStore().remove(name)


def warm_up(observer: Observer) -> bool:
    """Import the networks' libraries, which takes seconds, before there is an exam to wait for."""
    return bool(importlib.import_module("MamaMiaLib.segmentation.forecast"))
