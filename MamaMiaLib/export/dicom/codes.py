"""What the segmentation and the report say alike."""

from typing import Any

import highdicom
from pydicom.sr.coding import Code

from MamaMiaLib import __version__
from MamaMiaLib.export import terminology
from MamaMiaLib.lesions.findings import Lesion
from MamaMiaLib.lesions.labels import OTHER, PRIMARY
from MamaMiaLib.tasks import Task


def snomed(concept: terminology.Concept) -> Code:
    """A SNOMED CT code."""
    return Code(concept[0], "SCT", concept[1])


def label_of(lesion: Lesion, task: Task) -> int:
    """A lesion's label in the mask."""
    return OTHER if task.has_primary and not lesion.primary else PRIMARY


def side_of(lesion: Lesion, task: Task) -> Code | None:
    """A lesion's side, if it is known."""
    side = terminology.laterality([lesion.side], task)
    return snomed(side) if side else None


def new_series(number: int, description: str) -> dict[str, Any]:
    """The arguments that start a series of one instance, made by MamaMia."""
    return {
        "series_instance_uid": highdicom.UID(),
        "series_number": number,
        "series_description": f"MamaMia {description} (research use only)",
        "sop_instance_uid": highdicom.UID(),
        "instance_number": 1,
        "manufacturer": "MamaMia",
        "manufacturer_model_name": "MamaMia",
        "software_versions": __version__,
        "device_serial_number": "none",
    }
