"""The brain demo's two models, trained on phantoms: one strips the skull, one finds metastases."""

from dataclasses import replace
from pathlib import Path

from MamaMiaLib.analysis.stripping import DEMO_MODEL, stripped
from MamaMiaLib.evaluation.detection import match_lesions
from MamaMiaLib.evaluation.overlap import dice
from MamaMiaLib.evaluation.statistics import mean_of, proportion
from MamaMiaLib.models.card import Card
from MamaMiaLib.models.model import Model
from MamaMiaLib.phantom.brain import HEAD_GRIDS, make_brain_phantom, without_skull
from MamaMiaLib.phantom.generator import Phantom
from MamaMiaLib.progress import UNOBSERVED, Observer
from MamaMiaLib.segmentation.engine import run_ensemble
from MamaMiaLib.tasks import BRAIN_METS
from MamaMiaLib.training.shipped.demo_plans import plans_with
from MamaMiaLib.training.shipped.demo_segmenter import Emphasis, train_folds
from MamaMiaLib.validation import Validation

NAMES = (DEMO_MODEL, BRAIN_METS.demo_models[0])
_FIRST_SEED, _FOLDS = 20_000, 3
_VESSELS = Emphasis(bright=2.8, overlap_axes=(1, 2, 3, 4))


def train_demo_brain(
    parent: Path, observer: Observer, cases: int = 24, steps: int = 700, unseen: int = 8
) -> None:
    """Train both models into folders of their names, and score them on unseen phantoms."""
    heads = []
    for index in range(cases + unseen):
        observer.progress("Making phantoms", index, cases + unseen)
        grid = HEAD_GRIDS["tiny" if index < cases and index % 8 == 7 else "small"]
        crowded = {"lesions": 12, "vessels": 12} if index < cases else {}
        heads.append(make_brain_phantom(_FIRST_SEED + index, grid=grid, **crowded))
    cohort = f"{unseen} unseen phantoms, not patients"

    outlined = [replace(head, truth=head.organ or head.truth) for head in heads]
    plans = plans_with(spacing=[3.0, 3.0, 3.0], patch_size=[48, 64, 64])
    model = train_folds(parent / NAMES[0], plans, outlined[:cases], 1, steps // 2, observer)
    scores = [dice(run_ensemble(h.exam, model).mask.array, h.truth.array) for h in outlined[cases:]]
    card = replace(model.card, finds="brain", source="A small nnU-Net that strips phantoms' skulls")
    _write(card, model, Validation(cohort, (mean_of("Dice", scores),)))

    brains = list(map(_as_the_model_sees_it, heads))
    plans = plans_with(spacing=[1.5, 1.0, 1.0], patch_size=[48, 80, 80])
    fine = [brain for brain in brains[:cases] if brain.exam.grid.matches(HEAD_GRIDS["small"])]
    model = train_folds(parent / NAMES[1], plans, fine, _FOLDS, 2 * steps, observer, _VESSELS)
    matches = [
        match_lesions(b.truth.array != 0, run_ensemble(b.exam, model).mask.array != 0, b.truth.grid)
        for b in brains[cases:]
    ]
    found = [lesion.detected for match in matches for lesion in match.lesions]
    figures = (
        proportion("lesion sensitivity", sum(found), len(found)),
        mean_of("false positives per case", [match.false_positives for match in matches]),
        mean_of("Dice", [match.dice for match in matches]),
    )
    source = "A small three-fold nnU-Net for the brain demo, trained on phantoms"
    _write(replace(model.card, source=source), model, Validation(cohort, figures))


def _as_the_model_sees_it(head: Phantom) -> Phantom:
    return replace(head, exam=stripped(without_skull(head).exam, None, "cpu", UNOBSERVED).exam)


def _write(card: Card, model: Model, validation: Validation) -> None:
    Model(replace(card, validation=validation), model.folder).write_card()
