import json
import shutil
from dataclasses import replace

import pytest
import torch

from MamaMiaLib import MamaMiaError, Options, analyze, make_phantom
from MamaMiaLib.atomic import sole_use
from MamaMiaLib.models.store import ModelStore
from MamaMiaLib.networks.members import load_member
from MamaMiaLib.phantom.generator import GRIDS
from MamaMiaLib.training.segmentation.pipeline import train_segmentation
from MamaMiaLib.training.segmentation.processes import lanes_for
from MamaMiaLib.training.segmentation.settings import Places, SegmentationSettings

from support.command import killed, mamamia

QUICK = ("--epochs", 3, "--steps", 4, "--batch-size", 2, "--width", 4, "--folds", 2)


def test_a_killed_training_goes_on_and_ends_in_the_store(few, tmp_path):
    shutil.copytree(few / "images/PHANTOM_000", few / "images/copy")
    masks = few / "segmentations/expert"
    shutil.copy(masks / "PHANTOM_000.nii.gz", masks / "copy.nii.gz")
    (few / "train_test_splits.csv").write_text("train_split,test_split\n,PHANTOM_005\n")
    places = Places(tmp_path / "rün")
    command = ("train", "segmentation", few, "-o", places.root, "--name", "mine", *QUICK)
    killed(*command, when=places.checkpoint("0", "latest").exists)
    assert "mine" not in ModelStore().folders()
    assert "5 phantoms, not patients, in 2-fold cross-validation" in mamamia(*command)

    assert (places.root / "device_0.log").read_text("utf-8").count(": Epoch 0\n") == 2
    assert (
        json.loads(places.plans.read_bytes())["experiment_planner_used"] == "nnUNetPlannerResEncL"
    )
    for split in json.loads((places.preprocessed / "splits_final.json").read_bytes()):
        assert ("copy" in split["val"]) == ("PHANTOM_000" in split["val"])
        assert len({*split["train"], *split["val"]} - {"PHANTOM_005"}) == 6
    card = ModelStore().get("mine", "segmentation").card
    assert (card.input, len(card.weights), card.phantoms_only) == ("subtraction", 2, True)
    exam = make_phantom(99, grid=GRIDS["tiny"]).exam
    made = analyze(exam, Options(model="mine", quality="preview")).provenance
    assert made.model_validation == str(card.validation)

    other = SegmentationSettings(few, "other", places.root, folds=2, epochs=4, steps=4, width=4)
    with pytest.raises(MamaMiaError, match="differs in: epochs, batch_size"):
        train_segmentation(other)
    with sole_use(places.root), pytest.raises(MamaMiaError, match="Another run is working"):
        train_segmentation(other)


def test_training_starts_from_a_models_weights_and_plans(few, tmp_path):
    settings = SegmentationSettings(few, "further", tmp_path / "run", start_from="demo")
    further = train_segmentation(replace(settings, folds=1, epochs=1, steps=2))
    demo = ModelStore().get("demo", "segmentation")
    assert further.card.method == demo.card.method
    assert further.card.validation is None
    before, after = (
        torch.nn.utils.parameters_to_vector(
            load_member(m.card.method, 0, m.checked_weights()[0]).parameters()
        )
        for m in (demo, further)
    )
    assert 0 < (after - before).norm() < 0.01 * before.norm()


def test_unusable_cases_are_all_named_before_any_training(few, tmp_path, listener):
    (few / "images/PHANTOM_001/PHANTOM_001_0001.nii.gz").write_bytes(b"cut")
    (few / "segmentations/expert/PHANTOM_002.nii.gz").write_bytes(b"cut")
    (few / "segmentations/expert/PHANTOM_003.nii.gz").unlink()
    settings = SegmentationSettings(few, "mine", tmp_path / "run")
    with pytest.raises(MamaMiaError, match=r"(?s)--skip-unusable.*PHANTOM_001:.*PHANTOM_002:"):
        train_segmentation(settings, listener)
    assert "PHANTOM_003" in listener.notes
    with pytest.raises(MamaMiaError, match="5 folds need as many patients, and there are 3"):
        train_segmentation(replace(settings, skip_unusable=True), listener)
    assert "PHANTOM_002" in listener.notes


def test_folds_are_spread_over_the_visible_gpus(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3,5")

    def spread(folds, device):
        lanes = lanes_for(list(folds), torch.device(device), 2)
        return {lane.environment["CUDA_VISIBLE_DEVICES"]: "".join(lane.folds) for lane in lanes}

    assert spread("01234", "cuda") == {"3": "024", "5": "13"}
    assert spread("4", "cuda") == {"3": "4"}
    assert spread("01", "cuda:1") == {"5": "01"}
    assert spread("", "cuda") == {}
