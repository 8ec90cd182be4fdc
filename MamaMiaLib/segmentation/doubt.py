"""Where the passes not yet run could still change the mask, judged by this case's own spread.

A tile's passes are a sample, without replacement, of its folds and mirrors. So each voxel's margin
has a standard error against the full ensemble's, and a chance of ending on the other side.
"""

import torch

from MamaMiaLib.imaging.grid import bounds
from MamaMiaLib.segmentation.evidence import margin_of
from MamaMiaLib.segmentation.tally import Tally

#: A voxel this many standard errors from the threshold is decided.
DECIDED = 3.0
#: The outline is settled once this share of the mask's voxels is expected to change.
TOLERANCE = 0.015
_NEIGHBOURS = torch.cartesian_prod(*[torch.arange(-1, 2)] * 3)


def worth_of_next_pass(tally: Tally, members: int, searched: torch.Tensor) -> dict[int, float]:
    """For each tile that is worth another pass, how much doubt that pass would remove."""
    variances = _variance_shares(tally, members)
    margin = margin_of(tally.evidence(), tally.segmenter)
    variance = torch.full_like(margin, 1e-12)
    for tile, share in variances.items():
        variance[tally.tiles[tile]] += share
    scores = margin / variance.sqrt()
    possible = ((scores > -DECIDED) & searched).nonzero()
    risk = _open_risk(possible, scores[*possible.T], margin)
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
    typical = typical_variance(tally)
    return {
        # The typical variance counts as one more observation: a few passes may agree by chance.
        tile: tally.share(tile).square_()
        * (seen.deviations + typical)
        * ((1 / seen.passes - 1 / members) / seen.passes)
        for tile, seen in tally.seen.items()
        if seen.passes < members
    }


def typical_variance(tally: Tally) -> float:
    """The variance among members in the voxels that are nearest to the threshold."""
    total = weight = 0.0
    for seen in tally.seen.values():
        if seen.passes > 1:
            nearness = margin_of(seen.mean, tally.segmenter).abs().clamp_(max=60).neg_().exp_()
            total += float((nearness * seen.deviations).sum())
            weight += float(nearness.sum()) * (seen.passes - 1)
    return total / weight


def _open_risk(voxels: torch.Tensor, scores: torch.Tensor, margin: torch.Tensor) -> torch.Tensor:
    """Each voxel's chance of changing side, or 0 where that no longer matters.

    It matters everywhere until the outline has settled, and after that at each peak of the margin
    that lies below the threshold: there a whole lesion may be missing, however small.
    """
    risk = torch.special.ndtr(-scores.abs()) * (scores < DECIDED)
    if risk.sum() > TOLERANCE * (scores > 0).sum():
        return risk
    below = voxels[scores <= 0]
    around = (below[:, None] + _NEIGHBOURS.to(below.device)).clamp(min=0)
    around = around.minimum(around.new_tensor(margin.shape) - 1)
    peaks = torch.zeros_like(scores, dtype=torch.bool)
    peaks[scores <= 0] = margin[*below.T] >= margin[*around.movedim(-1, 0)].amax(1)
    return risk * peaks
