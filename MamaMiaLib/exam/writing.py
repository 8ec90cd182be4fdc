"""An exam as NIfTI files, under MAMA-MIA's names."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from MamaMiaLib.atomic import staged
from MamaMiaLib.errors import MamaMiaError
from MamaMiaLib.exam.exam import Exam
from MamaMiaLib.files import safe_name
from MamaMiaLib.imaging.io import write_volume
from MamaMiaLib.imaging.volume import Volume


def write_phases(exam: Exam, folder: Path, **others: Volume) -> list[Path]:
    """Write <id>_0000.nii.gz onward, and each other volume as <id>_<name>.nii.gz."""
    stem = safe_name(exam.id)
    volumes = {f"{number:04d}": phase.volume for number, phase in enumerate(exam.phases)} | others
    names = [f"{stem}_{suffix}.nii.gz" for suffix in volumes]
    # A longer, earlier conversion would leave a phase that passes for one of this exam's.
    if (stale := folder / f"{stem}_{len(exam.phases):04d}.nii.gz").exists():
        raise MamaMiaError(f"{stale} is not one of these phases. Choose another output folder.")
    with staged(folder) as scratch, ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(write_volume, (scratch / name for name in names), volumes.values()))
    return [folder / name for name in names]
