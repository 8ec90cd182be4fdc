"""How far the ensemble's members disagree, and where."""

from dataclasses import dataclass

import numpy as np
import torch
from torch.nn import functional

from MamaMiaLib.segmentation.doubt import typical_variance
from MamaMiaLib.segmentation.evidence import margin_of
from MamaMiaLib.segmentation.tally import Tally

#: Less dissent than this is the tail of the assumed normal spread, not any member's opinion.
_FAINTEST = 0.02
#: Added to both sides of the Dice score, so that agreeing on no lesion is full agreement.
_SLACK_ML = 0.02
_SPOT_VOXELS = 4


@dataclass(frozen=True, eq=False)
class Dissent:
    """On the tally's grid, the share of members that would label each voxel the other way."""

    shares: torch.Tensor
    #: The Dice score that one member's mask is expected to reach against the ensemble's.
    agreement: float

    @property
    def worst_voxel(self) -> list[int] | None:
        """The most doubtful voxel of the spot that holds the most doubt, if there is any."""
        spots = functional.avg_pool3d(self.shares[None], _SPOT_VOXELS, ceil_mode=True)[0]
        corner = _highest(spots) * _SPOT_VOXELS
        spot = self.shares[*(slice(start, start + _SPOT_VOXELS) for start in corner.tolist())]
        voxel = corner + _highest(spot)
        return voxel.tolist() if spot.any() else None


def _highest(values: torch.Tensor) -> np.ndarray:
    return np.array(np.unravel_index(int(values.argmax()), values.shape))  # torch's imports sympy.


def dissent_of(tally: Tally, searched: torch.Tensor, voxel_ml: float) -> Dissent | None:
    """From the passes so far, unless no tile has had two."""
    if all(seen.passes == 1 for seen in tally.seen.values()):
        return None
    margin, typical = margin_of(tally.evidence(), tally.segmenter), typical_variance(tally)
    variance = torch.full_like(margin, 1e-12)
    for tile, seen in tally.seen.items():
        spread = (seen.deviations + typical).div_(seen.passes)
        variance[tally.tiles[tile]].addcmul_(tally.share(tile), spread)
    shares = torch.special.ndtr(variance.rsqrt_().mul_(margin.abs()).neg_())
    shares.masked_fill_((shares < _FAINTEST) | ~searched, 0)
    tumour = (margin > 0) & searched
    dropped, added = float(shares[tumour].sum()), float(shares.sum() - shares[tumour].sum())
    shared = 2 * (int(tumour.sum()) - dropped) + _SLACK_ML / voxel_ml
    return Dissent(shares, shared / (shared + dropped + added))
