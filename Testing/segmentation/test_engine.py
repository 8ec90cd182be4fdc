import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
import torch

from MamaMiaLib import Box, CancelledError, ImportChoices, MamaMiaError, Observer, add_model
from MamaMiaLib.imaging.orientation import ALL_ORIENTATIONS, on_grid
from MamaMiaLib.networks import memory, runners
from MamaMiaLib.networks.devices import choose_device
from MamaMiaLib.segmentation.engine import load_folds, run_ensemble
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


def test_too_little_memory_is_said_before_the_work(model, monkeypatch):
    monkeypatch.setattr(memory, "free_bytes", lambda device: 500_000)
    with pytest.raises(MamaMiaError, match=r"Segmenting this exam.*GB of memory"):
        run_ensemble(EXAM, model)


def test_a_device_that_does_not_work_is_named():
    with pytest.raises(MamaMiaError, match="'cuda:99' does not work"):
        choose_device("cuda:99")


def test_openvino_runs_the_folds_and_gives_way_to_torch_if_it_disagrees(model, monkeypatch):
    pytest.importorskip("MamaMiaLib.networks.openvino_graph", exc_type=ImportError)
    patch = torch.randn(1, 16, 16, 16)
    fast = load_folds(model, CPU, Observer())
    assert fast.accelerated
    expected = fast.logits(1, patch)
    monkeypatch.setattr(runners, "_compile", lambda network, shape: lambda x: network(x) + 1)
    plain = runners.Folds(fast._networks, model.card.method, CPU)
    assert not plain.accelerated
    torch.testing.assert_close(plain.logits(1, patch), expected, atol=1e-3, rtol=1e-3)


def test_openvino_normalises_a_full_size_patch_as_exactly_as_torch():
    graph = pytest.importorskip("MamaMiaLib.networks.openvino_graph", exc_type=ImportError)
    torch.manual_seed(0)
    network = torch.nn.Sequential(torch.nn.Conv3d(1, 8, 1), torch.nn.InstanceNorm3d(8, affine=True))
    patch = torch.randn(1, 1, 80, 256, 256) / 20 - 0.3
    patch[..., 100:130, 100:130] += 5
    ours = graph.compile_for_cpu(network.eval(), patch.shape)(patch)
    torch.testing.assert_close(ours, network(patch), atol=2e-3, rtol=0)


def test_openvinos_telemetry_never_loads():
    pytest.importorskip("MamaMiaLib.networks.openvino_graph", exc_type=ImportError)
    script = (
        "import sys, MamaMiaLib.networks.openvino_graph;"
        "print([name for name, module in sys.modules.items() if module and 'telemetry' in name])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
