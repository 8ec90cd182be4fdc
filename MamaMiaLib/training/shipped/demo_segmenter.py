"""The demo's five-fold nnU-Net, trained on phantoms.

The folder is one that nnU-Net's own predictor opens. The loop is not nnU-Net's: Adam and plain
mirroring reach in minutes on a CPU what its schedule and augmentation need a GPU for.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import nn

from MamaMiaLib.evaluation.overlap import dice
from MamaMiaLib.evaluation.statistics import mean_of
from MamaMiaLib.files import sha256, write_json
from MamaMiaLib.imaging.grid import region_between
from MamaMiaLib.imaging.orientation import on_grid
from MamaMiaLib.imaging.volume import Volume
from MamaMiaLib.importing.plans import segmenter_from_plans
from MamaMiaLib.models.card import Card, Segmenter, Weights
from MamaMiaLib.models.inputs import model_input
from MamaMiaLib.models.model import Model
from MamaMiaLib.networks.mirrors import mirrors
from MamaMiaLib.networks.unet import build_unet
from MamaMiaLib.phantom.generator import GRIDS, TIMES_S, Phantom, make_phantom
from MamaMiaLib.progress import Observer
from MamaMiaLib.provenance import Quality
from MamaMiaLib.segmentation.engine import run_ensemble
from MamaMiaLib.segmentation.preprocessing import NetworkSpace
from MamaMiaLib.training.shipped.demo_plans import CONFIGURATION, DATASET, MIRROR_AXES, PLANS
from MamaMiaLib.validation import Validation

FOLDS = 5
_FIRST_SEED = 10_000
_CROP = np.array([24, 40, 40])
#: What the crops of one batch lie around.
_BATCH = ("lesion", "lesion", "lesion", "enhancement", "enhancement", "anything")


@dataclass(frozen=True, eq=False)
class Case:
    """A phantom at the network's spacing, and the voxels around which to crop it."""

    #: The network's input, and the share of each voxel that is tumour.
    pair: torch.Tensor
    centres: dict[str, np.ndarray]


class Emphasis(NamedTuple):
    """What a training attends to."""

    #: The z-score above which healthy tissue is easily taken for a lesion.
    bright: float = 1
    #: The axes over which overlap is summed. Without the batch's, a small lesion counts as much.
    overlap_axes: tuple[int, ...] = (0, 1, 2, 3, 4)


_PLAIN = Emphasis()


def train_demo_segmenter(
    folder: Path,
    observer: Observer,
    cases: int = 60,
    steps: int = 700,
    unseen: int = 20,
    quality: Quality = "standard",
) -> None:
    """Train five folds, then score the ensemble on unseen phantoms."""
    grids = (GRIDS["clinical" if index % 8 == 7 else "small"] for index in range(cases))

    def phantoms() -> Iterator[Phantom]:
        for index, grid in enumerate(grids):
            observer.progress("Making phantoms", index, cases)
            yield make_phantom(_FIRST_SEED + index, lesions=3, grid=grid, times_s=TIMES_S[:2])

    model = train_folds(folder, PLANS, phantoms(), FOLDS, steps, observer)
    validation = _validate(model, range(cases, cases + unseen), quality, observer)
    source = "A small five-fold nnU-Net for the demo, trained on phantoms"
    Model(replace(model.card, source=source, validation=validation), folder).write_card()


def train_folds(
    folder: Path,
    plans: dict[str, Any],
    phantoms: Iterable[Phantom],
    folds: int,
    steps: int,
    observer: Observer,
    emphasis: Emphasis = _PLAIN,
) -> Model:
    """Train folds on some phantoms' true masks. The card is not written yet."""
    segmenter, training = segmenter_from_plans(plans, DATASET, CONFIGURATION, MIRROR_AXES), []
    for phantom in phantoms:
        training.append(case_of(phantom, segmenter, emphasis))
    task, weights = phantom.exam.does, []
    start_folder(folder, plans, len(training), task.inputs[0])
    for fold in range(folds):
        torch.manual_seed(fold)
        fit(network := build_unet(segmenter), training, steps, fold, observer, emphasis)
        weights.append(save_fold(network, folder, fold))
    card = Card(folder.name, task.inputs[0], segmenter, tuple(weights), task=task.name)
    return Model(replace(card, licence="Apache-2.0", phantoms_only=True), folder)


def case_of(phantom: Phantom, segmenter: Segmenter, emphasis: Emphasis = _PLAIN) -> Case:
    """A phantom, ready to train on."""
    space = NetworkSpace(model_input(phantom.exam, phantom.exam.does.inputs[0], 1, {}), segmenter)
    truth = Volume(phantom.truth.array.astype(np.float32), phantom.truth.grid)
    pair = np.concatenate([space.image().numpy(), on_grid(truth, space.grid).array[None]])
    centres = {
        "lesion": space.grid.indices([lesion.centre for lesion in phantom.lesions]),
        "enhancement": np.argwhere(pair[0] > emphasis.bright),
    }
    return Case(torch.from_numpy(pair), centres)


def _crop(case: Case, around: str, rng: np.random.Generator) -> torch.Tensor:
    shape = np.array(case.pair.shape[1:])
    centre = rng.uniform(0, shape) if around == "anything" else rng.choice(case.centres[around])
    corner = centre - rng.uniform(0.15, 0.85, 3) * _CROP
    start = np.clip(corner, 0, shape - _CROP).astype(int)
    flips = mirrors(MIRROR_AXES)
    return case.pair[:, *region_between(start, start + _CROP)].flip(flips[rng.integers(len(flips))])


def fit(
    network: nn.Module,
    cohort: list[Case],
    steps: int,
    fold: int,
    observer: Observer,
    emphasis: Emphasis = _PLAIN,
) -> None:
    """Train one fold, on all cases but every fifth."""
    cases = [case for index, case in enumerate(cohort) if index % FOLDS != fold]
    rng = np.random.default_rng(fold)
    for name, bias in network.named_parameters():
        if "seg_layers" in name and name.endswith("bias"):
            bias.data = torch.tensor([2.0, -2.0])  # Tumour is rare; start from there.
    network.to(memory_format=torch.channels_last_3d)
    optimiser = torch.optim.AdamW(network.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 1e-2, steps, pct_start=0.1)
    for step in range(steps):
        observer.progress(f"Training fold {fold}", step, steps)
        patches = [_crop(cases[rng.integers(len(cases))], around, rng) for around in _BATCH]
        images, truth = torch.stack(patches).split(1, dim=1)
        margin = network(images.contiguous(memory_format=torch.channels_last_3d)).diff(dim=1)
        tumour = margin.sigmoid()
        shared = (tumour * truth).sum(emphasis.overlap_axes)
        sizes = (tumour.square() + truth.square()).sum(emphasis.overlap_axes)
        overlap = ((2 * shared + 1) / (sizes + 1)).mean()
        optimiser.zero_grad()
        (5 * nn.functional.binary_cross_entropy_with_logits(margin, truth) - overlap).backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1)
        optimiser.step()
        schedule.step()


def start_folder(
    folder: Path, plans: dict[str, Any], cases: int, channel: str = "subtraction"
) -> None:
    """Make an nnU-Net results folder that has no folds yet."""
    folder.mkdir(parents=True)
    write_json(folder / "plans.json", plans)
    write_json(
        folder / "dataset.json", DATASET | {"channel_names": {"0": channel}, "numTraining": cases}
    )


def save_fold(network: nn.Module, folder: Path, fold: int) -> Weights:
    """Add a fold to a results folder."""
    file = f"fold_{fold}/checkpoint_final.pth"
    (folder / file).parent.mkdir()
    checkpoint = {
        "network_weights": network.state_dict(),
        "trainer_name": "nnUNetTrainer",  # The class through which nnU-Net builds this network.
        "init_args": {"configuration": CONFIGURATION, "fold": fold},
        "inference_allowed_mirroring_axes": MIRROR_AXES,
    }
    torch.save(checkpoint, folder / file)
    return Weights(file, sha256(folder / file))


def _validate(model: Model, indices: range, quality: Quality, observer: Observer) -> Validation:
    scores = []
    for done, index in enumerate(indices):
        observer.progress("Scoring unseen phantoms", done, len(indices))
        phantom = make_phantom(_FIRST_SEED + index, times_s=TIMES_S[:2])
        found, truth = run_ensemble(phantom.exam, model, quality).mask.array, phantom.truth.array
        scores.append(dice(found, truth))
    figure = mean_of("Dice", scores)
    return Validation(f"{len(scores)} unseen phantoms, not patients", (figure,))
