"""The stopping rule and the uncertainty, on members whose every output is known."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from MamaMiaLib.imaging.components import components
from MamaMiaLib.importing.plans import segmenter_from_plans
from MamaMiaLib.segmentation.schedule import Schedule
from MamaMiaLib.segmentation.tally import Tally
from MamaMiaLib.segmentation.tiles import tiles_over
from MamaMiaLib.segmentation.uncertainty import dissent_of
from MamaMiaLib.training.shipped.demo_plans import CONFIGURATION, DATASET, MIRROR_AXES, PLANS

from support.exams import dice

SHAPE, PATCH = (32, 64, 64), (32, 32, 32)
SEGMENTER = replace(segmenter_from_plans(PLANS, DATASET, CONFIGURATION, MIRROR_AXES), patch=PATCH)
EVERYWHERE = torch.ones(SHAPE, dtype=torch.bool)
#: A lesion's centre, its radius in voxels, and its highest logit.
LARGE, SMALL = ((16, 18, 18), 9, 12), ((8, 50, 12), 1.6, 12)
FAINT, BESIDE_LARGE = ((20, 48, 48), 4, 0.7), ((16, 18, 33), 2, 0.7)


def run(lesions, quality, seed=0, spread=1.0):
    """Each fold, and each pass, sees each lesion more or less strongly."""
    voxels = np.indices(SHAPE).transpose(1, 2, 3, 0)
    shapes = [
        np.minimum(3 * (radius - np.linalg.norm(voxels - centre, axis=-1)), peak)
        for centre, radius, peak in lesions
    ]
    tally = Tally(tiles_over(np.s_[0:32, 0:64, 0:64], PATCH), SHAPE, SEGMENTER, torch.device("cpu"))
    for step in Schedule(tally, 5, quality, EVERYWHERE):
        own = np.random.default_rng([seed, step.fold, step.tile, *np.abs(step.mirror).astype(int)])
        views = np.random.default_rng([seed, step.fold]).normal(size=5) + own.normal(size=5)
        logits = np.full(PATCH, -12.0 + views[-1] * spread)
        for shape, view in zip(shapes, views * spread, strict=False):
            logits = np.maximum(logits, shape[tally.tiles[step.tile]] + 0.7 * view)
        tally.add(step.tile, torch.from_numpy(logits[None]).float())
    return tally, tally.evidence()[0].numpy() > 0


def passes(tally):
    return sum(seen.passes for seen in tally.seen.values())


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(
    "lesions",
    [[SMALL], [FAINT], [LARGE, SMALL, FAINT], [LARGE, BESIDE_LARGE]],
    ids=["small", "faint", "several", "faint beside large"],
)
def test_standard_loses_no_lesion_that_the_whole_ensemble_finds(lesions, seed):
    (tally, standard), (_, reference) = (run(lesions, q, seed) for q in ("standard", "reference"))
    assert all(standard[region][part].any() for region, part in components(reference))
    assert passes(tally) < 9 * 40 / 2
    if LARGE in lesions:
        assert dice(standard, reference) > 0.97


def test_an_exam_with_no_lesion_takes_one_look_and_the_pilot_and_is_agreed_on():
    tally, mask = run([], "standard")
    assert (passes(tally), mask.any()) == (9 + 4, False)
    dissent = dissent_of(tally, EVERYWHERE, 0.001)
    assert (dissent.agreement, dissent.worst_voxel) == (1, None)


def test_members_that_differ_more_get_more_passes_and_less_agreement():
    calm, wild = (run([LARGE], "standard", spread=spread)[0] for spread in (0.3, 3))
    assert passes(calm) < passes(wild)
    agreements = [dissent_of(tally, EVERYWHERE, 0.001).agreement for tally in (calm, wild)]
    assert 1 > agreements[0] > 0.98 > 0.95 > agreements[1] > 0.8


def test_doubt_lies_on_outlines_and_most_of_all_on_a_faint_lesion():
    dissent = dissent_of(run([LARGE, FAINT], "reference")[0], EVERYWHERE, 0.001)
    assert dissent.shares[LARGE[0]] == dissent.shares[0, 0, 0] == 0
    assert dissent.shares[16, 18, 27] > 0.3
    assert np.linalg.norm(np.subtract(dissent.worst_voxel, FAINT[0])) <= FAINT[1]


def test_one_look_gives_no_uncertainty():
    assert dissent_of(run([LARGE], "preview")[0], EVERYWHERE, 0.001) is None
