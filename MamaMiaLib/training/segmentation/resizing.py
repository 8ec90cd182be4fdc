"""nnU-Net's preprocessing with the resize that inference uses, which is many times faster."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from nnunetv2.utilities.plans_handling.plans_handler import ConfigurationManager

from MamaMiaLib.importing.plans import resampling_of
from MamaMiaLib.segmentation.resampling import Resize

#: Between labels that fill a voxel equally, the nearest wins.
_TIE = 1e-4


class QuickConfiguration(ConfigurationManager):
    """Both methods take (channel, *shape), a new shape, and the old and new spacing."""

    def resampling_fn_data(
        self, images: np.ndarray, shape: Sequence[int], old: Sequence[float], new: Sequence[float]
    ) -> np.ndarray:
        """The images at the network's spacing."""
        rule = resampling_of(self.configuration, "data")
        resize = Resize.between((images.shape[1:], tuple(shape)), (old, new), rule)
        return torch.stack(list(map(resize, _tensor(images)))).numpy()

    def resampling_fn_seg(
        self, labels: np.ndarray, shape: Sequence[int], old: Sequence[float], new: Sequence[float]
    ) -> np.ndarray:
        """For each new voxel, the label that fills most of it."""
        rule, source = resampling_of(self.configuration, "seg"), _tensor(labels[0])
        resize, pick = (
            Resize.between((labels.shape[1:], tuple(shape)), (old, new), way)
            for way in (rule, replace(rule, order=0, order_z=0))
        )
        winner = (nearest := pick(source)).clone()
        most = torch.zeros_like(winner)
        for label in range(int(source.min()), int(source.max()) + 1):
            share = resize((source == label).float()).add_(nearest == label, alpha=_TIE)
            winner.masked_fill_(share > most, label)
            torch.maximum(most, share, out=most)
        return winner[None].numpy().astype(labels.dtype)


def _tensor(array: np.ndarray) -> torch.Tensor:
    return torch.from_numpy(np.ascontiguousarray(array, np.float32))
