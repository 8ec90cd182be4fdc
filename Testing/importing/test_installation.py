import json
import os
import shutil
from dataclasses import replace

import pytest
import torch

from MamaMiaLib import ImportChoices, MamaMiaError, add_model
from MamaMiaLib.models.listing import list_all
from MamaMiaLib.models.store import ModelStore
from MamaMiaLib.networks.members import load_member
from MamaMiaLib.resources import BUNDLED_MODELS

from support.models import tiny_plans, write_classifier, write_nnunet

SUBTRACTION = ImportChoices(input="subtraction")


def refused(path, home, message, choices=SUBTRACTION):
    with pytest.raises(MamaMiaError, match=message):
        add_model(path, "m", choices)
    assert not list(home.glob("models/*"))


def test_a_zip_with_an_unknown_trainer_and_odd_folds_becomes_safetensors(tmp_path):
    results = tmp_path / "in/Dataset1/Theirs__plans__3d_fullres"
    write_nnunet(results, tiny_plans(residual=True), (1, 3), "best", trainer_name="Theirs")
    write_nnunet(tmp_path / "in/Dataset1/Theirs__plans__2d")
    archive = shutil.make_archive(tmp_path / "model", "zip", tmp_path / "in")
    model = add_model(archive, "mine", replace(SUBTRACTION, orientation=("lai", "PSL")))
    assert {path.suffix for path in model.folder.iterdir()} == {".json", ".safetensors"}
    assert model.card.orientation == {"axial": "LAI", "sagittal": "PSL"}
    assert ModelStore().default("segmentation") == model
    theirs = torch.load(results / "fold_3/checkpoint_best.pth", weights_only=False)
    ours = load_member(model.card.method, 1, model.checked_weights()[1]).state_dict()
    torch.testing.assert_close(ours, theirs["network_weights"], rtol=0, atol=0)


def test_the_final_checkpoint_is_the_default(tmp_path):
    write_nnunet(write_nnunet(tmp_path), kind="best")
    final = add_model(tmp_path, "a", SUBTRACTION).card
    best = add_model(tmp_path, "b", replace(SUBTRACTION, checkpoint="best")).card
    assert "checkpoint_final" in final.source
    assert final.checksum != best.checksum
    with pytest.raises(MamaMiaError, match="several segmentation models: a, b"):
        ModelStore().default("segmentation")


def test_a_checkpoint_from_numpy_1_opens(tmp_path):
    path = write_nnunet(tmp_path, folds=["all"]) / "fold_all/checkpoint_final.pth"
    torch.save(torch.load(path, weights_only=False), path, _use_new_zipfile_serialization=False)
    assert b"numpy._core" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"numpy._core", b"numpy.core"))
    assert len(add_model(tmp_path, "old", SUBTRACTION).card.weights) == 1


def test_the_input_is_never_guessed(tmp_path, home):
    refused(write_nnunet(tmp_path), home, "--input", ImportChoices())
    refused(tmp_path, home, "1 input channel", ImportChoices(input="phases"))


def test_the_tumours_label_is_never_guessed(tmp_path, home):
    write_nnunet(tmp_path, dataset={"labels": {"background": 0, "gland": 1, "tumor": 2}})
    refused(tmp_path, home, "gland, tumor.*--label")


def test_a_checkpoint_that_would_run_code_is_refused(tmp_path, home):
    class MakesFolder:
        def __reduce__(self):
            return os.makedirs, (str(tmp_path / "ran"),)

    refused(write_nnunet(tmp_path, extra=MakesFolder()), home, "would run code")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("torch.nn.LeakyReLU", "builtins.print", "runs no code"),
        ("unet.PlainConvUNet", "theirs.Network", "runs no code"),
        ("ZScoreNormalization", "Theirs", "normalisation 'Theirs'"),
        ("[4, 8]", "[4, 16]", "do not fit"),
        ("[16, 16, 16]", "[16, 16]", "2-D model"),
        ('"3d_fullres"', '"other"', "do not form an nnU-Net"),
        ('"spacing"', '"previous_stage": "3d_lowres", "spacing"', "cascade"),
        ("{", "", "not valid JSON"),
    ],
)
def test_unusable_plans_are_refused(tmp_path, home, old, new, message):
    plans = write_nnunet(tmp_path) / "plans.json"
    plans.write_text(plans.read_text().replace(old, new))
    refused(tmp_path, home, message)


def test_a_broken_folder_is_refused_whole(tmp_path, home):
    refused(tmp_path, home, "No model was found")
    checkpoint = write_nnunet(tmp_path) / "fold_1/checkpoint_final.pth"
    checkpoint.write_bytes(checkpoint.read_bytes()[:3000])
    refused(tmp_path, home, "fold_1/checkpoint_final.pth is truncated")
    checkpoint.unlink()
    refused(tmp_path, home, "fold_1 has no checkpoint")
    (tmp_path / "plans.json").unlink()
    refused(tmp_path, home, "plans.json is missing")


def test_a_classifier_without_weights_is_not_skipped(tmp_path, home):
    write_classifier(tmp_path / "trial_1_fold_1")
    (tmp_path / "trial_1_fold_1/best_model.pth").rename(tmp_path / "trial_1_fold_1/model.onnx")
    refused(tmp_path, home, "not ONNX", ImportChoices())


@pytest.mark.parametrize("name", ["../up", "demo", "none", ".hidden", ""])
def test_a_name_must_be_new_and_plain(tmp_path, name):
    with pytest.raises(MamaMiaError, match=r"cannot be called|already"):
        add_model(write_nnunet(tmp_path), name, SUBTRACTION)


def test_a_damaged_model_is_noticed_and_can_be_removed(tmp_path):
    model = add_model(write_nnunet(tmp_path), "m", SUBTRACTION)
    (model.folder / "member_1.safetensors").write_bytes(b"")
    with pytest.raises(MamaMiaError, match="damaged"):
        model.checked_weights()
    (model.folder / "model.json").write_text(json.dumps({"format_version": 2}))
    assert "Update MamaMia" in list_all()["damaged"][0]["reason"]
    ModelStore().remove("m")
    assert list(ModelStore().folders()) == ["demo", "demo-brain", "demo-pcr", "demo-strip"]


@pytest.mark.parametrize("name", ["demo", "demo-pcr"])
@pytest.mark.parametrize("ignored", ["model.json", "nothing"])
def test_a_copy_of_a_demo_model_stays_for_phantoms_only(tmp_path, name, ignored):
    shutil.copytree(BUNDLED_MODELS / name, tmp_path / "m", ignore=shutil.ignore_patterns(ignored))
    choices = SUBTRACTION if name == "demo" else ImportChoices()
    assert add_model(tmp_path / "m", "copy", choices).card.phantoms_only


def test_the_unpacked_baseline_is_known_by_its_plans(tmp_path, public_data):
    plans = json.loads((public_data / "baseline-plans/plans.json").read_text())
    write_nnunet(tmp_path, plans, folds=[0], trainer_name="nnUNetTrainer_4000epochs")
    for name in ("plans.json", "dataset.json"):
        shutil.copyfile(public_data / "baseline-plans" / name, tmp_path / name)
    card = add_model(tmp_path).card
    assert (card.name, card.input) == ("mama-mia-baseline", "first-post")
    assert card.orientation == {"axial": "LAI", "sagittal": "PSL"}
    assert card.validation is None  # These are not the published weights.
