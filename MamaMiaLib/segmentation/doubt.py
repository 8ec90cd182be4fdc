"""Where the passes not yet run could still change the mask, judged by this case's own spread.

A tile's passes are a sample, without replacement, of its folds and mirrors. So each voxel's margin
has a standard error against the full ensemble's, and a chance of ending on the other side.
"""

import numpy as np
import torch
from scipy import ndimage

from MamaMiaLib.imaging.grid import bounds
from MamaMiaLib.segmentation.evidence import margin_of
from MamaMiaLib.segmentation.tally import Tally

#: A voxel this many standard errors from the threshold is decided.
DECIDED = 3.0
#: The outline is settled once this share of the mask's voxels is expected to change.
TOLERANCE = 0.015
#: Voxels that could be tumour count as one candidate lesion if their cells of this size touch.
_CELL = 4


def worth_of_next_pass(tally: Tally, members: int, searched: torch.Tensor) -> dict[int, float]:
    """For each tile that is worth another pass, how much doubt that pass would remove."""
    variances = _variance_shares(tally, members)
    margin = margin_of(tally.evidence(), tally.segmenter)
    variance = torch.full_like(margin, 1e-12)
    for tile, share in variances.items():
        variance[tally.tiles[tile]] += share
    scores = margin / variance.sqrt()
    possible = ((scores > -DECIDED) & searched).nonzero()
    risk = _open_risk(possible, scores[*possible.T])
    possible, urgency = possible[risk > 0], (risk / variance[*possible.T])[risk > 0]

    worth = {}
    for tile, share in variances.items():
        start, stop = (torch.tensor(end, device=margin.device) for end in bounds(tally.tiles[tile]))
        inside = ((possible >= start) & (possible < stop)).all(dim=1)
        removable = float((urgency[inside] * share[*(possible[inside] - start).T]).sum())
        passes = tally.passes(tile)
        if removable > 0:
            worth[tile] = removable * members / ((passes + 1) * (members - passes))
    return worth


def _variance_shares(tally: Tally, members: int) -> dict[int, torch.Tensor]:
    """What each unfinished tile adds to the variance of the blended margin."""
    typical = _typical_variance(tally)
    return {
        # The typical variance counts as one more observation: a few passes may agree by chance.
        tile: tally.share(tile).square_()
        * (seen.deviations + typical)
        * ((1 / seen.passes - 1 / members) / seen.passes)
        for tile, seen in tally.seen.items()
        if seen.passes < members
    }


def _typical_variance(tally: Tally) -> float:
    """The variance among members in the voxels that are nearest to the threshold."""
    total = weight = 0.0
    for seen in tally.seen.values():
        if seen.passes > 1:
            nearness = margin_of(seen.mean, tally.segmenter).abs().clamp_(max=60).neg_().exp_()
            total += float((nearness * seen.deviations).sum())
            weight += float(nearness.sum()) * (seen.passes - 1)
    return total / weight


def _open_risk(voxels: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
    """Each voxel's chance of changing side, or 0 where that no longer matters.

    It matters in a candidate lesion that has no decided voxel, however small the candidate is, and
    along the outline of the others until that has settled.
    """
    risk = torch.special.ndtr(-scores.abs()) * (scores < DECIDED)
    if not len(voxels):
        return risk
    cells = tuple((voxels // _CELL).T.cpu().numpy())
    occupied = np.zeros([axis.max() + 1 for axis in cells], bool)
    occupied[cells] = True
    candidates = torch.from_numpy(ndimage.label(occupied, np.ones((3, 3, 3)))[0][cells])
    candidates = candidates.to(scores.device)
    established = torch.isin(candidates, candidates[scores >= DECIDED].unique())
    if risk[established].sum() <= TOLERANCE * (scores > 0).sum():
        risk[established] = 0
    return risk
