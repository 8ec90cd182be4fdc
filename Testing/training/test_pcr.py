import csv
import json
from dataclasses import astuple, replace

import numpy as np
import pytest
import torch
from scipy import special
from torchvision.models import video

from MamaMiaLib import MamaMiaError, Options, add_model, analyze
from MamaMiaLib.cohort.finding import find_cohort
from MamaMiaLib.errors import CancelledError
from MamaMiaLib.evaluation.pcr import evaluate_pcr
from MamaMiaLib.export.report import report_html
from MamaMiaLib.files import sha256
from MamaMiaLib.importing.installation import install
from MamaMiaLib.models.model import Model
from MamaMiaLib.models.store import ModelStore
from MamaMiaLib.networks.video import build_video_network
from MamaMiaLib.progress import UNOBSERVED, Observer
from MamaMiaLib.resources import BUNDLED_MODELS
from MamaMiaLib.training.pcr import member, pretrained
from MamaMiaLib.training.pcr.calibration import Scored, fit_calibration
from MamaMiaLib.training.pcr.judging import calibrate_pcr, calibrated
from MamaMiaLib.training.pcr.study import PcrSettings, train_pcr
from MamaMiaLib.training.pcr.trials import FME_TRIALS, Trial

from support.command import mamamia
from support.vectors import VECTORS, vector

SMALL = Trial("swin3d_demo", (8, 16, 16), batch_size=4, learning_rate=1e-3)
QUICK = ("--pretrained", "none", "--epochs", 2, "--folds", 2)


def test_one_command_ends_with_a_calibrated_model_judged_on_other_patients(cohort, tmp_path):
    (config := tmp_path / "small.json").write_text(
        '{"model_key": "mc3_18", "target_size": [4, 16, 16]}'
    )
    run = tmp_path / "run"
    shown = mamamia("train", "pcr", cohort, "-o", run, "--name", "mine", "--config", config, *QUICK)
    assert "6 phantoms, not patients, held out" in shown
    card, table = ModelStore().get("mine", "pcr").card, find_cohort(cohort).table
    tested = evaluate_pcr(run / "test_predictions.csv", table, partial=True).as_json()
    assert tested["brier"]["value"] == pytest.approx(card.validation.figures[2].value)
    results = [json.loads(path.read_bytes()) for path in run.glob("members/*/result.json")]
    chose = [name for result in results for name in result["scores"]]
    assert len(chose) == len(set(chose)) == 24
    assert not set(chose) & {case["patient_id"] for case in tested["cases"]}

    case = tested["cases"][0]
    mask = cohort / f"segmentations/expert/{case['patient_id']}.nii.gz"
    analysis = analyze(cohort / "images" / case["patient_id"], Options(pcr_model="mine", mask=mask))
    assert analysis.pcr.probability == pytest.approx(case["score"], abs=1e-5)
    assert analysis.pcr.prediction == case["prediction"]
    assert all(name in report_html(analysis) for name in ("AUC", "Brier", "its threshold"))
    assert len(add_model(run / "members", "imported").card.weights) == 2
    with pytest.raises(MamaMiaError, match="needs as many patients"):  # It has seen nearly all.
        calibrate_pcr("mine", cohort, name="again")


def test_an_interrupted_training_ends_with_the_same_weights(
    cohort, tmp_path, monkeypatch, listener
):
    class Interrupter(Observer):
        def progress(self, stage, done=0, total=0):
            if (stage, done) == ("Training", 4):
                raise CancelledError

    monkeypatch.setattr(member, "_SAVE_EVERY_S", 0)
    settings = PcrSettings(cohort, "whole", tmp_path / "whole", None, "none", epochs=3, folds=2)
    whole = train_pcr(settings, [SMALL])
    settings = replace(settings, name="resumed", folder=tmp_path / "resumed")
    with pytest.raises(CancelledError):
        train_pcr(settings, [SMALL], Interrupter())
    crops = {path: path.stat().st_mtime_ns for path in settings.folder.glob("crops/*.npy")}
    resumed = train_pcr(settings, [SMALL], listener)
    assert [done for stage, done, _ in listener.steps if stage == "Training"] == [4, 5]
    assert (resumed.card.checksum, resumed.card.method) == (whole.card.checksum, whole.card.method)
    assert len(crops) == 30
    assert crops == {path: path.stat().st_mtime_ns for path in crops}


def test_a_search_on_ray_exports_its_best_and_resumes(cohort, tmp_path):
    space = {"model_key": ["swin3d_demo"], "slices": [4, 8], "in_plane": [12, 16]}
    (tmp_path / "space.json").write_text(json.dumps(space))
    run = tmp_path / "run"
    command = (
        "tune",
        "pcr",
        cohort,
        "-o",
        run,
        "--space",
        tmp_path / "space.json",
        "--keep",
        1,
        *QUICK,
    )
    mamamia(*command, "--trials", 2, "--name", "two")
    first = {path: path.stat().st_mtime_ns for path in run.glob("members/*/result.json")}
    mamamia(*command, "--trials", 3, "--name", "three")
    assert len(first) == 4
    assert first == {path: path.stat().st_mtime_ns for path in first}
    with (run / "trials.csv").open() as file:
        trials = list(csv.DictReader(file))
    assert len({trial["learning_rate"] for trial in trials}) == len(trials) == 3
    kept = {path.parent.name for path in run.glob("members/*/best_model.pth")}
    assert kept == {f"{trials[0]['trial']}_fold_{fold}" for fold in (1, 2)}
    members = ModelStore().get("three", "pcr").card.method.members
    assert [str(one.size) for one in members] == [trials[0]["target_size"]] * 2


def test_an_imported_ensemble_is_calibrated_on_the_users_cohort(cohort, tmp_path):
    for fold in (1, 2):
        add_folder = tmp_path / "fme" / f"trial_1_fold_{fold}"
        add_folder.mkdir(parents=True)
        for file in (BUNDLED_MODELS / f"demo-pcr/trial_demo_fold_{fold}").iterdir():
            (add_folder / file.name).write_bytes(file.read_bytes())
    assert add_model(tmp_path / "fme", "imported").card.method.calibration is None
    shown = mamamia("calibrate", "pcr", cohort, "--model", "imported")
    card = ModelStore().get("imported", "pcr").card
    assert str(card.validation) in shown
    assert card.validation.figures[0].interval[0] > 0.5
    assert 0 < card.method.calibration.threshold < 1
    with pytest.raises(MamaMiaError, match="calibrated already"):
        calibrate_pcr("imported", cohort)


def test_kinetics_weights_come_by_download_or_from_a_file_and_never_silently_not(
    tmp_path, monkeypatch
):
    kinetics = video.mc3_18()
    torch.save(kinetics.state_dict(), file := tmp_path / "new")
    file = file.rename(tmp_path / f"mc3_18-{sha256(file)[:8]}.pth")
    assert pretrained.find_weights("mc3_18", str(tmp_path), UNOBSERVED) == file
    for architecture, source, cause in (
        ("r3d_18", tmp_path, r"one file r3d_18\*.pth"),
        ("r3d_18", file, "does not hold the weights of r3d_18"),
        ("swin3d_demo", "download", "No Kinetics weights"),
    ):
        with pytest.raises(MamaMiaError, match=cause):
            pretrained.find_weights(architecture, str(source), UNOBSERVED)
    (damaged := tmp_path / "mc3_18-00000000.pth").write_bytes(b"cut")
    monkeypatch.setattr(pretrained, "kinetics_address", lambda name: damaged.as_uri())
    with pytest.raises(MamaMiaError, match=r"download .* failed"):
        pretrained.find_weights("mc3_18", "download", UNOBSERVED)
    monkeypatch.setattr(pretrained, "kinetics_address", lambda name: file.as_uri())
    start = pretrained.find_weights("mc3_18", "download", UNOBSERVED)
    network = pretrained.starting_network("mc3_18", start)
    assert torch.equal(network.stem[0].weight, kinetics.stem[0].weight)
    assert network.fc.out_features == 2


@pytest.mark.parametrize("name", ["r3d_18", "mc3_18", "r2plus1d_18", "swin3d_t"])
def test_the_video_networks_are_the_published_ones(name):
    with torch.device("meta"):
        count = sum(tensor.numel() for tensor in build_video_network(name).parameters())
    assert count == vector("parameter_counts")[name]
    assert pretrained.kinetics_address(name).rpartition("/")[2].startswith(name)


def test_the_default_trials_are_the_best_five_of_fmes_search():
    with (VECTORS / "fme_search_results.csv").open() as file:
        rows = list(csv.reader(file))[1:6]
    for trial, (_, model, *numbers) in zip(FME_TRIALS, rows, strict=True):
        key, size, *rest = astuple(trial)
        assert key == model
        assert [*size[:2], *rest] == pytest.approx(list(map(float, numbers[:8])), rel=0.09)


def simulated(count, signal, seed):
    """Patients whose outcome follows their receptors and, by `signal`, a class-weighted score."""
    rng = np.random.default_rng(seed)
    evidence, receptors = rng.normal(size=count), (rng.random((count, 2)) < 0.5) * 1.0
    outcomes = rng.random(count) < special.expit(-1 + signal * evidence + receptors @ (-1.2, 1.2))
    return Scored(special.expit(3 * evidence + 1), outcomes, np.arange(count), receptors)


def test_calibration_makes_probabilities_of_scores_and_ignores_one_that_ranks_backwards():
    fitting, unseen = simulated(3000, 1.5, 0), simulated(3000, 1.5, 1)
    probabilities, decisions = unseen.predicted(fitting.fit(receptors=False))
    for group in np.array_split(np.argsort(probabilities), 5):
        assert unseen.outcomes[group].mean() == pytest.approx(probabilities[group].mean(), abs=0.05)
    assert decisions[unseen.outcomes].mean() > 0.6 > 0.4 > decisions[~unseen.outcomes].mean()
    assert fit_calibration(fitting.outcomes, 1 - fitting.scores).slope == 0


@pytest.mark.parametrize(("signal", "basis"), [(1.5, "images+receptors"), (0, "receptors")])
def test_receptors_are_combined_only_with_images_that_add_to_them(signal, basis, phantom):
    demo = ModelStore().get("demo-pcr", "pcr")
    card = calibrated(
        replace(demo.card, name="mine"), simulated(500, signal, 0), simulated(200, signal, 1)
    )

    install(Model(card, demo.folder), UNOBSERVED)
    options = Options(pcr_model="mine", mask=phantom.truth)
    assert analyze(phantom.exam, options).pcr.basis == "images"
    low, high = (
        analyze(phantom.exam, replace(options, hr=hr, her2=not hr)).pcr for hr in (True, False)
    )
    assert (low.basis, high.basis) == (basis, basis)
    assert low.probability < high.probability
    assert low.images.validation == (card.method.combination or card).validation
