"""Each part of the engine against the real nnunetv2."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from nnunetv2.inference.sliding_window_prediction import compute_steps_for_sliding_window
from nnunetv2.preprocessing.resampling.default_resampling import resample_data_or_seg_to_shape
from scipy import ndimage

from MamaMiaLib import ImportChoices, add_model
from MamaMiaLib.imaging.grid import region_between
from MamaMiaLib.imaging.orientation import on_grid, reoriented
from MamaMiaLib.imaging.volume import Volume
from MamaMiaLib.models.card import Resampling
from MamaMiaLib.segmentation.engine import run_ensemble
from MamaMiaLib.segmentation.resampling import Resize
from MamaMiaLib.segmentation.tiles import tiles_over

from support.exams import axial_grid, dice, exam_of
from support.models import stock_labels, tiny_plans, write_nnunet

shapes = st.tuples(*[st.integers(2, 24)] * 3)
spacings = st.tuples(*[st.sampled_from([0.6, 0.7, 1.0, 2.0, 3.5])] * 3)


@given(shapes, shapes, spacings, spacings, st.sampled_from([1, 3]), st.sampled_from([None, True]))
def test_resizing_equals_nnunets(old, new, old_spacing, new_spacing, order, separate):
    array = np.random.default_rng(0).normal(size=old).astype(np.float32)
    rule = Resampling(order, 0, separate)
    ours = Resize.between((old, new), (old_spacing, new_spacing), rule)(torch.from_numpy(array))
    theirs = resample_data_or_seg_to_shape(
        array[None], new, old_spacing, new_spacing, order=order, force_separate_z=separate
    )
    np.testing.assert_allclose(ours, theirs[0], atol=1e-5)


@given(shapes, st.tuples(*[st.integers(0, 40)] * 3))
def test_tiles_lie_where_nnunets_do(patch, spare):
    shape = np.add(patch, spare)
    tiles = tiles_over(region_between((0, 0, 0), shape), patch)
    ours = [sorted({tile[axis].start for tile in tiles}) for axis in range(3)]
    assert ours == compute_steps_for_sliding_window(shape, patch, 0.5)


def blotchy_exam(shape, spacing):
    """Smooth phases inside a margin of zeros, for nnU-Net to crop."""
    fields = ndimage.gaussian_filter(
        np.random.default_rng(0).normal(size=(3, *shape)), (0, 1, 1, 1)
    )
    arrays = [np.pad(200 + 600 * f, ((1, 0), (2, 3), (0, 2))).astype(np.float32) for f in fields]
    for array in arrays:
        array[:, :6, :5] = 0
    return exam_of(arrays, axial_grid(arrays[0].shape, spacing))


MIXED = ["ZScoreNormalization", "CTNormalization", "RescaleTo01Normalization"]
CASES = {
    "plain": (tiny_plans(), (20, 30, 28), (1.7, 0.9, 0.9)),
    "residual": (tiny_plans(residual=True), (20, 30, 28), (1.5, 1.2, 1.2)),
    "thick exam": (tiny_plans(), (9, 40, 36), (3.3, 0.7, 0.7)),
    "thick plans": (tiny_plans(spacing=[4.0, 1.1, 1.1]), (50, 26, 24), (1.4, 1.0, 1.0)),
    "transposed": (tiny_plans(transpose=(2, 0, 1), spacing=[2, 1, 1.3]), (18, 24, 40), (1.2, 1, 1)),
    "smaller than the patch": (tiny_plans(patch_size=[32, 32, 48]), (15, 27, 24), (1.8, 1, 1)),
    "masked": (tiny_plans(use_mask_for_norm=[True]), (20, 30, 28), (1.7, 0.9, 0.9)),
    "three channels": (tiny_plans(3, normalization_schemes=MIXED), (20, 30, 28), (1.7, 0.9, 0.9)),
}


@pytest.mark.parametrize(("plans", "shape", "spacing"), CASES.values(), ids=CASES)
def test_reference_quality_matches_the_stock_predictor(tmp_path, plans, shape, spacing):
    exam, folder = blotchy_exam(shape, spacing), write_nnunet(tmp_path, plans)
    several = len(plans["configurations"]["3d_fullres"]["use_mask_for_norm"]) > 1
    model = add_model(folder, "m", ImportChoices("phases" if several else "subtraction"))
    theirs = stock_labels(
        folder, [p.volume for p in exam.phases] if several else [exam.subtraction]
    )
    ours = run_ensemble(exam, model, "reference", device_name="cpu")
    assert 0.02 < theirs.mean() < 0.9
    assert dice(ours.mask.array, theirs) >= 0.999
    assert ours.passes == ours.passes_total


@pytest.mark.parametrize(
    "dataset",
    [
        {"labels": {"background": 0, "gland": 1, "tumor": 2}},
        {"labels": {"background": 0, "all": [1, 2], "tumor": 2}, "regions_class_order": [1, 2]},
    ],
    ids=["classes", "regions"],
)
def test_one_of_several_labels_matches_the_stock_predictor(tmp_path, dataset):
    exam = blotchy_exam((20, 30, 28), (1.7, 0.9, 0.9))
    folder = write_nnunet(tmp_path, dataset=dataset, inference_allowed_mirroring_axes=(1,))
    model = add_model(folder, "m", ImportChoices("subtraction", label="Tumor"))
    ours = run_ensemble(exam, model, "reference", device_name="cpu").mask.array
    assert dice(ours, stock_labels(folder, [exam.subtraction]) == 2) >= 0.999


@pytest.mark.parametrize(("spacing", "code"), [((2, 1, 1), "LAI"), ((1, 1, 2), "PSL")])
def test_the_model_sees_the_exam_in_its_own_orientation(tmp_path, spacing, code):
    exam = blotchy_exam((20, 22, 18), spacing).stored_as("SRP")
    folder = write_nnunet(tmp_path, inference_allowed_mirroring_axes=None)
    model = add_model(folder, "m", ImportChoices("first-post", orientation=("LAI", "PSL")))
    seen = reoriented(exam.phases[1].volume, code)
    theirs = on_grid(Volume(stock_labels(folder, [seen]), seen.grid), exam.grid, labels=True)
    ours = run_ensemble(exam, model, "reference", device_name="cpu")
    assert dice(ours.mask.array, theirs.array) >= 0.999
