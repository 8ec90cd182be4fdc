from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from MamaMiaLib import Box, MamaMiaError, Options, analyze, make_phantom
from MamaMiaLib.imaging.io import write_volume
from MamaMiaLib.imaging.orientation import ALL_ORIENTATIONS, on_grid, reoriented
from MamaMiaLib.imaging.volume import Volume
from MamaMiaLib.phantom.generator import TIMES_S

from support.exams import axial_grid, dice, exam_of, noise_exam

PREVIEW = Options(model="demo", quality="preview")


def sides(analysis):
    return [lesion.side for lesion in analysis.findings.lesions]


def test_the_default_quality_finds_the_reference_mask_in_a_fraction_of_the_passes(phantom):
    standard, reference = (
        analyze(phantom.exam, Options(model="demo", quality=quality))
        for quality in ("standard", "reference")
    )
    assert sides(standard) == sides(reference) == ["right", "left"]
    assert dice(standard.mask.array, reference.mask.array) >= 0.98
    assert dice(standard.mask.array, phantom.truth.array) >= 0.9
    assert standard.provenance.passes < reference.provenance.passes / 5


def test_no_lesion_gives_an_empty_mask_and_no_image_estimate():
    exam = make_phantom(1, lesions=0, times_s=TIMES_S[:3]).exam
    analysis = analyze(exam, Options(model="demo", pcr_model="demo-pcr"))
    assert not analysis.mask.array.any()
    assert (analysis.findings.lesions, analysis.pcr.basis) == ((), "none")


def test_a_side_confines_the_search(phantom):
    assert sides(analyze(phantom.exam, replace(PREVIEW, side="left"))) == ["left"]


def test_the_breast_box_confines_the_search_unless_the_user_does(phantom):
    exam = replace(phantom.exam, breast_box=Box.between((0, -100, -70), (160, 20, 70)))
    analysis = analyze(exam, PREVIEW)
    assert (sides(analysis), analysis.provenance.confined_to) == (["left"], "MAMA-MIA's breast box")
    assert sides(analyze(exam, replace(PREVIEW, side="right"))) == ["right"]


def test_a_point_makes_its_lesion_primary(phantom):
    analysis = analyze(phantom.exam, replace(PREVIEW, point=phantom.lesions[1].centre))
    assert analysis.findings.primary.side == "left"
    assert analysis.provenance.passes <= 4


def test_a_box_that_cuts_the_tumour_is_reported(phantom):
    box = Box.around(phantom.lesions[0].centre + np.array([20, 0, 0]), 20)
    assert "and may go on" in analyze(phantom.exam, replace(PREVIEW, box=box)).provenance.notes[0]


@pytest.mark.parametrize("options", [PREVIEW, Options(pcr_model="demo-pcr")])
def test_the_demo_models_refuse_anything_but_a_phantom(options):
    with pytest.raises(MamaMiaError, match="trained on synthetic phantoms only"):
        analyze(noise_exam(axial_grid((8, 8, 8))), options)


def test_a_point_outside_the_exam_is_refused(phantom):
    with pytest.raises(MamaMiaError, match=r"x -159 to 159.*RAS"):
        analyze(phantom.exam, Options(point=(0, 500, 0)))


def test_a_binary_mask_in_any_storage_order_is_split_and_measured(phantom):
    mask = reoriented(Volume(phantom.truth.array * np.uint8(255), phantom.truth.grid), "PSL")
    analysis = analyze(phantom.exam, Options(mask=mask, pcr_model="demo-pcr"))
    np.testing.assert_array_equal(analysis.mask.array > 0, phantom.truth.array)
    assert sides(analysis) == ["right", "left"]
    assert analysis.findings.primary.kinetics.curve_type == "washout"
    assert analysis.pcr.probability > 0.6  # In phantoms, washout goes with pCR.
    assert "phantoms, not patients" in analysis.pcr.explanation[0]


def test_a_masks_own_primary_is_respected(phantom):
    parts, _ = ndimage.label(phantom.truth.array)
    left = phantom.exam.grid.indices(phantom.lesions[1].centre).round().astype(int)
    labels = np.where(parts == parts[*left], 1, 2 * phantom.truth.array)
    analysis = analyze(phantom.exam, Options(mask=Volume(labels, phantom.exam.grid)))
    assert sides(analysis) == ["left", "right"]


def test_a_mask_that_does_not_fit_is_refused(phantom):
    elsewhere = Volume(np.ones((2, 2, 2)), axial_grid((2, 2, 2), origin=(900, 0, 0)))
    with pytest.raises(MamaMiaError, match="outside the exam"):
        analyze(phantom.exam, Options(mask=elsewhere))
    with pytest.raises(MamaMiaError, match="has the values"):
        analyze(phantom.exam, Options(mask=phantom.exam.subtraction))


@pytest.mark.parametrize("wrong", [{"hr": "neg"}, {"quality": "best"}, {"point": (1, 2)}])
def test_options_are_checked(wrong):
    with pytest.raises(MamaMiaError, match="must be"):
        Options(**wrong)


@given(st.permutations(ALL_ORIENTATIONS))
@settings(max_examples=1)
def test_files_in_all_48_storage_orders_give_one_mask_and_size(phantom, tmp_path_factory, codes):
    """Each phase is stored its own way."""
    parts = [phase.volume[20:52, 30:80, 55:105] for phase in phantom.exam.phases[:2]]
    options, folder = Options(point=phantom.lesions[0].centre), tmp_path_factory.mktemp("exam")
    expected = analyze(exam_of([part.array for part in parts], parts[0].grid), options)
    for pair in zip(reversed(codes), codes, strict=True):
        for name, part, code in zip(("pre.nii", "post.nii"), parts, pair, strict=True):
            write_volume(folder / name, reoriented(part, code))
        found = analyze(folder, options)
        mask = on_grid(found.mask, expected.mask.grid, labels=True)
        np.testing.assert_array_equal(mask.array, expected.mask.array)
        sizes = [each.findings.primary.orthogonal_sizes_mm for each in (found, expected)]
        assert sizes[0] == pytest.approx(sizes[1], abs=1e-3)
