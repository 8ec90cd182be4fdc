"""A cohort of phantoms in MAMA-MIA's layout, with invented clinical data.

The outcome follows the main lesion's kinetics: the faster it washes out, the likelier is pCR.
Receptor status follows the outcome a little. Neither link says anything about patients.
"""

from pathlib import Path

import numpy as np
from scipy import special

from MamaMiaLib.cohort.layouts import CLINICAL_STEM, write_mamamia_case
from MamaMiaLib.files import require_empty, staged, write_csv
from MamaMiaLib.imaging.grid import Grid
from MamaMiaLib.phantom.generator import Phantom, make_phantom
from MamaMiaLib.progress import Observer

_COLUMNS = ("patient_id", "age", "menopause", "breast_density", "hr", "her2", "pcr")


def write_phantom_cohort(
    folder: Path, seeds: range, grid: Grid, lesions: int, observer: Observer, *, shuffled: bool
) -> None:
    """Write one phantom for each seed. If `shuffled`, the outcomes are dealt out at random."""
    require_empty(folder)
    rng, rows = np.random.default_rng(seeds.start), []
    with staged(folder) as scratch:
        for done, seed in enumerate(seeds):
            observer.progress("Making phantoms", done, len(seeds))
            phantom = make_phantom(seed, lesions=lesions, grid=grid)
            write_mamamia_case(scratch, phantom.exam.id, phantom.exam, phantom.truth)
            rows.append(_patient(phantom, rng))
        if shuffled:
            outcomes = rng.permutation([row[-1] for row in rows]).tolist()
            rows = [(*row[:-1], outcome) for row, outcome in zip(rows, outcomes, strict=True)]
        write_csv(scratch / f"{CLINICAL_STEM}.csv", _COLUMNS, rows)


def _patient(phantom: Phantom, rng: np.random.Generator) -> tuple[str | int, ...]:
    drift = phantom.lesions[0].tissue.drift if phantom.lesions else np.inf
    pcr, age = int(rng.random() < special.expit(-2 - 80 * drift)), int(rng.integers(28, 78))
    hr, her2 = (rng.random(2) < ((0.45, 0.4) if pcr else (0.7, 0.2))).astype(int).tolist()
    menopause, density = "post" if age > rng.normal(51, 3) else "pre", "abcd"[rng.integers(4)]
    return phantom.exam.id, age, menopause, density, hr, her2, pcr
