"""From nnU-Net's plans and data set description to what inference needs, and back."""

import warnings
from typing import Any, cast

import numpy as np
from nnunetv2.utilities.label_handling.label_handling import LabelManager
from nnunetv2.utilities.plans_handling.plans_handler import PlansManager

from MamaMiaLib.errors import MamaMiaError
from MamaMiaLib.models.card import Channel, Normalisation, Resampling, Segmenter
from MamaMiaLib.models.model import parse
from MamaMiaLib.networks.unet import PARTS

_STATISTICS = ("percentile_00_5", "percentile_99_5", "mean", "std")
_NORMALISATIONS: dict[str, Normalisation] = {
    "ZScoreNormalization": "z-score",
    "CTNormalization": "clipped",
    "RescaleTo01Normalization": "unit range",
    "NoNormalization": "none",
}


def segmenter_from_plans(
    plans: dict[str, Any],
    dataset: dict[str, Any],
    configuration: str,
    mirror_axes: tuple[int, ...],
    label: str | None = None,
) -> Segmenter:
    """Describe one configuration. `label` names the tumour where there are several labels."""
    with warnings.catch_warnings(action="ignore"):  # nnU-Net warns as it upgrades old plans.
        settings = PlansManager(plans).get_configuration(configuration).configuration
    if len(settings["patch_size"]) != 3:
        raise MamaMiaError(f"'{configuration}' is a 2-D model. Add a 3-D one, such as 3d_fullres.")
    if settings.get("previous_stage"):
        raise MamaMiaError(
            f"'{configuration}' is the second stage of a cascade and cannot run alone. "
            "Add 3d_fullres or 3d_lowres."
        )
    if settings["preprocessor_name"] != "DefaultPreprocessor":
        raise _not_standard("preprocessor", settings["preprocessor_name"])
    labels = LabelManager(dataset["labels"], dataset.get("regions_class_order"))
    fields = {
        "architecture": settings["architecture"]["network_class_name"],
        "arguments": settings["architecture"]["arch_kwargs"],
        "channels": [
            _channel(i, settings, plans) for i in range(len(settings["use_mask_for_norm"]))
        ],
        "transpose": plans["transpose_forward"],
        "spacing": settings["spacing"],
        "patch": settings["patch_size"],
        "mirror_axes": mirror_axes,
        "image_resampling": resampling_of(settings, "data"),
        "logit_resampling": resampling_of(settings, "probabilities"),
        "tumour_outputs": _tumour_outputs(labels, label),
        "regions": labels.has_regions,
    }
    return parse(Segmenter, fields, "plans.json")


def plan_like(segmenter: Segmenter, plans: dict[str, Any], settings: dict[str, Any]) -> None:
    """Change plans and their configuration so that they go on training a model as it is."""
    if segmenter.tumour_outputs != (False, True) or segmenter.regions:
        raise MamaMiaError("That model has other labels than tumour. Start from one that has not.")
    schemes = {name: scheme for scheme, name in _NORMALISATIONS.items()}
    kinds = [channel.normalisation.removeprefix("masked ") for channel in segmenter.channels]
    plans["transpose_forward"] = segmenter.transpose
    plans["transpose_backward"] = np.argsort(segmenter.transpose).tolist()
    plans["foreground_intensity_properties_per_channel"] = {
        str(index): dict(zip(_STATISTICS, channel.statistics or (), strict=False))
        for index, channel in enumerate(segmenter.channels)
    }
    settings |= {
        "spacing": segmenter.spacing,
        "patch_size": segmenter.patch,
        "batch_size": 2,
        "normalization_schemes": [schemes[cast(Normalisation, kind)] for kind in kinds],
        "use_mask_for_norm": [c.normalisation == "masked z-score" for c in segmenter.channels],
        "architecture": {
            "network_class_name": segmenter.architecture,
            "arch_kwargs": segmenter.arguments,
            "_kw_requires_import": [name for name in PARTS if name in segmenter.arguments],
        },
    }
    resamplings = {"data": segmenter.image_resampling, "probabilities": segmenter.logit_resampling}
    for of, way in resamplings.items():
        given = {"order": way.order, "order_z": way.order_z, "force_separate_z": way.separate_z}
        settings[f"resampling_fn_{of}_kwargs"] |= given


def _not_standard(part: str, name: str) -> MamaMiaError:
    return MamaMiaError(
        f"The plans name the {part} '{name}', which MamaMia does not have, and it runs no code "
        "from a model folder. Use a model with nnU-Net's standard preprocessing."
    )


def _channel(index: int, settings: dict[str, Any], plans: dict[str, Any]) -> Channel:
    scheme = settings["normalization_schemes"][index]
    if scheme not in _NORMALISATIONS:
        raise _not_standard("normalisation", scheme)
    if scheme == "CTNormalization":
        seen = plans["foreground_intensity_properties_per_channel"][str(index)]
        return Channel("clipped", tuple(seen[name] for name in _STATISTICS))
    if scheme == "ZScoreNormalization" and settings["use_mask_for_norm"][index]:
        return Channel("masked z-score")
    return Channel(_NORMALISATIONS[scheme])


def resampling_of(settings: dict[str, Any], of: str) -> Resampling:
    """How a configuration resamples "data", "seg" or "probabilities"."""
    function, given = settings[f"resampling_fn_{of}"], settings[f"resampling_fn_{of}_kwargs"]
    if function == "resample_data_or_seg_to_shape":
        order = given.get("order", 3)
        return Resampling(order, given.get("order_z", 0), given.get("force_separate_z", False))
    if function == "resample_torch_fornnunet" and given.get("mode", "linear") == "linear":
        return Resampling(1, 0, given.get("force_separate_z"))
    raise _not_standard("resampling", function)


def _tumour_outputs(labels: LabelManager, label: str | None) -> list[bool]:
    named = {
        name.casefold(): {int(v) for v in (value if isinstance(value, list) else [value])}
        for name, value in labels.label_dict.items()
        if name not in ("background", "ignore")
    }
    wanted = [name.strip().casefold() for name in label.split(",")] if label else list(named)
    if not set(wanted) <= set(named) or (label is None and len(named) != 1):
        raise MamaMiaError(
            f"The model's labels are: {', '.join(named)}. Say which is the tumour, or which "
            "together are, with --label NAME[,NAME]."
        )
    tumour = set().union(*(named[name] for name in wanted))
    outputs = labels.regions_class_order if labels.has_regions else labels.all_labels
    return [int(value) in tumour for value in outputs]
