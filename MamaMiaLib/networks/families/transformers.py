"""MONAI's UNETR and SwinUNETR. Neither has deep supervision or mixed precision."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from MamaMiaLib.errors import require_extra
from MamaMiaLib.networks.families.mixer import full_precision


class _FromMonai(nn.Module):
    def __init__(self, name: str, channels: int, classes: int, **arguments: Any) -> None:
        super().__init__()
        require_extra("monai", "brain")
        device = torch.get_default_device()
        with torch.device("cpu"):  # MONAI reads tensors as it builds, which "meta" ones forbid.
            from monai.networks import nets

            self.network = getattr(nets, name)(
                in_channels=channels, out_channels=classes, **arguments
            )
        self.to(device)

    def forward(self, image: Tensor) -> Tensor:
        with full_precision(image):
            return self.network(image)


class UNETR(_FromMonai):
    """A vision transformer with a convolutional decoder. A width of 32 is the published size."""

    def __init__(
        self,
        input_channels: int,
        num_classes: int,
        patch: Sequence[int],
        features_per_stage: Sequence[int],
        **_: Any,
    ) -> None:
        width = features_per_stage[0]
        sizes = {"feature_size": width // 2, "hidden_size": 24 * width, "mlp_dim": 96 * width}
        super().__init__("UNETR", input_channels, num_classes, img_size=tuple(patch), **sizes)


class SwinUNETR(_FromMonai):
    """A Swin transformer with a convolutional decoder. A width of 32 is the published size."""

    def __init__(
        self, input_channels: int, num_classes: int, features_per_stage: Sequence[int], **_: Any
    ) -> None:
        features = 12 * math.ceil(features_per_stage[0] / 8)
        super().__init__("SwinUNETR", input_channels, num_classes, feature_size=features)
