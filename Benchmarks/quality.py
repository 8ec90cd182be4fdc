"""What the default quality gives up against the whole ensemble, with the demo model on phantoms.

python Benchmarks/quality.py
"""

import time

import numpy as np

from MamaMiaLib import Options, analyze, make_phantom
from MamaMiaLib.lesions.labels import components

print("lesions put in, standard's passes, Dice with reference, lesions lost, times sooner")
for seed, lesions in enumerate((1, 1, 2, 2, 3, 3, 5, 0), start=500):
    exam, runs, seconds = make_phantom(seed, lesions=lesions, times_s=(0, 120)).exam, [], []
    for quality in ("preview", "standard", "reference"):  # The first warms the model up.
        start = time.perf_counter()
        runs.append(analyze(exam, Options(model="demo", pcr_model="none", quality=quality)))
        seconds.append(time.perf_counter() - start)
    _, standard, reference = (run.mask.array > 0 for run in runs)
    voxels = standard.sum() + reference.sum()
    dice = 2 * np.sum(standard & reference) / voxels if voxels else 1
    lost = sum(not standard[region][part].any() for region, part in components(reference))
    passes = f"{runs[1].provenance.passes}/{runs[1].provenance.passes_total}"
    print(f"{lesions}, {passes}, {dice:.3f}, {lost}, {seconds[2] / seconds[1]:.1f}", flush=True)
