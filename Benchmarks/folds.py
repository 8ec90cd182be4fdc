"""Five trained folds that really differ, small enough to run every pass on a CPU.

They are the demo's network, trained for longer and on bilateral phantoms with small and faint
lesions too. With a patch of the same size in millimetres, they lay the tiles of a published plan.

python Benchmarks/folds.py  # Trains them again.
"""

import copy
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import torch

from MamaMiaLib.importing.plans import segmenter_from_plans
from MamaMiaLib.networks.unet import build_unet
from MamaMiaLib.networks.weights import assign_weights, write_weights
from MamaMiaLib.phantom.body import Body
from MamaMiaLib.phantom.fields import centred_grid
from MamaMiaLib.phantom.generator import make_phantom
from MamaMiaLib.phantom.lesion import PhantomLesion
from MamaMiaLib.progress import UNOBSERVED
from MamaMiaLib.training.shipped import demo_segmenter
from MamaMiaLib.training.shipped.demo_plans import CONFIGURATION, DATASET, MIRROR_AXES, PLANS
from MamaMiaLib.training.shipped.demo_segmenter import FOLDS

FOLDER = Path(__file__).parent / "folds"
CASES, STEPS = 45, 2000
#: A 340 mm field of view, which takes 18 of FME's tiles and 50 of the baseline's.
BILATERAL = centred_grid((352, 352, 160), (0.9659, 0.9659, 1.2), np.array([0, 60, 0]))
PATCHES = {"fme": [64, 88, 88], "baseline": [56, 64, 64]}
#: Large, small and faint lesions: radii in millimetres, and the early rise of the signal.
_LESIONS = (((8, 17), (1, 2)), ((3, 5), (1, 2)), ((5, 10), (0.5, 0.8)))
_SEGMENTER = segmenter_from_plans(PLANS, DATASET, CONFIGURATION, MIRROR_AXES)


def phantom_with(seed, kinds):
    """A two-phase phantom with a lesion from each of these ranges of radius and uptake."""
    rng = np.random.default_rng(seed)
    body, lesions = Body.random(rng), []  # The seed's first draw, as in the generator.
    for radii, uptake in kinds:
        lesion = PhantomLesion.random(body, rng, radii)
        lesions.append(replace(lesion, tissue=replace(lesion.tissue, uptake=rng.uniform(*uptake))))
    return make_phantom(seed, lesions=lesions, grid=BILATERAL, times_s=(0, 120))


def in_parallel(work, *arguments):
    """`map`, over processes of one thread each."""
    context, one_thread = get_context("spawn"), partial(torch.set_num_threads, 1)
    with ProcessPoolExecutor(mp_context=context, initializer=one_thread) as pool:
        return list(pool.map(work, *arguments))


def write_trained(folder, name):
    """An nnU-Net results folder with the trained folds, tiled like the named plans."""
    plans = copy.deepcopy(PLANS)
    plans["configurations"][CONFIGURATION]["patch_size"] = PATCHES[name]
    demo_segmenter.start_folder(folder, plans, CASES)
    for fold in range(FOLDS):
        assign_weights(network := build_unet(_SEGMENTER), FOLDER / f"{fold}.safetensors")
        demo_segmenter.save_fold(network, folder, fold)
    return folder


def _case(index):
    kinds = np.random.default_rng(index).choice(3, 2 + index % 4)
    return demo_segmenter.case_of(
        phantom_with(20_000 + index, [_LESIONS[n] for n in kinds]), _SEGMENTER
    )


def _train(cases, fold):
    torch.manual_seed(fold)
    network = build_unet(_SEGMENTER).to(memory_format=torch.channels_last_3d)
    demo_segmenter.fit(network, cases, STEPS, fold, UNOBSERVED)
    write_weights(network, FOLDER / f"{fold}.safetensors")


if __name__ == "__main__":
    in_parallel(partial(_train, in_parallel(_case, range(CASES))), range(FOLDS))
