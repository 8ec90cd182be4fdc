"""Everything that a user can choose from, as plain data."""

from dataclasses import asdict
from typing import Any

from MamaMiaLib.errors import MamaMiaError
from MamaMiaLib.models import catalogue
from MamaMiaLib.models.model import Model
from MamaMiaLib.models.store import ModelStore


def list_all() -> dict[str, list[dict[str, Any]]]:
    """The store's models, those whose card is damaged, and the catalogue's that are not added."""
    store, models, damaged = ModelStore(), [], []
    folders = store.folders()
    for name, folder in folders.items():
        try:
            models.append(Model.open(folder).summary() | {"bundled": folder.parent != store.folder})
        except MamaMiaError as error:
            damaged.append({"name": name, "reason": str(error)})
    available = [asdict(entry) for entry in catalogue.entries() if entry.name not in folders]
    return {"models": models, "damaged": damaged, "catalogue": available}
