"""The demo's pCR ensemble, in FME's folder layout, trained and calibrated on phantoms.

A phantom's outcome is drawn at random, with pCR the likelier the faster its lesion washes out.
That link is invented: it gives the networks something to learn.
"""

from pathlib import Path

import numpy as np
import torch
from scipy import special
from torch import nn

from MamaMiaLib.evaluation.statistics import classification_figures
from MamaMiaLib.files import sha256, write_json
from MamaMiaLib.models.card import CLASSIFIER_PHASES, Card, Classifier, VideoNetwork, Weights
from MamaMiaLib.models.model import Model
from MamaMiaLib.networks.mirrors import mirrors
from MamaMiaLib.networks.video import build_video_network
from MamaMiaLib.pcr.crop import lesion_crop, resized
from MamaMiaLib.pcr.ensemble import member_score
from MamaMiaLib.phantom.body import Body
from MamaMiaLib.phantom.fields import centred_grid
from MamaMiaLib.phantom.generator import GRIDS, TIMES_S, make_phantom
from MamaMiaLib.phantom.lesion import PhantomLesion
from MamaMiaLib.phantom.marker import PHANTOM_KEY
from MamaMiaLib.progress import Observer
from MamaMiaLib.training.pcr.calibration import fit_calibration
from MamaMiaLib.validation import Validation

MEMBER = VideoNetwork("swin3d_demo", (8, 16, 16))
FOLDS = 5
_FIRST_SEED = 100_000


def train_demo_classifier(
    folder: Path, observer: Observer, cases: int = 2400, steps: int = 600
) -> None:
    """Train on half of the cases, calibrate on a quarter and validate on the rest."""
    made = []
    for index in range(cases):
        observer.progress("Making lesions", index, cases)
        made.append(_case(_FIRST_SEED + index))
    clips, outcomes = torch.stack([clip for clip, _ in made]), np.array([pcr for _, pcr in made])
    training, calibration, validation = np.split(np.arange(cases), [cases // 2, cases * 3 // 4])

    networks, weights = [], []
    for fold in range(1, FOLDS + 1):
        observer.progress("Training the classifiers", fold - 1, FOLDS)
        seen = training[training % FOLDS != fold - 1]
        networks.append(_fit(clips[seen], torch.from_numpy(outcomes[seen]), steps, seed=fold))
        weights.append(_save(networks[-1], folder, f"trial_demo_fold_{fold}"))

    def scores(indices: np.ndarray) -> np.ndarray:
        return np.array([[member_score(n, clips[i]) for n in networks] for i in indices]).mean(1)

    observer.progress("Calibrating")
    scaling = fit_calibration(outcomes[calibration], scores(calibration))
    probabilities = scaling.probability(scores(validation))
    figures = classification_figures(
        outcomes[validation], probabilities, probabilities > scaling.threshold
    )
    card = Card(
        name=folder.name,
        input="phases",
        method=Classifier((MEMBER,) * FOLDS, scaling),
        weights=tuple(weights),
        licence="Apache-2.0",
        source="Five small video transformers for the demo, trained on phantoms",
        validation=Validation(f"{len(validation)} unseen phantoms, not patients", figures),
        phantoms_only=True,
    )
    Model(card, folder).write_card()


def _case(seed: int) -> tuple[torch.Tensor, int]:
    """A lesion's clip and outcome. Only the lesion's surroundings are painted."""
    rng = np.random.default_rng(seed)
    lesion = PhantomLesion.random(Body.random(rng), rng)
    grid = centred_grid((44, 44, 28), tuple(GRIDS["small"].spacing[::-1]), lesion.centre)
    phantom = make_phantom(seed, lesions=[lesion], grid=grid, times_s=TIMES_S[:CLASSIFIER_PHASES])
    clip = resized(lesion_crop(phantom.exam, phantom.truth, {}), MEMBER.size)
    return clip, int(rng.random() < special.expit(-0.8 - 25 * lesion.tissue.drift))


def _fit(clips: torch.Tensor, outcomes: torch.Tensor, steps: int, seed: int) -> nn.Module:
    torch.manual_seed(seed)
    network, flips = build_video_network(MEMBER.architecture), mirrors((0, 1, 2))
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 1e-3, total_steps=steps)
    for step in range(steps):
        batch = torch.randint(len(clips), (32,))
        logits = network(clips[batch].flip(flips[step % len(flips)]))
        optimiser.zero_grad()
        nn.functional.cross_entropy(logits, outcomes[batch], label_smoothing=0.02).backward()
        optimiser.step()
        schedule.step()
    return network.eval()


def _save(network: nn.Module, folder: Path, member: str) -> Weights:
    (folder / member).mkdir(parents=True)
    config = {"model_key": MEMBER.architecture, "target_size": MEMBER.size, PHANTOM_KEY: True}
    write_json(folder / member / "config.json", config)
    file = f"{member}/best_model.pth"
    torch.save(network.state_dict(), folder / file)
    return Weights(file, sha256(folder / file))
