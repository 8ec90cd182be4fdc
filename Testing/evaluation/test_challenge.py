import json
import re

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from MamaMiaLib.clinical.table import Patient
from MamaMiaLib.errors import MamaMiaError
from MamaMiaLib.evaluation import challenge
from MamaMiaLib.evaluation.masks import evaluate_masks
from MamaMiaLib.evaluation.pcr import evaluate_pcr
from MamaMiaLib.evaluation.statistics import classification_figures
from MamaMiaLib.imaging.io import read_volume, write_volume
from MamaMiaLib.imaging.orientation import reoriented
from MamaMiaLib.imaging.volume import Volume

from support.command import mamamia
from support.vectors import VECTORS, boxes, vector

TABLE, EXPECTED = VECTORS / "cohort24.csv", vector("cohort24_expected")
PAIRS = {case["name"]: case for case in vector("mask_pairs")}


def variant(name):
    rows = pd.read_csv(TABLE)
    if numbers := [int(number) for number in re.findall(r"P(\d\d)", name)]:
        gone = range(numbers[0], numbers[1] + 1) if "_to_" in name else numbers
        rows = rows[~rows.patient_id.isin([f"P{number:02d}" for number in gone])]
    scores = {
        "score_equals_pcr": rows.pcr,
        "score_all_zero": 0,
        "score_all_one": 1,
        "score_one_if_density_c_or_age_upto_40_else_zero": 1
        * ((rows.breast_density == "c") | (rows.age <= 40)),
    }
    return rows.assign(score=scores.get(name, rows.score))


def write_masks(folder, rows):
    for side in ("reference", "prediction"):
        (folder / side).mkdir()
        for row in rows.itertuples():
            name = row.patient_id if side == "reference" else row.patient_id.lower()
            write_volume(folder / side / f"{name}.nii.gz", boxes(PAIRS[row.mask_pair], side))
    return folder / "reference", folder / "prediction"


def close(found, expected):
    values = [list(each.values()) if isinstance(each, dict) else each for each in (found, expected)]
    np.testing.assert_allclose(*(np.array(each, float) for each in values), rtol=0, atol=1e-9)


@pytest.mark.parametrize("name", EXPECTED)
def test_pcr_scores_equal_the_official_ones(name, tmp_path):
    rows, expected = variant(name), EXPECTED[name]
    rows.drop(columns="score").to_csv(tmp_path / "table.csv")
    rows[["patient_id", "score"]].to_csv(tmp_path / "predictions.csv")
    found = evaluate_pcr(tmp_path / "predictions.csv", tmp_path / "table.csv").as_json()
    official = expected["task2_official"]
    close(found["balanced_accuracy"]["value"], official["balanced_accuracy"])
    close(found["disparity_by_variable"], official["eod_by_variable"])
    close(found["disparity"], official["mean_eod_clipped"])
    close(found["combined"], official["combined"])
    close(found["disparity_among_defined_rates"], expected["task2_eod_skipping_undefined_rates"])
    close(found["auc"]["value"], expected["auc"])
    assert found["combined_of_constant_predictor"] == 0.75


@pytest.mark.parametrize("name", [name for name in EXPECTED if not name.startswith("score")])
def test_mask_scores_equal_the_official_ones(name, tmp_path):
    found = evaluate_masks(*write_masks(tmp_path, variant(name)), TABLE).as_json()
    official = EXPECTED[name]["task1_official_row_index_repaired"]
    close(found["dice"]["value"], official["mean_dice"])
    close(found["normalised_hausdorff"]["value"], official["mean_norm_hd"])
    for key in ("performance", "fairness_by_variable", "fairness", "combined"):
        close(found[key], official[key])


def test_the_leaderboard_follows_from_its_parts():
    for row in vector("leaderboard")["task1"]:
        performance = challenge.performance(row["dice"], row["norm_hd"])
        combined = challenge.combined(performance, row["fairness"])
        assert (performance, combined) == pytest.approx(
            (row["performance"], row["combined"]), abs=1e-4
        )
    for row in vector("leaderboard")["task2"]:
        combined = challenge.combined(row["balanced_accuracy"], 1 - row["eod"])
        assert combined == pytest.approx(row["combined"], abs=1e-4)


def test_an_epochs_ranking_zeroes_small_subgroups_and_skips_empty_ones():
    outcomes = np.array([1, 1, 0, 0, 0] * 2 + [1, 0], bool)
    patients = [
        Patient("", age, density="abcd"[n % 4])
        for n, age in enumerate([45] * 5 + [55] * 5 + [65] * 2)
    ]
    large = challenge.rank_epoch(
        outcomes[:10], outcomes[:10], challenge.subgroups_of(patients[:10])
    )
    assert large.by_variable == {"age": 0}
    assert (
        challenge.rank_epoch(outcomes, outcomes, challenge.subgroups_of(patients)).combined == 0.5
    )


def test_figures_equal_scikit_learns_and_their_intervals_cover_the_truth():
    rng, covered = np.random.default_rng(0), 0
    for _ in range(40):
        outcomes, scores = rng.random(80) < 0.3, rng.random(80).round(1)
        auc, accuracy, brier, _ = classification_figures(outcomes, scores, scores > 0.4)
        assert auc.value == pytest.approx(metrics.roc_auc_score(outcomes, scores))
        assert accuracy.value == pytest.approx(
            metrics.balanced_accuracy_score(outcomes, scores > 0.4)
        )
        assert brier.value == pytest.approx(metrics.brier_score_loss(outcomes, scores))
        covered += auc.interval[0] < 0.5 < auc.interval[1]
        assert auc.interval[1] - auc.interval[0] < 0.4
    assert covered >= 35


def test_predictions_as_a_spreadsheet_saves_them_score_the_same(tmp_path):
    rows = pd.read_csv(TABLE)
    lines = [
        f"{r.patient_id.lower()};{'yes' if r.pcr_pred else 'No'};{r.score}"
        for r in rows.itertuples()
    ]
    text = "\n".join(["Our model;;", "", "Patient ID;pCR;Score", *lines, ";;"]).replace(".", ",")
    (tmp_path / "typed.csv").write_text(text, encoding="utf-8-sig")
    assert (
        evaluate_pcr(tmp_path / "typed.csv", TABLE).as_json()
        == evaluate_pcr(TABLE, TABLE).as_json()
    )
    (tmp_path / "typed.csv").write_text(text.replace("0,81", "81"))
    with pytest.raises(MamaMiaError, match="row 4: Score '81' is no number from 0 to 1"):
        evaluate_pcr(tmp_path / "typed.csv", TABLE)


def test_unmatched_patients_are_named(tmp_path):
    rows = pd.read_csv(TABLE)[["patient_id", "score"]].replace({"P03": "P99", 0.2: None})
    rows.to_csv(predictions := tmp_path / "predictions.csv")
    message = mamamia("evaluate", "pcr", predictions, "--table", TABLE, fails=True)
    assert all(
        part in message for part in ("P99: no outcome", "P03: no prediction", "P02: its pred")
    )
    found = evaluate_pcr(predictions, TABLE, partial=True).as_json()
    assert (found["count"], len(found["unscored"])) == (22, 3)


def test_unmatched_masks_and_other_grids_are_named_but_storage_order_is_no_matter(tmp_path):
    references, predictions = write_masks(tmp_path, pd.read_csv(TABLE)[:6])
    before = evaluate_masks(references, predictions).as_json()["cases"]
    mask = read_volume(predictions / "p02.nii.gz")
    write_volume(predictions / "p02.nii.gz", reoriented(Volume(mask.array * 255, mask.grid), "PSL"))
    write_volume(predictions / "p03.nii.gz", mask[1:, :, :])
    (predictions / "p04.nii.gz").rename(predictions / "p44.nii.gz")
    (predictions / "p05.nii.gz").write_bytes(b"no image")
    with pytest.raises(MamaMiaError, match=r"(?s)P04: no prediction.*p44.nii.gz: no reference"):
        evaluate_masks(references, predictions)
    found = evaluate_masks(references, predictions, partial=True).as_json()
    assert found["cases"] == [before[0], before[1], before[5]]
    assert "P03: the grids differ" in found["unscored"][2]
    assert found["unscored"][3].startswith("P05")


def test_the_commands_write_every_form_and_keep_names_as_text(tmp_path):
    rows = pd.read_csv(TABLE).replace({"P01": "=P01"})
    rows.to_csv(table := tmp_path / "table.csv")
    folders = write_masks(tmp_path, rows)
    shown = mamamia("evaluate", "masks", *folders, "--table", table, "-o", tmp_path / "masks")
    assert re.search(r"Combined +0.696", shown)
    assert "\n'=P01," in (tmp_path / "masks/cases.csv").read_text()
    rows.loc[len(rows)] = rows.iloc[1].replace({"P02": "<b>"}).drop("score")
    rows.to_csv(table)
    arguments = (table, "--table", table, "--partial", "--json", "-o", tmp_path / "pcr")
    printed = json.loads(mamamia("evaluate", "pcr", *arguments))
    assert printed == json.loads((tmp_path / "pcr/scores.json").read_bytes())
    page = (tmp_path / "pcr/scores.html").read_text(encoding="utf-8")
    assert (page.count("data:image/png"), "<b>" in page, "&lt;b&gt;" in page) == (3, False, True)
