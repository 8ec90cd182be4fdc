"""nnU-Net plans for the demo's network: small enough to train and to run on two cores.

It has batch normalisation, since instance normalisation over so small a patch hides how strongly
something enhances.
"""

from typing import Any

from MamaMiaLib.phantom.marker import PHANTOM_KEY

CONFIGURATION = "3d_fullres"
MIRROR_AXES = (0, 1, 2)


def _resampling(of: str, order: int) -> dict[str, Any]:
    arguments = {"is_seg": of == "seg", "order": order, "order_z": 0, "force_separate_z": None}
    return {
        f"resampling_fn_{of}": "resample_data_or_seg_to_shape",
        f"resampling_fn_{of}_kwargs": arguments,
    }


DATASET: dict[str, Any] = {
    "channel_names": {"0": "subtraction"},
    "labels": {"background": 0, "tumour": 1},
    "file_ending": ".nii.gz",
    PHANTOM_KEY: True,
}

PLANS: dict[str, Any] = {
    "dataset_name": "Dataset900_Phantoms",
    "plans_name": "demoPlans",
    "image_reader_writer": "SimpleITKIO",
    "label_manager": "LabelManager",
    "transpose_forward": [0, 1, 2],
    "transpose_backward": [0, 1, 2],
    "foreground_intensity_properties_per_channel": {"0": {}},
    "configurations": {
        CONFIGURATION: {
            "data_identifier": "demoPlans_3d_fullres",
            "preprocessor_name": "DefaultPreprocessor",
            "batch_size": 2,
            "batch_dice": True,
            "patch_size": [32, 64, 64],
            "spacing": [2.5, 2.0, 2.0],
            "normalization_schemes": ["ZScoreNormalization"],
            "use_mask_for_norm": [False],
            **_resampling("data", 3),
            **_resampling("seg", 1),
            **_resampling("probabilities", 1),
            "architecture": {
                "network_class_name": (
                    "dynamic_network_architectures.architectures.unet.PlainConvUNet"
                ),
                "arch_kwargs": {
                    "n_stages": 4,
                    "features_per_stage": [8, 16, 24, 32],
                    "conv_op": "torch.nn.modules.conv.Conv3d",
                    "kernel_sizes": [[1, 3, 3], [3, 3, 3], [3, 3, 3], [3, 3, 3]],
                    "strides": [[1, 1, 1], [2, 2, 2], [2, 2, 2], [2, 2, 2]],
                    "n_conv_per_stage": [1, 2, 2, 2],
                    "n_conv_per_stage_decoder": [1, 1, 1],
                    "conv_bias": True,
                    "norm_op": "torch.nn.modules.batchnorm.BatchNorm3d",
                    "norm_op_kwargs": {"eps": 1e-5, "affine": True},
                    "dropout_op": None,
                    "dropout_op_kwargs": None,
                    "nonlin": "torch.nn.LeakyReLU",
                    "nonlin_kwargs": {"inplace": True},
                },
                "_kw_requires_import": ["conv_op", "norm_op", "dropout_op", "nonlin"],
            },
        }
    },
}


def plans_with(**settings: Any) -> dict[str, Any]:
    """The plans, with another spacing or patch."""
    return PLANS | {
        "configurations": {CONFIGURATION: PLANS["configurations"][CONFIGURATION] | settings}
    }
