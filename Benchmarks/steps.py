"""Single steps against nnU-Net's, on a CPU, with a network of FME's size and random weights.

python Benchmarks/steps.py
"""

import copy
import time

import numpy as np
import torch
from nnunetv2.preprocessing.preprocessors.default_preprocessor import DefaultPreprocessor
from nnunetv2.utilities.plans_handling.plans_handler import PlansManager

from MamaMiaLib.importing.plans import segmenter_from_plans
from MamaMiaLib.networks.runners import Folds
from MamaMiaLib.networks.unet import build_unet
from MamaMiaLib.phantom.generator import GRIDS, make_phantom
from MamaMiaLib.segmentation.preprocessing import NetworkSpace
from MamaMiaLib.training.demo_plans import CONFIGURATION, DATASET, MIRROR_AXES, PLANS


def fme_plans():
    """ResEncL at FME's spacing and patch size."""
    plans = copy.deepcopy(PLANS)
    settings = plans["configurations"][CONFIGURATION]
    settings.update(spacing=[2.0, 0.7, 0.7], patch_size=[80, 256, 256])
    network = settings["architecture"]
    network["network_class_name"] = network["network_class_name"].replace(
        "PlainConv", "ResidualEncoder"
    )
    del network["arch_kwargs"]["n_conv_per_stage"]
    network["arch_kwargs"].update(
        n_stages=7,
        features_per_stage=[32, 64, 128, 256, 320, 320, 320],
        kernel_sizes=[[1, 3, 3]] + [[3, 3, 3]] * 6,
        strides=[[1, 1, 1], [1, 2, 2], *[[2, 2, 2]] * 4, [1, 2, 2]],
        n_blocks_per_stage=[1, 3, 4, 6, 6, 6, 6],
        n_conv_per_stage_decoder=[1] * 6,
        norm_op="torch.nn.modules.instancenorm.InstanceNorm3d",
    )
    return plans


def compare(step, ours, theirs):
    """Print both times and the largest difference, and return our result."""
    results, seconds = [], []
    for work in (ours, theirs):
        start = time.perf_counter()
        results.append(np.asarray(work()))
        seconds.append(time.perf_counter() - start)
    difference = np.abs(results[0] - results[1]).max() / np.abs(results[1]).max()
    print(
        f"{step}: {seconds[0]:.1f} s against {seconds[1]:.1f} s, "
        f"{seconds[1] / seconds[0]:.1f} times sooner; relative difference {difference:.0e}",
        flush=True,
    )
    return results[0]


@torch.inference_mode()
def main():
    """Preprocess a bilateral exam, and run one pass."""
    plans = PlansManager(fme_plans())
    segmenter = segmenter_from_plans(plans.plans, DATASET, CONFIGURATION, MIRROR_AXES)
    exam = make_phantom(22, grid=GRIDS["clinical"], times_s=(0, 120)).exam.subtraction
    case = (exam.array[None], None, {"spacing": exam.grid.spacing.tolist()}, plans)
    settings = plans.get_configuration(CONFIGURATION)
    image = compare(
        "Preprocessing",
        lambda: NetworkSpace([exam], segmenter).image(),
        lambda: DefaultPreprocessor(False).run_case_npy(*case, settings, DATASET)[0],
    )
    network, patch = build_unet(segmenter).eval(), torch.from_numpy(image[:, :80, :256, :256])
    folds = Folds([network], segmenter, torch.device("cpu"))
    print(f"Forecast for one pass: {folds.seconds_per_pass:.1f} s")
    compare("One pass", lambda: folds.logits(0, patch), lambda: network(patch[None])[0])


if __name__ == "__main__":
    main()
