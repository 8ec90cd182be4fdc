"""The two published configurations, with random weights: for what a pass costs."""

import copy

from MamaMiaLib.importing.plans import segmenter_from_plans
from MamaMiaLib.networks.unet import build_unet
from MamaMiaLib.training.shipped.demo_plans import CONFIGURATION, DATASET, MIRROR_AXES, PLANS
from MamaMiaLib.training.shipped.demo_segmenter import FOLDS, save_fold, start_folder

INPUTS = {"fme": "subtraction", "baseline": "first-post"}


def plans_of(name):
    """nnU-Net's plans for FME's ResEncL or for MAMA-MIA's baseline."""
    plans = copy.deepcopy(PLANS)
    settings = plans["configurations"][CONFIGURATION]
    network, stages = settings["architecture"], 7 if name == "fme" else 6
    arguments = network["arch_kwargs"]
    arguments.update(
        n_stages=stages,
        features_per_stage=[32, 64, 128, 256, 320, 320, 320][:stages],
        norm_op="torch.nn.modules.instancenorm.InstanceNorm3d",
    )
    if name == "fme":
        settings.update(spacing=[2.0, 0.7, 0.7], patch_size=[80, 256, 256])
        plain = network["network_class_name"]
        network["network_class_name"] = plain.replace("PlainConv", "ResidualEncoder")
        del arguments["n_conv_per_stage"]
        arguments.update(
            kernel_sizes=[[1, 3, 3]] + [[3, 3, 3]] * 6,
            strides=[[1, 1, 1], [1, 2, 2], *[[2, 2, 2]] * 4, [1, 2, 2]],
            n_blocks_per_stage=[1, 3, 4, 6, 6, 6, 6],
            n_conv_per_stage_decoder=[1] * 6,
        )
    else:
        settings.update(spacing=[1.0, 1.0, 1.0], patch_size=[128, 128, 128])
        arguments.update(
            kernel_sizes=[[3, 3, 3]] * 6,
            strides=[[1, 1, 1], *[[2, 2, 2]] * 5],
            n_conv_per_stage=[2] * 6,
            n_conv_per_stage_decoder=[2] * 5,
        )
    return plans


def write_full_size(folder, name):
    """An nnU-Net results folder with five folds."""
    start_folder(folder, plans := plans_of(name), 0)
    segmenter = segmenter_from_plans(plans, DATASET, CONFIGURATION, MIRROR_AXES)
    for fold in range(FOLDS):
        save_fold(build_unet(segmenter), folder, fold)
    return folder
