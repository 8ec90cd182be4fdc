"""MamaMia against stock nnU-Net and a plain torch loop, with the same weights, in one run.

python Benchmarks/speed.py [fme] [baseline] [classifiers] [--device cuda|cpu]
"""

import argparse
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import classifiers
import numpy as np
import torch
from narrow_folds import phantom_with, write_model
from plans import BILATERAL, INPUTS, segmenter_of
from stock import Stock
from timing import compare, timed

from MamaMiaLib import ImportChoices, Observer, Options, add_model
from MamaMiaLib.analysis.masking import segment
from MamaMiaLib.exam.exam import Phase
from MamaMiaLib.exam.writing import write_phases
from MamaMiaLib.imaging.box import Box
from MamaMiaLib.imaging.io import write_volume
from MamaMiaLib.lesions.labels import components
from MamaMiaLib.models.inputs import model_input
from MamaMiaLib.models.store import ModelStore
from MamaMiaLib.networks.runners import CPU, with_members
from MamaMiaLib.phantom.marker import stamp

CASES = (
    ["large"], ["large", "small"], ["large"], ["large", "faint"], ["small"], ["faint"],
    ["large", "small", "small", "faint"], [],
)  # fmt: skip
FIRST_SEED = 900


def one_tile(phantom, name):
    """The part of an exam around its first lesion that one tile covers."""
    segmenter = segmenter_of(name)
    reach = 0.48 * np.multiply(segmenter.patch, segmenter.spacing)[::-1]
    centre = phantom.lesions[0].centre
    region = Box.between(centre - reach, centre + reach).region(BILATERAL)
    volumes = [phase.volume[region] for phase in phantom.exam.phases]
    phases = [Phase(replace(v, array=v.array.copy()), f"phase {n}") for n, v in enumerate(volumes)]
    for phase in phases:
        stamp(phase.volume.array)
    return replace(phantom.exam, phases=tuple(phases))


def dice(first, second):
    """The overlap of two masks; 1 if both are empty."""
    first, second = first > 0, second > 0
    voxels = first.sum() + second.sum()
    return 2 * np.sum(first & second) / voxels if voxels else 1.0


def on_gpu(name, phantoms, scratch):
    """Everything runs in full. Only the other cases' references come from the narrow folds."""

    def run(exam, quality, model=name):
        return timed(lambda: segment(exam, Options(model=model, quality=quality, device="cuda")))

    exams, small = [phantom.exam for phantom in phantoms], one_tile(phantoms[0], name)
    run(exams[0], "standard")
    preview, reference = run(exams[0], "preview"), run(exams[0], "reference")
    standard = [run(exam, "standard") for exam in exams]
    tile = run(small, "standard")
    print(f"GPU memory: {torch.cuda.max_memory_reserved() / 1e9:.1f} GB")
    for kinds, exam, (seconds, made) in zip(CASES, exams, standard, strict=False):
        whole = run(exam, "reference", f"{name}-narrow")[1].mask.array
        found = list(components(whole))
        lost = sum(not made.mask.array[region][part].any() for region, part in found)
        print(
            f"{'+'.join(kinds) or 'none'}: {made.provenance.passes} passes, {seconds:.2f} s, Dice "
            f"{dice(made.mask.array, whole):.4f}, {lost} of {len(found)} lesions lost, "
            f"agreement {made.provenance.agreement:.2f}"
        )
    stock = Stock(scratch / name, INPUTS[name], "cuda")
    stock.mask(small)
    seconds, mask = timed(partial(stock.mask, exams[0]))
    compare("Preview", preview[0], seconds)
    compare("Standard", np.mean([each for each, _ in standard]), seconds)
    compare(f"Reference (Dice {dice(reference[1].mask.array, mask):.4f})", reference[0], seconds)
    seconds = timed(partial(stock.mask, small))[0]
    compare(f"One tile ({tile[1].provenance.passes} passes)", tile[0], seconds)
    del stock
    torch.cuda.empty_cache()
    cold(name, small, scratch)


def cold(name, exam, scratch):
    """Both commands, from start to exit."""
    work = scratch / f"{name}-cold"
    write_phases(exam, work / "exam")
    (work / "input").mkdir()
    write_volume(work / "input/case_0000.nii.gz", model_input(exam, INPUTS[name], 1, {})[0])
    entry = "predict_entry_point_modelfolder"
    commands = (
        ["-m", "MamaMiaLib", "analyze", work / "exam", "-o", work / "ours", "--model", name],
        ["-c", f"from nnunetv2.inference.predict_from_raw_data import {entry}; {entry}()",
         "-i", work / "input", "-o", work / "stock", "-m", scratch / name],
    )  # fmt: skip
    start = partial(subprocess.run, check=True, capture_output=True)
    compare("Cold", *(timed(partial(start, [sys.executable, *words]))[0] for words in commands))


def on_cpu(name, phantoms, scratch):
    """Extrapolated: a sample of full-size passes on both sides, and the rest as it is."""
    exam, small, narrow = phantoms[0].exam, one_tile(phantoms[0], name), f"{name}-narrow"
    patch = torch.randn(1, 1, *segmenter_of(name).patch)
    model = ModelStore().get(name, "segmentation")
    stock = Stock(scratch / name, INPUTS[name], "cpu")

    def ours_once(fold):
        return with_members(model, CPU, Observer(), lambda folds: folds.run(fold, patch))

    ours_once(0)
    samples = [
        (timed(partial(ours_once, fold))[0], timed(lambda: stock.network(patch))[0])
        for fold in (1, 2, 3)
    ]
    ours, theirs = np.median(samples, axis=0)
    compare("One pass", ours, theirs)

    def run(exam, quality):
        """The narrow folds take the same passes, and their own time counts on top."""
        options = Options(model=narrow, quality=quality, device="cpu")
        seconds, made = timed(lambda: segment(exam, options))
        return seconds + made.provenance.passes * ours, made.provenance

    preview, made = run(exam, "preview")
    whole = stock.seconds_without_passes(exam) + made.passes_total * theirs
    compare("Preview", preview, whole)
    compare("Reference", preview + (made.passes_total - made.passes) * ours, whole)
    runs = [run(phantom.exam, "standard") for phantom in phantoms]
    passes = [made.passes for _, made in runs]
    compare(f"Standard ({passes} passes)", np.mean([seconds for seconds, _ in runs]), whole)
    seconds, made = run(small, "standard")
    whole = stock.seconds_without_passes(small) + made.passes_total * theirs
    compare(f"One tile ({made.passes} passes)", seconds, whole)


@torch.no_grad()
def main():
    """Run the parts that the command line names."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=[*INPUTS, "classifiers"])
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--cases", type=int, default=len(CASES))
    asked = parser.parse_args()
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        seeds = range(FIRST_SEED, FIRST_SEED + asked.cases)
        phantoms = list(pool.map(phantom_with, seeds, CASES))
    for name in asked.parts:
        print(f"== {name}, on {asked.device}")
        with tempfile.TemporaryDirectory() as folder:
            scratch = Path(folder)
            os.environ["MAMAMIA_HOME"] = str(scratch / "home")
            if name == "classifiers":
                classifiers.run(phantoms[0], scratch, asked.device)
                continue
            choices = ImportChoices(INPUTS[name])
            add_model(write_model(scratch / name, name), name, choices)
            add_model(write_model(scratch / "n", name, narrow=True), f"{name}-narrow", choices)
            (on_gpu if asked.device == "cuda" else on_cpu)(name, phantoms, scratch)


if __name__ == "__main__":
    main()
