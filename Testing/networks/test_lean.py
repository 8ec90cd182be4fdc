import copy

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from MamaMiaLib.importing.plans import segmenter_from_plans
from MamaMiaLib.networks import slabs, winograd
from MamaMiaLib.networks.lean import make_lean
from MamaMiaLib.networks.unet import build_unet
from MamaMiaLib.networks.video import ARCHITECTURES, build_video_network
from MamaMiaLib.training.shipped.demo_plans import CONFIGURATION, DATASET

from support.models import DEVICES, tiny_plans

CPU = torch.device("cpu")


@torch.no_grad()
def difference(network, images, device=CPU):
    """Between the lean network's output and the plain one's, as a share of the largest value."""
    network, images = network.eval().to(device), images.to(device)
    for layer in network.modules():
        if isinstance(layer, nn.BatchNorm3d | nn.InstanceNorm3d):
            for values in (*layer.parameters(), *layer.buffers()):
                values.copy_(torch.rand(values.shape) + 0.5)
    with torch.autocast("cuda", enabled=device != CPU):
        lean = make_lean(copy.deepcopy(network), device)(images)
    plain = network(images)
    assert lean.shape == plain.shape
    return (lean - plain).abs().max() / plain.abs().max()


@given(
    st.sampled_from([(3, 3, 3), (3, 3, 3), (1, 3, 3), (3, 1, 1), (1, 1, 1), (3, 7, 7)]),
    st.sampled_from([1, 1, (1, 2, 2), 2]),
    st.tuples(st.integers(1, 3), *[st.integers(1, 11)] * 3),
    st.booleans(),
    st.sampled_from([1, 700, 9000]),
)
def test_any_convolution_gives_torchs_result_in_slabs_of_any_size(
    kernel, stride, shape, bias, slab_values
):
    torch.manual_seed(0)
    layer = nn.Conv3d(32, 40, kernel, stride, [size // 2 for size in kernel], bias=bias)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(slabs, "_SLAB_VALUES", slab_values)
        patch.setattr(winograd, "_BATCH_VALUES", slab_values)
        patch.setattr(winograd, "_FEWEST_VOXELS", 0)
        assert difference(nn.Sequential(layer), torch.randn(shape[0], 32, *shape[1:])) < 2e-5


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("residual", [False, True])
@pytest.mark.parametrize("norm", ["InstanceNorm3d", "BatchNorm3d"])
def test_a_lean_unet_computes_what_the_plain_one_does(residual, norm, device):
    plans = tiny_plans(residual=residual)
    arguments = plans["configurations"][CONFIGURATION]["architecture"]["arch_kwargs"]
    arguments.update(features_per_stage=[32, 48], norm_op=f"torch.nn.{norm}")
    torch.manual_seed(0)
    network = build_unet(segmenter_from_plans(plans, DATASET, CONFIGURATION, ()))
    found = difference(network, torch.randn(1, 1, 22, 40, 48), torch.device(device))
    assert found < (1e-4 if device == "cpu" else 1e-2)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("architecture", ARCHITECTURES)
@pytest.mark.parametrize("bfloat", [False, True])
def test_a_lean_classifier_computes_what_the_plain_one_does(
    architecture, device, bfloat, monkeypatch
):
    if bfloat and not torch.cpu._is_avx512_bf16_supported():
        pytest.skip("needs a CPU with AVX-512 BF16")
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: bfloat)
    torch.manual_seed(0)
    network, clips = build_video_network(architecture), torch.randn(2, 3, 7, 38, 38)
    exact = device == "cpu" and not bfloat
    assert difference(network, clips, torch.device(device)) < (1e-4 if exact else 2e-2)


def test_a_full_size_patch_is_normalised_without_losing_digits():
    torch.manual_seed(0)
    network = nn.Sequential(nn.Conv3d(1, 8, 1), nn.InstanceNorm3d(8, affine=True))
    patch = torch.randn(1, 1, 80, 256, 256) / 20 - 0.3
    patch[..., 100:130, 100:130] += 5
    assert difference(network, patch) < 1e-4
