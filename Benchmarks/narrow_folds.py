"""Trained folds at full size, without a full-size training.

Five narrow networks per configuration are trained on phantoms, and kept in `folds/`. Each becomes
the first channels of a full-size network whose other channels are random and do not reach the
output. So the folds find lesions and really differ, and a pass costs what the published one does.

python Benchmarks/narrow_folds.py  # Trains them again; it needs a CUDA GPU.
"""

import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import torch
from plans import BILATERAL, INPUTS, plans_of, segmenter_of
from torch import nn

from MamaMiaLib.imaging.grid import region_between
from MamaMiaLib.imaging.orientation import on_grid
from MamaMiaLib.imaging.volume import Volume
from MamaMiaLib.models.inputs import model_input
from MamaMiaLib.networks.mirrors import mirrors
from MamaMiaLib.networks.unet import build_unet
from MamaMiaLib.networks.weights import assign_weights, write_weights
from MamaMiaLib.phantom.body import Body
from MamaMiaLib.phantom.generator import make_phantom
from MamaMiaLib.phantom.lesion import PhantomLesion
from MamaMiaLib.segmentation.preprocessing import NetworkSpace
from MamaMiaLib.training.demo_segmenter import FOLDS, fit, save_fold, start_folder

FOLDER = Path(__file__).parent / "folds"
CASES, STEPS = 45, 1200
#: Radii in millimetres, and the early rise of the signal.
LESIONS = {"large": ((8, 17), (1, 2)), "small": ((3, 5), (1, 2)), "faint": ((5, 10), (0.5, 0.8))}


def phantom_with(seed, kinds, grid=BILATERAL):
    """A two-phase phantom with a lesion of each of these kinds."""
    rng = np.random.default_rng(seed)
    body, lesions = Body.random(rng), []  # The seed's first draw, as in the generator.
    for radii, uptake in map(LESIONS.get, kinds):
        lesion = PhantomLesion.random(body, rng, radii)
        lesions.append(replace(lesion, tissue=replace(lesion.tissue, uptake=rng.uniform(*uptake))))
    return make_phantom(seed, lesions=lesions, grid=grid, times_s=(0, 120))


def write_model(folder, name, *, narrow=False):
    """An nnU-Net results folder with the trained folds, at full size or as they are."""
    start_folder(folder, plans_of(name, narrow=narrow), CASES)
    for fold in range(FOLDS):
        network = build_unet(segmenter_of(name, narrow=True))
        assign_weights(network, FOLDER / f"{name}_{fold}.safetensors")
        network.float()
        save_fold(network if narrow else embedded(network, segmenter_of(name)), folder, fold)
    return folder


@torch.no_grad()
def embedded(narrow, segmenter):
    """A full-size network that computes what a narrow one does."""
    wide = build_unet(segmenter)
    for (name, small), large in zip(narrow.named_modules(), wide.modules(), strict=True):
        for key, value in small.named_parameters(recurse=False):
            target = getattr(large, key)
            if value.ndim == 1:
                target[: len(value)] = value
                continue
            if isinstance(small, nn.ConvTranspose3d):
                target, value = target.transpose(0, 1), value.transpose(0, 1)
            # A decoder stage starts from two halves: the upsampled features, and the skipped ones.
            halves = 2 if name.startswith("decoder.stages") and "convs.0." in name else 1
            target[: len(value)] = 0
            for into, half in zip(target.chunk(halves, 1), value.chunk(halves, 1), strict=True):
                into[: len(value), : half.shape[1]] = half
    return wide


def _prepare(scratch, index):
    kinds = np.random.default_rng(index).choice(list(LESIONS), 1 + index % 5)
    phantom = phantom_with(20_000 + index, kinds)
    truth = Volume(phantom.truth.array.astype(np.float32), BILATERAL)
    for name, kind in INPUTS.items():
        space = NetworkSpace(model_input(phantom.exam, kind, 1, {}), segmenter_of(name))
        pair = np.concatenate([space.image().numpy(), on_grid(truth, space.grid).array[None]])
        centres = space.grid.indices([lesion.centre for lesion in phantom.lesions])
        np.savez(scratch / f"{name}_{index}.npz", pair=pair.astype(np.float16), centres=centres)


def _train(scratch, steps, device, name, fold):
    rng, segmenter = np.random.default_rng(fold), segmenter_of(name, narrow=True)
    files = [np.load(scratch / f"{name}_{n}.npz") for n in range(CASES) if n % FOLDS != fold]
    cases = [(torch.from_numpy(file["pair"]).to(device), file["centres"]) for file in files]
    patch, flips = np.array(segmenter.patch), mirrors(segmenter.mirror_axes)

    def batch():
        pair, centres = cases[rng.integers(len(cases))]
        shape = np.array(pair.shape[1:])
        centre = rng.choice(centres) if rng.random() < 0.7 else rng.uniform(0, shape)
        start = np.clip(centre - rng.uniform(0.05, 0.95, 3) * patch, 0, shape - patch).astype(int)
        crop = pair[None, :, *region_between(start, start + patch)]
        return crop.flip(flips[rng.integers(len(flips))]).float()

    torch.manual_seed(fold)
    network = build_unet(segmenter).to(device, memory_format=torch.channels_last_3d)
    for norm in network.modules():
        if isinstance(norm, nn.InstanceNorm3d):  # The same for a batch of one, and much faster.
            norm.forward = partial(
                nn.functional.batch_norm, running_mean=None, running_var=None,
                weight=norm.weight, bias=norm.bias, training=True,
            )  # fmt: skip
    fit(network, (batch() for _ in range(steps)), steps, voxel_weight=100)
    write_weights(network.half().cpu(), FOLDER / f"{name}_{fold}.safetensors")


def train(steps=STEPS, device="cuda"):
    """Train all folds, side by side."""
    FOLDER.mkdir(exist_ok=True)
    jobs = [(name, fold) for name in INPUTS for fold in range(FOLDS)]
    pool = ProcessPoolExecutor(mp_context=get_context("spawn"))
    with tempfile.TemporaryDirectory() as scratch, pool:
        list(pool.map(partial(_prepare, Path(scratch)), range(CASES)))
        list(pool.map(partial(_train, Path(scratch), steps, device), *zip(*jobs, strict=True)))


if __name__ == "__main__":
    train()
