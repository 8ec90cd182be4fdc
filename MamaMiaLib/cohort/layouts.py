"""Writing labelled cases in MAMA-MIA's and nnU-Net's layouts."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from MamaMiaLib.exam.exam import Exam
from MamaMiaLib.exam.writing import write_phases
from MamaMiaLib.files import write_json
from MamaMiaLib.imaging.io import store_volume
from MamaMiaLib.imaging.orientation import on_grid
from MamaMiaLib.imaging.volume import Volume
from MamaMiaLib.phantom.marker import PHANTOM_KEY

IMAGES, EXPERT_MASKS = "images", "segmentations/expert"
SPLITS_FILE, CLINICAL_STEM = "train_test_splits.csv", "clinical_and_imaging_info"
NNUNET_IMAGES, NNUNET_LABELS, SUFFIX = "imagesTr", "labelsTr", ".nii.gz"
NNUNET_DATASET = "nnUNet_raw/Dataset501_MamaMia"
#: MamaMia's own additions: a table of paths with each label's history, and a key in dataset.json.
LABELS_FILE, PATIENTS_KEY = "labels.csv", "patients"


def write_mamamia_case(root: Path, name: str, exam: Exam, mask: Volume) -> tuple[str, str]:
    """Write phases and mask, and return where they are within the cohort."""
    places = f"{IMAGES}/{name}", f"{EXPERT_MASKS}/{name}{SUFFIX}"
    write_phases(replace(exam, id=name), root / places[0])
    store_volume(root / places[1], mask)
    return places


def nnunet_files(root: Path, name: str, channels: int) -> tuple[list[Path], Path]:
    """The files of a case's channels, and of its label."""
    images = [root / NNUNET_IMAGES / f"{name}_{n:04d}{SUFFIX}" for n in range(channels)]
    return images, root / NNUNET_LABELS / f"{name}{SUFFIX}"


def write_nnunet_case(root: Path, name: str, channels: Sequence[Volume], mask: Volume) -> None:
    """Write a model's input, and the mask in the same storage order."""
    images, label = nnunet_files(root, name, len(channels))
    for path, channel in zip(images, channels, strict=True):
        store_volume(path, channel)
    store_volume(label, on_grid(mask, channels[0].grid, labels=True))


def write_nnunet_description(
    root: Path, channels: Sequence[str], patients: Mapping[str, str], *, phantoms: bool
) -> dict[str, Any]:
    """Write and return dataset.json, given each case's patient."""
    dataset = {
        "channel_names": {str(number): name for number, name in enumerate(channels)},
        "labels": {"background": 0, "tumour": 1},
        "numTraining": len(patients),
        "file_ending": SUFFIX,
        PATIENTS_KEY: dict(patients),
        PHANTOM_KEY: phantoms,
    }
    write_json(root / "dataset.json", dataset)
    return dataset
