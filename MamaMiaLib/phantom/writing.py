"""A phantom on disk."""

from pathlib import Path
from typing import Literal

from MamaMiaLib.atomic import staged
from MamaMiaLib.exam.writing import write_phases
from MamaMiaLib.imaging.io import write_volume
from MamaMiaLib.phantom.dicom import phantom_datasets, write_datasets
from MamaMiaLib.phantom.generator import Phantom


def write_phantom(phantom: Phantom, folder: Path, form: Literal["nifti", "dicom"]) -> None:
    """Write the exam, with its true mask as <id>_mask.nii.gz."""
    if form == "nifti":
        write_phases(phantom.exam, folder, mask=phantom.truth)
        return
    with staged(folder) as scratch:
        write_datasets(phantom_datasets(phantom.exam), scratch)
        write_volume(scratch / f"{phantom.exam.id}_mask.nii.gz", phantom.truth)
