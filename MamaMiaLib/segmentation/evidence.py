"""Reading a network's outputs as evidence for tumour.

Evidence is linear in the logits, so it can be averaged and resampled as nnU-Net does with them.
For the usual two classes it is a single channel, which halves that work.
"""

import torch

from MamaMiaLib.models.card import Segmenter


def evidence_of(logits: torch.Tensor, segmenter: Segmenter) -> torch.Tensor:
    """One channel per foreground class or region; positive where it beats the background."""
    return logits if segmenter.regions else logits[1:] - logits[0]


def tumour_channels(segmenter: Segmenter) -> tuple[bool, ...]:
    """Which channels of the evidence stand for tumour."""
    return segmenter.tumour_outputs[0 if segmenter.regions else 1 :]


def margin_of(evidence: torch.Tensor, segmenter: Segmenter) -> torch.Tensor:
    """By how much tumour wins: positive exactly where nnU-Net would give a tumour label."""
    is_tumour = tumour_channels(segmenter)
    if len(is_tumour) == 1:
        return evidence[0]
    if segmenter.regions:  # Each region is painted over those before it.
        margin = torch.full_like(evidence[0], -torch.inf)
        for channel, tumour in zip(evidence, is_tumour, strict=True):
            margin = margin.maximum(channel) if tumour else margin.minimum(-channel)
        return margin
    chosen = torch.tensor(is_tumour, device=evidence.device)
    rival = 0 if all(is_tumour) else evidence[~chosen].amax(0).clamp(min=0)
    return evidence[chosen].amax(0) - rival
