"""FME's augmentation of a resized clip."""

import math

from batchgeneratorsv2.transforms.intensity.brightness import (
    BrightnessAdditiveTransform,
    MultiplicativeBrightnessTransform,
)
from batchgeneratorsv2.transforms.intensity.contrast import ContrastTransform
from batchgeneratorsv2.transforms.intensity.gamma import GammaTransform
from batchgeneratorsv2.transforms.intensity.gaussian_noise import GaussianNoiseTransform
from batchgeneratorsv2.transforms.noise.gaussian_blur import GaussianBlurTransform
from batchgeneratorsv2.transforms.spatial.low_resolution import SimulateLowResolutionTransform
from batchgeneratorsv2.transforms.spatial.mirroring import MirrorTransform
from batchgeneratorsv2.transforms.spatial.spatial import SpatialTransform
from batchgeneratorsv2.transforms.utils.compose import ComposeTransforms
from batchgeneratorsv2.transforms.utils.random import RandomTransform


def augmentation(size: tuple[int, int, int]) -> ComposeTransforms:
    """The steps in their order, each with its probability. Each phase draws its own parameters."""
    apart = {"synchronize_channels": False, "p_per_channel": 1}
    turning = {"p_rotation": 0.25, "rotation": (0, 2 * math.pi)}
    scaling = {"p_scaling": 0.3, "scaling": (0.7, 1.3)}
    steps = (
        (0.5, MirrorTransform((0, 1, 2))),
        (0.1, GaussianNoiseTransform((0, 1), **apart)),
        (0.2, GaussianBlurTransform((0.5, 1), **apart)),
        (0.15, MultiplicativeBrightnessTransform((0.75, 1.25), **apart)),
        (0.15, BrightnessAdditiveTransform(0, 10, **apart)),
        (0.15, ContrastTransform((0.75, 1.25), preserve_range=False, **apart)),
        (0.25, SimulateLowResolutionTransform((0.5, 1), False, False, ignore_axes=())),
        (0.4, GammaTransform((0.7, 1.5), p_invert_image=0.25, p_retain_stats=1, **apart)),
        (0.1, SpatialTransform(size, 0, random_crop=False, **turning, **scaling)),
    )
    return ComposeTransforms([RandomTransform(step, chance) for chance, step in steps])
