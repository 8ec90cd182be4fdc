"""MamaMia against stock nnU-Net and a plain torch loop, with the same weights, in one run.

python Benchmarks/speed.py [fme] [baseline] [classifiers] [--device cuda|cpu] [--cases N]

Trained folds tell how many passes `standard` takes, and what it gives up. Full-size folds tell what
a pass and the work around it cost. The totals are the product of the two.
"""

import argparse
import itertools
import os
import resource
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import classifiers
import numpy as np
import torch
from folds import BILATERAL, PATCHES, in_parallel, phantom_with, write_trained
from plans import INPUTS, write_full_size
from stock import Stock
from timing import compare, timed

from MamaMiaLib import Box, ImportChoices, Observer, Options, add_model
from MamaMiaLib.analysis.masking import segment
from MamaMiaLib.exam.writing import write_phases
from MamaMiaLib.imaging.components import components
from MamaMiaLib.imaging.io import write_volume
from MamaMiaLib.phantom.marker import stamp

#: Radii in millimetres, and uptake. The folds only just find the small and faint ones.
LESIONS = {
    "large": ((8, 17), (1, 2)),
    "small": ((4.5, 6), (1.3, 2)),
    "faint": ((8, 12), (0.7, 0.9)),
}
CASES = (
    ["large"], ["large", "small"], ["large"], ["large", "faint"], ["small"], ["faint"],
    ["large", "small", "small", "faint"], [],
)  # fmt: skip
FIRST_SEED = 900
#: The passes that are timed at full size, after the first look: ours, and nnU-Net's.
SAMPLE = {"cpu": (6, 3), "cuda": (60, 20)}


class Stopwatch(Observer):
    """Notes when each pass ends, and stops the run some passes after the first look."""

    def __init__(self, passes):
        self._passes, self.ends = passes, []

    def progress(self, stage, done=0, total=0):
        """Note the time."""
        if stage == "Segmenting" and done:
            self.ends.append(time.perf_counter())

    def satisfied(self):
        """Whether the sample is complete."""
        return len(self.ends) >= self._passes


def one_tile(phantom):
    """The part of an exam around its first lesion that one tile of either plan covers."""
    region = Box.around(phantom.lesions[0].centre, 60).region(BILATERAL)
    phases = [replace(phase, volume=phase.volume[region]) for phase in phantom.exam.phases]
    phases = [replace(p, volume=replace(p.volume, array=p.volume.array.copy())) for p in phases]
    for phase in phases:
        stamp(phase.volume.array)
    return replace(phantom.exam, phases=tuple(phases))


def dice(first, second):
    """The overlap of two masks; 1 if both are empty."""
    first, second = first > 0, second > 0
    voxels = first.sum() + second.sum()
    return 2 * np.sum(first & second) / voxels if voxels else 1.0


def passes_taken(folder, exams, device):
    """With the trained folds: each exam's passes at standard, and what its mask gives up."""
    add_model(folder, "trained", ImportChoices("subtraction"))
    options, taken = Options(model="trained", device=device), []
    for kinds, exam in zip((*CASES[: len(exams) - 1], ["one tile"]), exams, strict=True):
        mask, made, _ = segment(exam, options)
        whole = segment(exam, replace(options, quality="reference")).mask.array
        found = list(components(whole))
        lost = sum(not mask.array[region][part].any() for region, part in found)
        print(
            f"{'+'.join(kinds) or 'none'}: {made.passes} of {made.passes_total} passes, Dice "
            f"{dice(mask.array, whole):.4f}, {lost} of {len(found)} lesions lost",
            flush=True,
        )
        taken.append(made)
        if exam is exams[0]:
            theirs = Stock(folder, "subtraction", device).mask(exam)
            print(f"  Reference against nnU-Net: Dice {dice(whole, theirs):.4f}")
    return taken


def totals(folder, name, exams, taken, device):
    """At full size: the first look and a sample of further passes, extrapolated."""
    add_model(folder, "full", ImportChoices(INPUTS[name]))
    options, members = Options(model="full", device=device), taken[-1].passes_total
    tiles, (ours_sampled, theirs_sampled) = taken[0].passes_total // members, SAMPLE[device]
    one_look = partial(segment, exams[-1], replace(options, quality="preview"))
    segment(exams[-1], options, Stopwatch(5 if device == "cuda" else 1))  # Loads and checks it.
    watch = Stopwatch(tiles + ours_sampled)
    seconds = timed(partial(segment, exams[0], options, watch))[0]
    further = watch.ends[-1] - watch.ends[tiles - 1]
    preview, each, tile = seconds - further, further / ours_sampled, timed(one_look)[0]
    print(f"Peak memory so far: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.1f} GB")
    if device == "cuda":
        print(f"Peak GPU memory: {torch.cuda.max_memory_reserved() / 1e9:.1f} GB")

    stock = Stock(folder, INPUTS[name], device)
    theirs = stock.seconds_per_pass(theirs_sampled)
    whole = stock.seconds_without_passes(exams[0]) + tiles * members * theirs
    passes = np.mean([made.passes for made in taken[:-1]])
    compare("One pass", preview / tiles, theirs)
    compare("Preview", preview, whole)
    compare(f"Standard, at {passes:.0f} passes", preview + (passes - tiles) * each, whole)
    compare("Reference", preview * members, whole)  # It never asks where the doubt lies.
    whole = stock.seconds_without_passes(exams[-1]) + members * theirs
    compare("One tile", tile + (taken[-1].passes - 1) * each, whole)


def cold(folder, exam, scratch, device):
    """Both commands with the trained folds, from start to exit."""
    write_phases(exam, scratch / "exam")
    (scratch / "input").mkdir()
    write_volume(scratch / "input/case_0000.nii.gz", exam.subtraction)
    entry = "predict_entry_point_modelfolder"
    commands = (
        ["-m", "MamaMiaLib", "analyze", scratch / "exam", "-o", scratch / "ours",
         "--model", "trained", "--device", device],
        ["-c", f"from nnunetv2.inference.predict_from_raw_data import {entry}; {entry}()",
         "-i", scratch / "input", "-o", scratch / "stock", "-m", folder, "-device", device],
    )  # fmt: skip
    start = partial(subprocess.run, check=True, capture_output=True)
    compare("Cold", *(timed(partial(start, [sys.executable, *words]))[0] for words in commands))


@torch.no_grad()
def main():
    """Run the parts that the command line names."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=[*PATCHES, "classifiers"])
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--cases", type=int, default=len(CASES))
    asked = parser.parse_args()
    lesions = [list(map(LESIONS.get, kinds)) for kinds in CASES[: asked.cases]]
    phantoms = in_parallel(phantom_with, itertools.count(FIRST_SEED), lesions)
    exams = [*(phantom.exam for phantom in phantoms), one_tile(phantoms[0])]
    for name in asked.parts:
        print(f"== {name}, on {asked.device}")
        with tempfile.TemporaryDirectory() as folder:
            scratch = Path(folder)
            os.environ["MAMAMIA_HOME"] = str(scratch / "home")
            if name == "classifiers":
                classifiers.run(phantoms[0], scratch, asked.device)
                continue
            trained = write_trained(scratch / "trained", name)
            taken = passes_taken(trained, exams, asked.device)
            cold(trained, exams[-1], scratch, asked.device)
            totals(write_full_size(scratch / "full", name), name, exams, taken, asked.device)


if __name__ == "__main__":
    main()
