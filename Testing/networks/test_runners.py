import numpy as np
import pytest
import torch
from torch import nn

from MamaMiaLib import ImportChoices, MamaMiaError, Observer, add_model
from MamaMiaLib.networks import memory, runners
from MamaMiaLib.networks.runners import CPU, Members, Route
from MamaMiaLib.segmentation.engine import run_ensemble

from support.exams import axial_grid, dice, noise_exam
from support.models import needs_cuda, tiny_plans, write_nnunet

EXAM = noise_exam(axial_grid((20, 36, 30), (1.8, 1, 1)))
PATCH = torch.randn(1, 1, 16, 16, 16, generator=torch.Generator().manual_seed(0))


@pytest.fixture
def model(tmp_path):
    plans = tiny_plans(residual=True)
    return add_model(write_nnunet(tmp_path, plans), "m", ImportChoices("subtraction"))


@pytest.mark.parametrize("fault", [nn.ReLU(), nn.Linear(3, 3)], ids=["wrong", "failing"])
def test_a_faulty_lean_network_gives_way_to_the_plain_one(model, monkeypatch, fault):
    sound = Members(model, Route(CPU))
    expected = sound.run(1, PATCH)
    assert all(sound.lean.values())
    monkeypatch.setattr(runners, "make_lean", lambda network, _: nn.Sequential(network, fault))
    plain = Members(model, Route(CPU))
    torch.testing.assert_close(plain.run(1, PATCH), expected, atol=1e-3, rtol=1e-3)
    assert not any(plain.lean.values())


def test_a_model_stays_loaded_and_a_large_one_has_one_member_in_memory(model, monkeypatch):
    first, second = (runners.with_members(model, CPU, Observer(), lambda m: m) for _ in range(2))
    assert first is second
    monkeypatch.setattr(runners, "_RESIDENT_BYTES", 0)
    large = Members(model, Route(CPU))
    for fold in (0, 1, 0):
        torch.testing.assert_close(large.run(fold, PATCH), first.run(fold, PATCH))
    assert (len(first._loaded), len(large._loaded)) == (2, 1)


def test_short_of_memory_the_maps_go_to_files_and_the_mask_is_the_same(model, monkeypatch):
    expected, mapped = run_ensemble(EXAM, model, device_name="cpu").mask.array, []
    monkeypatch.setattr(memory, "_SMALL_BYTES", 0)
    monkeypatch.setattr(memory, "free_bytes", lambda: 10**8)
    memmap = np.memmap
    monkeypatch.setattr(np, "memmap", lambda *a, **k: mapped.append(1) or memmap(*a, **k))
    np.testing.assert_array_equal(run_ensemble(EXAM, model, device_name="cpu").mask.array, expected)
    assert mapped


def test_too_little_memory_even_for_that_is_said_before_the_work(model, monkeypatch):
    monkeypatch.setattr(memory, "free_bytes", lambda: 200_000)
    with pytest.raises(MamaMiaError, match=r"Segmenting this exam.*GB of memory"):
        run_ensemble(EXAM, model, device_name="cpu")


@needs_cuda
@pytest.mark.parametrize(("spare_mb", "device"), [(150, "cuda"), (0, "cpu")])
def test_a_full_gpu_takes_a_slower_route(model, caplog, spare_mb, device):
    exam = noise_exam(axial_grid((200, 240, 240), (1.5, 1.2, 1.2)))
    expected = run_ensemble(exam, model, "preview", device_name="cuda")
    runners._resident.clear()
    torch.cuda.empty_cache()
    allowed = torch.cuda.memory_reserved() * bool(spare_mb) + spare_mb * 1e6
    torch.cuda.set_per_process_memory_fraction(allowed / torch.cuda.mem_get_info()[1])
    try:
        run = run_ensemble(exam, model, "preview", device_name="cuda")
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert "slower route" in caplog.text
    assert run.device == device
    assert dice(run.mask.array, expected.mask.array) > 0.99
