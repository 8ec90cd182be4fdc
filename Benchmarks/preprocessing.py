"""Bringing a training case to FME's spacing: against nnU-Net's own preprocessor.

python Benchmarks/preprocessing.py
"""

import numpy as np
from nnunetv2.preprocessing.preprocessors.default_preprocessor import DefaultPreprocessor
from nnunetv2.utilities.plans_handling.plans_handler import PlansManager
from plans import plans_of
from timing import compare, timed

from MamaMiaLib import make_phantom
from MamaMiaLib.phantom.generator import GRIDS
from MamaMiaLib.training.segmentation.resizing import QuickConfiguration
from MamaMiaLib.training.shipped.demo_plans import CONFIGURATION, DATASET


def main():
    """Time both on one exam, and compare what they make."""
    phantom, plans = make_phantom(31, grid=GRIDS["clinical"]), PlansManager(plans_of("fme"))
    image, labels = phantom.exam.subtraction, (phantom.truth.array != 0).astype(np.int8)
    stock = plans.get_configuration(CONFIGURATION)

    def run(configuration):
        case = (image.array[None], labels[None], {"spacing": image.grid.spacing.tolist()})
        return DefaultPreprocessor(False).run_case_npy(*case, plans, configuration, DATASET)

    ours, made = timed(lambda: run(QuickConfiguration(stock.configuration)))
    theirs, expected = timed(lambda: run(stock))
    compare("Preprocessing", ours, theirs)
    print(f"Largest difference: {np.abs(made[0] - expected[0]).max():.1e}")
    print(f"Labels that differ: {np.sum(made[1] != expected[1])} of {made[1].size}")


if __name__ == "__main__":
    main()
