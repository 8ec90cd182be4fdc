"""The two published configurations, and the exams on which they are timed."""

import copy

import numpy as np

from MamaMiaLib.importing.plans import segmenter_from_plans
from MamaMiaLib.phantom.fields import centred_grid
from MamaMiaLib.training.demo_plans import CONFIGURATION, DATASET, MIRROR_AXES, PLANS

#: A 340 mm field of view, which FME's patch covers with 18 tiles.
BILATERAL = centred_grid((352, 352, 160), (0.9659, 0.9659, 1.2), np.array([0, 60, 0]))
INPUTS = {"fme": "subtraction", "baseline": "first-post"}
#: Widths change between the same stages as at full size, so that both have the same layers.
_NARROW = [8, 16, 24, 16, 8, 8, 8]


def plans_of(name, *, narrow=False):
    """nnU-Net's plans for FME's ResEncL or for MAMA-MIA's baseline."""
    plans = copy.deepcopy(PLANS)
    settings = plans["configurations"][CONFIGURATION]
    network, stages = settings["architecture"], 7 if name == "fme" else 6
    arguments = network["arch_kwargs"]
    arguments.update(
        n_stages=stages,
        features_per_stage=(_NARROW if narrow else [32, 64, 128, 256, 320, 320, 320])[:stages],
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


def segmenter_of(name, *, narrow=False):
    """The same plans, as MamaMia reads them."""
    return segmenter_from_plans(plans_of(name, narrow=narrow), DATASET, CONFIGURATION, MIRROR_AXES)
