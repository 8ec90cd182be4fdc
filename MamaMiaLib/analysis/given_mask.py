"""A mask that the user brings."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from MamaMiaLib.errors import MamaMiaError
from MamaMiaLib.files import read_json
from MamaMiaLib.imaging.box import Box
from MamaMiaLib.imaging.grid import Grid, bounding_region
from MamaMiaLib.imaging.io import read_volume
from MamaMiaLib.imaging.orientation import on_grid
from MamaMiaLib.imaging.volume import Volume
from MamaMiaLib.lesions.labels import OTHER, PRIMARY, label_primary
from MamaMiaLib.lesions.reference import target_in
from MamaMiaLib.provenance import RESULT_FILE, Provenance
from MamaMiaLib.tasks import Task


def given_labels(mask: Volume | str | os.PathLike[str], grid: Grid, task: Task) -> Volume:
    """Labels on the exam's grid. Labels 1 and 2 are kept; a binary mask is split by size."""
    volume = mask if isinstance(mask, Volume) else read_volume(Path(mask))
    if not task.has_primary:
        target = target_in(volume, task.tumour_labels, task.known_labels, "The mask")
        return on_exam(Volume(target.array.view(np.uint8), target.grid), grid)
    region = bounding_region(volume.array)
    if region is None:
        return Volume.zeros(grid)
    part = volume[region]
    values = np.unique(part.array[part.array != 0])
    if len(values) > 1 and values.tolist() != [PRIMARY, OTHER]:
        listed = ", ".join(f"{value:g}" for value in values[:6]) + (
            ", …" if len(values) > 6 else ""
        )
        raise MamaMiaError(
            f"The mask has the values {listed}. Give a binary mask, or one with 1 for the "
            "primary tumour and 2 for other findings."
        )
    voxels = volume.array if len(values) > 1 else volume.array != 0
    labels = on_exam(Volume(voxels.astype(np.uint8), volume.grid), grid)
    return labels if len(values) > 1 else label_primary(labels)


def on_exam(labels: Volume, grid: Grid) -> Volume:
    """Labels on an exam's grid, provided that all of them lie within it."""
    part = labels.cropped()
    outside = ~Box.of(grid).contains(part.grid.points(np.argwhere(part.array)))
    if outside.any():
        raise MamaMiaError(
            f"{outside.sum()} of the mask's {len(outside)} voxels lie outside the exam. "
            "Check that the mask belongs to this exam and has kept its origin and direction."
        )
    return on_grid(labels, grid, labels=True)


def given_provenance(
    mask: Volume | str | os.PathLike[str], labels: Volume, exam_title: str
) -> Provenance:
    """A mask among this exam's earlier results began as those, and may have been edited since."""
    earlier = {} if isinstance(mask, Volume) else earlier_result(Path(mask).parent)
    made = earlier.get("segmentation", {})
    method = made.get("derived_from") or made.get("method", "given")
    if method == "given" or earlier.get("exam", {}).get("title") != exam_title:
        return Provenance("given")
    edited = bool(made.get("edited")) or labels.checksum() != made.get("mask_sha256")
    return Provenance("given", edited=edited, derived_from=method)


def earlier_result(folder: Path) -> dict[str, Any]:
    """The results in a folder; empty if it has none that can be read."""
    try:
        return read_json(folder / RESULT_FILE)
    except (FileNotFoundError, NotADirectoryError, MamaMiaError):
        return {}
