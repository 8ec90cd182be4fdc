import numpy as np
import pytest
from nnunetv2.utilities.plans_handling.plans_handler import ConfigurationManager
from scipy import ndimage

from MamaMiaLib.training.segmentation.resizing import QuickConfiguration

from support.models import tiny_plans


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ((1.2, 1, 1), (2, 0.7, 0.7)),
        ((4, 1, 1), (2.5, 0.8, 0.8)),
        ((1, 1, 5), (1.3, 1.3, 5)),
        ((1, 1, 1), (1, 1, 1)),
    ],
)
def test_a_case_is_resized_as_nnunet_does_it(old, new):
    settings = tiny_plans()["configurations"]["3d_fullres"]
    noise = np.random.default_rng(0).normal(size=(2, 21, 30, 37)).astype(np.float32)
    images = ndimage.gaussian_filter(noise, (0, 2, 2, 2))
    labels = (np.digitize(images[:1], (-0.05, 0.05)) - 1).astype(np.int8)
    how = (np.round(np.divide(old, new) * images.shape[1:]).astype(int), old, new)
    ours, theirs = QuickConfiguration(settings), ConfigurationManager(settings)
    np.testing.assert_allclose(
        ours.resampling_fn_data(images, *how), theirs.resampling_fn_data(images, *how), atol=1e-5
    )
    resized, expected = ours.resampling_fn_seg(labels, *how), theirs.resampling_fn_seg(labels, *how)
    assert resized.dtype == expected.dtype
    assert np.mean(resized != expected) < 0.002
