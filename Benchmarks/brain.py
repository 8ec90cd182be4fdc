"""Whether `standard` loses any metastasis that `reference` finds, and the Mamba scan's memory.

python Benchmarks/brain.py
"""

import resource
from dataclasses import replace

import torch
from timing import timed

from MamaMiaLib import Options, analyze, make_brain_phantom
from MamaMiaLib.evaluation.detection import match_lesions
from MamaMiaLib.networks.families.mixer import Mixer
from MamaMiaLib.phantom.brain import without_skull

SEEDS, DIAMETERS_MM = range(700, 706), (2, 2, 2.5, 2.5, 3, 3, 3, 4, 6, 25)


def lesions_kept():
    """With the demo model, on phantoms whose small lesions it only just finds."""
    options = Options(model="demo-brain")
    for seed in SEEDS:
        exam = without_skull(make_brain_phantom(seed, lesions=DIAMETERS_MM)).exam
        standard, whole = (
            analyze(exam, o) for o in (options, replace(options, quality="reference"))
        )
        match = match_lesions(whole.mask.array != 0, standard.mask.array != 0, exam.grid)
        lost = [round(lesion.diameter_mm, 1) for lesion in match.lesions if not lesion.detected]
        small = sum(lesion.diameter_mm < 3.5 for lesion in match.lesions)
        print(
            f"{standard.provenance.passes} of {whole.provenance.passes} passes, Dice "
            f"{match.dice:.3f}, {len(match.lesions)} lesions ({small} under 3.5 mm), lost: {lost}",
            flush=True,
        )


def scan_memory():
    """One mixer of the published first stage, forward and back, on a 128³ patch."""
    tokens = torch.randn(1, 128**3, 32, requires_grad=True)
    seconds = timed(lambda: Mixer(32)(tokens).sum().backward())[0]
    peak, states = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, 128**3 * 64 * 16 * 4
    print(f"Mixer: {seconds:.0f} s, {peak / 1e6:.1f} GB; all states once: {states / 1e9:.1f} GB")


if __name__ == "__main__":
    scan_memory()
    lesions_kept()
