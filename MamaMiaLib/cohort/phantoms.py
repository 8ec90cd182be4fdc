"""A cohort of phantoms as BraTS-METS lays them out, or MAMA-MIA with invented clinical data.

The outcome follows the main lesion's kinetics: the faster it washes out, the likelier is pCR.
Receptor status follows the outcome a little. Neither link says anything about patients.
"""

from pathlib import Path

import numpy as np
from scipy import ndimage, special

from MamaMiaLib.atomic import staged
from MamaMiaLib.cohort.layouts import CLINICAL_STEM, write_mamamia_case
from MamaMiaLib.files import require_empty, write_csv
from MamaMiaLib.imaging.io import write_volume
from MamaMiaLib.imaging.volume import Volume
from MamaMiaLib.phantom.brain import without_skull
from MamaMiaLib.phantom.generator import Phantom
from MamaMiaLib.phantom.kinds import Size, phantom_for
from MamaMiaLib.progress import Observer
from MamaMiaLib.tasks import TaskName

_COLUMNS = ("patient_id", "age", "menopause", "breast_density", "hr", "her2", "pcr")


def write_phantom_cohort(
    folder: Path,
    seeds: range,
    size: Size,
    lesions: int | None,
    observer: Observer,
    *,
    task: TaskName = "breast",
    shuffled: bool = False,
) -> None:
    """Write one phantom for each seed. If `shuffled`, the outcomes are dealt out at random."""
    require_empty(folder)
    rng, rows = np.random.default_rng(seeds.start), []
    with staged(folder) as scratch:
        for done, seed in enumerate(seeds):
            observer.progress("Making phantoms", done, len(seeds))
            phantom = phantom_for(task, seed, size, lesions)
            if phantom.exam.does.dynamic:
                write_mamamia_case(scratch, phantom.exam.id, phantom.exam, phantom.truth)
                rows.append(_patient(phantom, rng))
            else:
                _write_as_brats(without_skull(phantom), scratch)
        if shuffled:
            outcomes = rng.permutation([row[-1] for row in rows]).tolist()
            rows = [(*row[:-1], outcome) for row, outcome in zip(rows, outcomes, strict=True)]
        if rows:
            write_csv(scratch / f"{CLINICAL_STEM}.csv", _COLUMNS, rows)


def _write_as_brats(phantom: Phantom, cohort: Path) -> None:
    """With necrosis (1) in the larger lesions (3), and a rim that is called oedema (2)."""
    name, tumour = phantom.exam.id, phantom.truth.array != 0
    labels = (
        2 * ndimage.binary_dilation(tumour)
        + tumour
        - 2 * ndimage.binary_erosion(tumour, iterations=2)
    )
    (cohort / name).mkdir()
    write_volume(cohort / name / f"{name}-t1c.nii.gz", phantom.exam.enhanced)
    write_volume(
        cohort / name / f"{name}-seg.nii.gz", Volume(labels.astype(np.uint8), phantom.exam.grid)
    )


def _patient(phantom: Phantom, rng: np.random.Generator) -> tuple[str | int, ...]:
    drift = phantom.lesions[0].tissue.drift if phantom.lesions else np.inf
    pcr, age = int(rng.random() < special.expit(-2 - 80 * drift)), int(rng.integers(28, 78))
    hr, her2 = (rng.random(2) < ((0.45, 0.4) if pcr else (0.7, 0.2))).astype(int).tolist()
    menopause, density = "post" if age > rng.normal(51, 3) else "pre", "abcd"[rng.integers(4)]
    return phantom.exam.id, age, menopause, density, hr, her2, pcr
