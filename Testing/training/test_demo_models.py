import numpy as np
import pytest

from MamaMiaLib.models.model import Model
from MamaMiaLib.progress import UNOBSERVED
from MamaMiaLib.resources import BUNDLED_MODELS
from MamaMiaLib.segmentation.engine import run_ensemble
from MamaMiaLib.training.shipped import demo_brain
from MamaMiaLib.training.shipped.demo_classifier import train_demo_classifier
from MamaMiaLib.training.shipped.demo_segmenter import train_demo_segmenter

from support.exams import dice, exam_of
from support.models import stock_labels


def test_the_demo_models_are_small():
    assert sum(path.stat().st_size for path in BUNDLED_MODELS.rglob("*")) < 10**7


def test_nnunet_itself_opens_the_demo_model_and_agrees(phantom):
    region = np.s_[16:56, 10:110, 30:130]  # The right breast: one tile.
    parts = [p.volume[region] for p in phantom.exam.phases]
    exam = exam_of([part.array for part in parts], parts[0].grid)
    folder = BUNDLED_MODELS / "demo"
    ours = run_ensemble(exam, Model.open(folder), "reference", device_name="cpu")
    assert dice(ours.mask.array, stock_labels(folder, [exam.subtraction])) >= 0.999


@pytest.mark.parametrize(
    ("train", "name", "sizes"),
    [
        (train_demo_segmenter, "demo", (2, 12, 2, "preview")),
        (train_demo_classifier, "demo-pcr", (120, 12)),
    ],
)
def test_the_recipes_make_models_like_those_that_ship(tmp_path, train, name, sizes):
    train(tmp_path / name, UNOBSERVED, *sizes)
    made, shipped = (Model.open(root / name) for root in (tmp_path, BUNDLED_MODELS))
    assert len(made.checked_weights()) == len(shipped.checked_weights()) == 5
    assert made.card.phantoms_only
    figures = [[figure.name for figure in m.card.validation.figures] for m in (made, shipped)]
    assert figures[0] == figures[1]


def test_the_brain_recipe_makes_models_like_those_that_ship(tmp_path):
    demo_brain.train_demo_brain(tmp_path, UNOBSERVED, cases=3, steps=2, unseen=1)
    for name in demo_brain.NAMES:
        made, shipped = (Model.open(root / name).card for root in (tmp_path, BUNDLED_MODELS))
        assert (made.kind, made.task, made.method) == (shipped.kind, shipped.task, shipped.method)
        assert (len(made.weights), made.phantoms_only) == (len(shipped.weights), True)
