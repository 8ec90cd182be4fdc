"""Model folders as nnU-Net and FME write them, with random weights."""

import copy
import json

import numpy as np
import pytest
import torch
from nnunetv2.inference.predict_from_raw_data import nnUNetPredictor
from nnunetv2.utilities.get_network_from_plans import get_network_from_plans
from torchvision.models import video

from MamaMiaLib.training.shipped.demo_plans import PLANS

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
DEVICES = ["cpu", pytest.param("cuda", marks=needs_cuda)]
RESIDUAL = "dynamic_network_architectures.architectures.unet.ResidualEncoderUNet"


def tiny_plans(channels=1, transpose=(0, 1, 2), residual=False, **settings):
    plans = copy.deepcopy(PLANS)
    plans["transpose_forward"] = list(transpose)
    plans["transpose_backward"] = np.argsort(transpose).tolist()
    seen = {"mean": 200.0, "std": 90.0, "percentile_00_5": 20.0, "percentile_99_5": 400.0}
    plans["foreground_intensity_properties_per_channel"] = {str(n): seen for n in range(channels)}
    configuration = plans["configurations"]["3d_fullres"]
    configuration.update(
        patch_size=[16, 16, 16],
        spacing=[1.5, 1.2, 1.2],
        normalization_schemes=["ZScoreNormalization"] * channels,
        use_mask_for_norm=[False] * channels,
    )
    configuration.update(settings)
    arguments = configuration["architecture"]["arch_kwargs"]
    arguments.update(
        n_stages=2,
        features_per_stage=[4, 8],
        kernel_sizes=[[1, 3, 3], [3, 3, 3]],
        strides=[[1, 1, 1], [2, 2, 2]],
        n_conv_per_stage=[1, 1],
        n_conv_per_stage_decoder=[1],
        norm_op="torch.nn.modules.instancenorm.InstanceNorm3d",
    )
    if residual:
        configuration["architecture"]["network_class_name"] = RESIDUAL
        arguments["n_blocks_per_stage"] = arguments.pop("n_conv_per_stage")
    return plans


def write_nnunet(folder, plans=None, folds=(0, 1), kind="final", dataset=None, **extra):
    """A results folder. `extra` goes into every checkpoint."""
    plans = plans or tiny_plans()
    configuration = plans["configurations"]["3d_fullres"]
    channels = len(configuration["normalization_schemes"])
    dataset = {
        "channel_names": {str(n): "T1" for n in range(channels)},
        "labels": {"background": 0, "tumor": 1},
        "file_ending": ".nii.gz",
    } | (dataset or {})
    outputs = len(dataset["labels"]) - ("regions_class_order" in dataset)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "plans.json").write_text(json.dumps(plans))
    (folder / "dataset.json").write_text(json.dumps(dataset))
    described = configuration["architecture"]
    for seed, fold in enumerate(folds):
        torch.manual_seed(seed + 10 * (kind == "best"))
        network = get_network_from_plans(
            described["network_class_name"],
            described["arch_kwargs"],
            described["_kw_requires_import"],
            channels,
            outputs,
        )
        # Logits of a trained network's size. Tiny ones underflow in nnU-Net's half-precision sums.
        head = network.decoder.seg_layers[-1].weight.data
        head.sub_(head.mean(dim=1, keepdim=True)).mul_(30)
        checkpoint = {
            "network_weights": network.state_dict(),
            "trainer_name": "nnUNetTrainer",
            "init_args": {"configuration": "3d_fullres", "device": torch.device("cuda")},
            "inference_allowed_mirroring_axes": (0, 1, 2),
            "logging": {"ema_fg_dice": [np.float32(0.5), np.float64(0.6)]},
        } | extra
        (folder / f"fold_{fold}").mkdir(exist_ok=True)
        torch.save(checkpoint, folder / f"fold_{fold}" / f"checkpoint_{kind}.pth")
    return folder


def stock_labels(folder, volumes):
    """What nnU-Net's own predictor makes of these channels."""
    predictor = nnUNetPredictor(device=torch.device("cpu"), allow_tqdm=False)
    predictor.initialize_from_trained_model_folder(str(folder), None)
    properties = {"spacing": volumes[0].grid.spacing.astype(np.float32).tolist()}
    return predictor.predict_single_npy_array(np.stack([v.array for v in volumes]), properties)


def write_classifier(folder, key="mc3_18", size=(4, 16, 16), seed=0):
    """One member's folder. Returns its network."""
    torch.manual_seed(seed)
    network = getattr(video, key)(num_classes=2).eval()
    folder.mkdir(parents=True)
    config = {
        "model_key": key,
        "target_size": [n + 0.7 for n in size],
        "normalization": "zScoreFirstChannelBased",
    }
    (folder / "config.json").write_text(json.dumps(config))
    torch.save(network.state_dict(), folder / "best_model.pth")
    return network
