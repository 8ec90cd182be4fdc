from collections import Counter

import numpy as np
import pytest
import torch

from MamaMiaLib import Box, CancelledError, ImportChoices, MamaMiaError, Observer, add_model
from MamaMiaLib.imaging.orientation import ALL_ORIENTATIONS, on_grid
from MamaMiaLib.networks.devices import choose_device
from MamaMiaLib.segmentation.engine import run_ensemble
from MamaMiaLib.segmentation.schedule import Schedule
from MamaMiaLib.segmentation.search import EVERYWHERE
from MamaMiaLib.segmentation.tally import Tally

from support.exams import axial_grid, dice, noise_exam
from support.models import tiny_plans, write_nnunet

EXAM = noise_exam(axial_grid((20, 36, 30), (1.8, 1, 1)))
CPU = torch.device("cpu")


@pytest.fixture
def model(tmp_path):
    plans = tiny_plans(residual=True)
    return add_model(write_nnunet(tmp_path, plans), "m", ImportChoices("subtraction"))


def test_the_passes_are_every_fold_and_mirror_once_with_folds_taking_turns(model):
    tiles = [np.s_[0:16, 0:16, 0:16]] * 3
    tally, steps = Tally(tiles, (16, 16, 16), model.card.method, CPU), []
    for step in Schedule(tally, 5, "reference", None):
        steps.append(step)
        tally.add(step.tile, torch.zeros(1, 16, 16, 16))
    assert len(set(steps)) == len(steps) == 3 * 5 * 8
    assert [step.tile for step in steps[:3]] == [0, 1, 2]
    assert set(Counter((step.tile, step.fold) for step in steps[:15]).values()) == {1}


def test_all_48_storage_orders_give_one_mask(model):
    expected = run_ensemble(EXAM, model, "preview").mask.array
    assert expected.any()
    for code in ALL_ORIENTATIONS:
        mask = run_ensemble(EXAM.stored_as(code), model, "preview").mask
        np.testing.assert_array_equal(on_grid(mask, EXAM.grid, labels=True).array, expected)


def test_a_confined_reference_is_the_whole_one_cut_down_in_fewer_passes(model):
    region = np.s_[0:5, 2:8, 20:30]
    search = EVERYWHERE.within("the box", Box.of(EXAM.grid, region))
    whole, part = (run_ensemble(EXAM, model, "reference", s) for s in (EVERYWHERE, search))
    assert part.mask.array.sum() == part.mask.array[region].sum()
    assert dice(part.mask.array[region], whole.mask.array[region]) > 0.999
    assert part.passes < whole.passes
    assert run_ensemble(EXAM, model, "preview", search).passes == 1


def test_an_observer_gets_a_mask_after_any_pass_and_may_keep_it(model):
    drafts = []

    class Keeper(Observer):
        def wants_draft(self):
            return True

        def satisfied(self):
            return len(drafts) == 3

    run = run_ensemble(
        EXAM,
        model,
        "reference",
        observer=Keeper(),
        on_draft=lambda draft: drafts.append(draft.mask.array),
    )
    assert (run.passes, run.stopped_early, run.unseen_tiles) == (3, True, 15)
    assert 0 < drafts[0].sum() < drafts[2].sum()
    np.testing.assert_array_equal(run.mask.array, drafts[2])


def test_an_observer_may_cancel(model):
    class Canceller(Observer):
        def progress(self, stage, done=0, total=0):
            if (stage, done) == ("Segmenting", 2):
                raise CancelledError

    with pytest.raises(CancelledError):
        run_ensemble(EXAM, model, observer=Canceller())


def test_a_device_that_does_not_work_is_named():
    with pytest.raises(MamaMiaError, match="'cuda:99' does not work"):
        choose_device("cuda:99")
