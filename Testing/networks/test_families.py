"""The brain-metastasis study's networks."""

import numpy as np
import pytest
import torch

from MamaMiaLib import ImportChoices, Options, add_model, analyze
from MamaMiaLib.imaging.grid import region_between
from MamaMiaLib.importing.plans import segmenter_from_plans
from MamaMiaLib.networks.families import scan
from MamaMiaLib.networks.families.mixer import Mixer
from MamaMiaLib.networks.runners import CPU, with_members
from MamaMiaLib.networks.unet import build_unet
from MamaMiaLib.phantom.brain import HEAD_GRIDS, make_brain_phantom, without_skull
from MamaMiaLib.progress import UNOBSERVED
from MamaMiaLib.training.segmentation.recipes import RECIPES
from MamaMiaLib.training.shipped.demo_plans import DATASET
from MamaMiaLib.training.shipped.demo_segmenter import case_of, save_fold, start_folder

from support.exams import dice
from support.models import DEVICES, tiny_plans
from support.vectors import vector

PUBLISHED = {
    "patch": [128] * 3,
    "features_per_stage": [32, 64, 128, 256, 320, 320],
    "kernel_sizes": [[3] * 3] * 6,
    "strides": [[1] * 3] + [[2] * 3] * 5,
}


@pytest.mark.parametrize("device", DEVICES)
def test_the_mixer_is_mambas(device):
    block = vector("mamba_block")
    mixer = Mixer(block["d_model"], block["d_state"])
    mixer.load_state_dict({name: torch.tensor(value) for name, value in block["weights"].items()})
    output = mixer.to(device)(torch.tensor([block["input"]], device=device))
    torch.testing.assert_close(output[0].cpu(), torch.tensor(block["output"]), atol=1e-4, rtol=0)


def scan_inputs(tokens, dtype=torch.float64):
    torch.manual_seed(tokens)
    signal, step, write, read = (torch.rand(2, tokens, n, dtype=dtype) for n in (3, 3, 2, 2))
    inputs = (signal - 0.5, step, -torch.rand(3, 2, dtype=dtype), write, read)
    return [tensor.requires_grad_() for tensor in inputs]


@pytest.mark.parametrize("tokens", [1, 2, 7, 16])
def test_the_scan_is_the_recurrence_with_its_gradients_across_chunks(tokens, monkeypatch):
    monkeypatch.setitem(scan.CHUNK_STATES, "cpu", 2 * 3 * 2 * 5)
    signal, step, rates, write, read = inputs = scan_inputs(tokens)
    state, expected = 0, []
    for t in range(tokens):
        gain = (step * signal)[:, t, :, None] * write[:, t, None]
        state = (step[:, t, :, None] * rates).exp() * state + gain
        expected.append((state * read[:, t, None]).sum(-1))
    torch.testing.assert_close(scan.selective_scan(*inputs), torch.stack(expected, 1))
    assert torch.autograd.gradcheck(scan.selective_scan, inputs)


def test_the_scan_keeps_no_tokens_states_for_its_gradient():
    kept, inputs = {}, scan_inputs(200_000, torch.float32)

    def keep(tensor):
        kept[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
        return tensor

    with torch.autograd.graph.saved_tensors_hooks(keep, lambda tensor: tensor):
        scan.selective_scan(*inputs)
    assert 0.99 < sum(kept.values()) / sum(tensor.nbytes for tensor in inputs) < 1.01


@pytest.mark.parametrize("name", [name for name, recipe in RECIPES.items() if recipe.network])
def test_the_networks_have_the_published_size(name):
    with torch.device("meta"):
        network = RECIPES[name].network(1, 2, deep_supervision=True, **PUBLISHED)
    counts = {key.replace("_", ""): count for key, count in vector("parameter_counts").items()}
    assert sum(tensor.numel() for tensor in network.parameters()) == counts[name.replace("-", "")]


@pytest.mark.parametrize("name", [name for name, recipe in RECIPES.items() if recipe.network])
def test_each_learns_a_phantom_and_is_the_same_after_saving_and_importing(name, tmp_path):
    phantom = without_skull(make_brain_phantom(lesions=[24], grid=HEAD_GRIDS["tiny"]))
    plans = tiny_plans(spacing=[3.25, 2.75, 2.25], patch_size=[16, 16, 16])
    configuration = plans["configurations"]["3d_fullres"]
    configuration["architecture"]["arch_kwargs"]["features_per_stage"] = [8, 16]
    RECIPES[name].adapt(configuration)
    segmenter = segmenter_from_plans(plans, DATASET, "3d_fullres", (0, 1, 2))
    case = case_of(phantom, segmenter)
    size, shape = np.array(configuration["patch_size"]), np.array(case.pair.shape[1:])
    start = np.clip(case.centres["lesion"][0] - size / 2, 0, shape - size).astype(int)
    image, truth = case.pair[None, :, *region_between(start, start + size)].split(1, dim=1)

    torch.manual_seed(0)
    optimiser = torch.optim.Adam((network := build_unet(segmenter)).parameters(), 0.01)
    for _ in range(60):
        tumour = network(image).diff(dim=1).sigmoid()
        if dice(tumour > 0.5, truth > 0.5) > 0.8:
            break
        optimiser.zero_grad()
        (-(tumour * truth).sum() / (tumour.square() + truth).sum()).backward()
        optimiser.step()
    else:
        pytest.fail("It has not learnt the lesion")

    start_folder(tmp_path / "results", plans, 1)
    save_fold(network, tmp_path / "results", 0)
    model = add_model(tmp_path / "results", name, ImportChoices("image"))
    with torch.inference_mode():
        loaded = with_members(model, CPU, UNOBSERVED, lambda members: members.run(0, image))
        torch.testing.assert_close(loaded, network.eval()(image), atol=1e-3, rtol=1e-3)
    options = Options(model=name, quality="preview", point=phantom.lesions[0].centre)
    assert analyze(phantom.exam, options).mask.array[phantom.truth.array != 0].any()
