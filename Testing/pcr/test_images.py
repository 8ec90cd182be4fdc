import itertools
import json
from pathlib import Path

import numpy as np
import pytest
import torch

from MamaMiaLib import Observer, Options, add_model, analyze
from MamaMiaLib.imaging.volume import Volume
from MamaMiaLib.lesions.labels import label_primary
from MamaMiaLib.pcr.crop import lesion_crop, resized

from support.exams import axial_grid, exam_of
from support.models import write_classifier

VECTOR = json.loads((Path(__file__).parents[1] / "vectors/classifier_input.json").read_text())
GRID = axial_grid(VECTOR["shape"], (2, 1, 1))


@pytest.fixture
def exam():
    i, j, k = np.indices(GRID.shape)
    base, uptake = 100 + 10 * i + 3 * j + k, 40 + 5 * ((i * j + 2 * k) % 7)
    return exam_of([base + c * uptake for c in range(3)], GRID)


@pytest.fixture
def mask():
    mask = Volume.zeros(GRID)
    for a, b, c, d, e, f in VECTOR["mask"]:
        mask.array[a:b, c:d, e:f] = 1
    return mask


def crop_of(exam, mask):
    return lesion_crop(exam, Volume(label_primary(mask).array == 1, GRID), {})


@pytest.mark.parametrize("code", ["LPS", "IRA"])
def test_the_input_matches_the_published_steps(exam, mask, code):
    clip = resized(crop_of(exam.stored_as(code), mask), tuple(VECTOR["target_size"]))
    np.testing.assert_allclose(clip, VECTOR["inference"]["tensor"], atol=1e-4)


def test_a_single_voxel_gives_a_finite_input(exam):
    mask = Volume.zeros(GRID)
    mask.array[1, 1, 1] = 1
    assert crop_of(exam, mask).isfinite().all()


def test_the_four_networks_average_like_a_plain_loop_and_give_only_a_score(
    tmp_path, exam, mask, monkeypatch
):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)
    outputs = []
    for seed, key in enumerate(["r3d_18", "mc3_18", "r2plus1d_18", "swin3d_t"]):
        size = (4 + seed, 16, 16)
        network = write_classifier(tmp_path / f"trial_{seed}_fold_1", key, size, seed)
        clip = resized(crop_of(exam, mask), size)[None]
        for flips in itertools.product((False, True), repeat=3):
            with torch.no_grad():
                logits = network(clip.flip([2 + axis for axis in range(3) if flips[axis]]))
            outputs.append(logits.softmax(1)[0, 1])
    add_model(tmp_path, "fme")

    heard, observer = [], Observer()
    observer.score_so_far = lambda *news: heard.append(news)
    pcr = analyze(exam, Options(mask=mask, device="cpu"), observer).pcr
    assert heard[0] == (pytest.approx(np.mean(outputs[:8]), abs=1e-4), 1, 4)
    assert pcr.images.score == pytest.approx(np.mean(outputs), abs=1e-4)
    assert (pcr.probability, pcr.basis) == (None, "images")
    assert "not a probability" in pcr.headline

    with_receptors = analyze(exam, Options(mask=mask, hr=True, her2=False)).pcr
    assert (with_receptors.basis, round(with_receptors.probability, 2)) == ("receptors", 0.15)

    for unfit in ((exam, Volume.zeros(GRID)), (exam.reordered([0, 1]), mask)):
        assert analyze(unfit[0], Options(mask=unfit[1])).pcr.basis == "none"
