import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from MamaMiaLib import MamaMiaError
from MamaMiaLib.evaluation.detection import match_lesions
from MamaMiaLib.evaluation.lesions import evaluate_lesions
from MamaMiaLib.evaluation.significance import mcnemar, spearman, wilcoxon
from MamaMiaLib.evaluation.statistics import proportion
from MamaMiaLib.imaging.io import read_volume, write_volume
from MamaMiaLib.imaging.volume import Volume

from support.command import mamamia
from support.exams import axial_grid, dice
from support.vectors import boxes, vector

PATIENT = vector("lesions")
TRUTH, GUESS = boxes(PATIENT, "reference"), boxes(PATIENT, "prediction")


def test_the_matching_is_the_vectors():
    match = match_lesions(TRUTH.array != 0, GUESS.array != 0, TRUTH.grid)
    expected = [PATIENT[name] for name in ("false_positives", "patient_dice", "patient_ppv")]
    assert [match.false_positives, match.dice, match.ppv] == pytest.approx(expected, abs=1e-9)
    names = {"surfel_dice_1mm": "surface_dice", "surfel_hd95_mm": "hd95_mm"}
    for lesion, figures in zip(match.lesions, PATIENT["lesions"], strict=True):
        for name in figures.keys() - {"first_voxel", "voxels"}:
            assert getattr(lesion, names.get(name, name)) == pytest.approx(figures[name], abs=1e-9)


def test_the_statistics_are_the_vectors():
    given = vector("statistics")
    for case in given["mcnemar"]:
        assert mcnemar(case["only_a"], case["only_b"]) == pytest.approx(case["p_exact"], abs=1e-9)
    a, b, sizes = (np.array(given[name]) for name in ("dice_a", "dice_b", "diameter_mm"))
    assert wilcoxon(a, b) == pytest.approx(given["wilcoxon_a_b"]["p_exact"], abs=1e-9)
    assert spearman(a, sizes) == pytest.approx(tuple(given["spearman_a_diameter"].values()))
    for case in vector("wilson"):
        interval = proportion("", case["hits"], case["total"]).interval
        assert interval == pytest.approx(tuple(case["wilson"]), abs=1e-9)


@given(st.integers(0, 999))
def test_counts_are_those_of_labelling_the_whole_image(seed):
    truth, guess = np.random.default_rng(seed).random((2, 6, 9, 12)) < 0.04
    (lesions, count), (parts, guessed) = (
        ndimage.label(m, np.ones((3,) * 3)) for m in (truth, guess)
    )
    match = match_lesions(truth, guess, axial_grid(truth.shape))
    assert len(match.lesions) == count
    assert sum(lesion.detected for lesion in match.lesions) == len(set(lesions[truth & guess]))
    assert match.false_positives == guessed - len(set(parts[truth & guess]))


def test_models_are_compared_on_a_page_that_keeps_names_as_text(tmp_path):
    oedema = Volume(np.where(TRUTH.array, 3, 2 * GUESS.array).astype(np.uint8), TRUTH.grid)
    folders = {"reference": oedema, "a&b": GUESS, "=$perfect$": TRUTH}
    for name, mask in folders.items():
        (tmp_path / name).mkdir()
        write_volume(tmp_path / name / "one.nii.gz", mask)
        write_volume(tmp_path / name / "healthy.nii.gz", Volume.zeros(TRUTH.grid))
    shown = mamamia("evaluate", "lesions", *(tmp_path / n for n in folders), "-o", tmp_path / "o")
    assert "6 lesions in 2 patients" in shown
    scores = json.loads((tmp_path / "o/scores.json").read_bytes())
    model = scores["models"]["a&b"]
    found = ("sensitivity", "patients_with_any_found", "patients_with_all_found", "false_positives")
    assert [model[name]["value"] for name in found] == pytest.approx([5 / 6, 1, 0, 1])
    assert [row["lesions"] for row in model["by_size"]][:4] == [2, 2, 0, 2]
    assert scores["comparisons"][0]["found_only_by"] == [0, 1]
    page = (tmp_path / "o/scores.html").read_text(encoding="utf-8")
    assert (page.count("<img"), "a&b" in page, "a&amp;b" in page) == (2, False, True)
    assert ",'=$perfect$," in (tmp_path / "o/cases.csv").read_text(encoding="utf-8")

    (tmp_path / "a&b/healthy.nii.gz").rename(tmp_path / "a&b/stranger.nii.gz")
    with pytest.raises(MamaMiaError, match=r"(?s)healthy: no prediction.*stranger.*no reference"):
        evaluate_lesions(tmp_path / "reference", [tmp_path / "a&b"])


def test_real_masks_are_paired_despite_their_names(public_data):
    folders = [public_data / "brain" / name for name in ("reference", "prediction")]
    cases = evaluate_lesions(folders[0], folders[1:]).as_json()["cases"]
    assert [case["case"] for case in cases] == ["BraTS-MET-00132-000", "BraTS-MET-00630-001"]
    for case, *paths in zip(cases, *(sorted(f.iterdir()) for f in folders), strict=True):
        masks = (np.isin(read_volume(path).array, (1, 3)) for path in paths)
        assert case["dice"] == pytest.approx(dice(*masks))
