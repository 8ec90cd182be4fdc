"""Mamba's selective scan: fused where mamba-ssm can run, and otherwise in chunks of bounded size.

The state is h[t] = exp(step[t] · rates) · h[t-1] + step[t] · write[t] · signal[t], from zero, and
the output is read[t] · h[t]. Sequences are (batch, tokens, features); rates are (features, states).
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import torch
from torch import Tensor

#: The states in a chunk. A CPU is quickest with what fits its cache, a GPU with few large calls.
CHUNK_STATES = {"cpu": 2**19, "cuda": 2**25, "mps": 2**23}
#: Decay beyond this changes nothing, and would lead to slow, denormal numbers.
_LEAST_DECAY = 1e-15


def selective_scan(
    signal: Tensor, step: Tensor, rates: Tensor, write: Tensor, read: Tensor
) -> Tensor:
    """The scan's output, shaped as the signal."""
    if signal.is_cuda and (fused := _fused_scan()):
        u, delta, b, c = (t.mT.contiguous() for t in (signal, step, write, read))
        return fused(u, delta, rates, b, c).mT
    return _ChunkedScan.apply(rates, signal, step, write, read)


@cache
def _fused_scan() -> Callable[..., Tensor] | None:
    try:
        import selective_scan_cuda  # noqa: F401 (mamba-ssm installs without it, too)
        from mamba_ssm.ops.selective_scan_interface import selective_scan_fn
    except ImportError:
        return None
    return selective_scan_fn


class _ChunkedScan(torch.autograd.Function):
    """It keeps only each chunk's first state, and makes the others again for the gradient.

    Whatever outlasts a chunk is allocated beforehand, or it would pin that chunk's freed memory.
    """

    @staticmethod
    def forward(context: Any, rates: Tensor, *sequences: Tensor) -> Tensor:
        batch, count, _ = (output := torch.empty_like(sequences[0])).shape
        size = max(CHUNK_STATES[rates.device.type] // (batch * rates.numel()), 1)
        context.chunks = [slice(start, start + size) for start in range(0, count, size)]
        firsts = output.new_zeros(len(context.chunks) + 1, batch, *rates.shape)
        for index, chunk in enumerate(context.chunks):
            parts = (sequence[:, chunk] for sequence in sequences)
            output[:, chunk], firsts[index + 1] = _scan_chunk(firsts[index], rates, *parts)
        context.save_for_backward(firsts, rates, *sequences)
        return output

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, ...]:
        firsts, rates, *sequences = context.saved_tensors
        of_state, of_rates = torch.zeros_like(firsts[0]), torch.zeros_like(rates)
        of_sequences = list(map(torch.empty_like, sequences))
        for index, chunk in reversed(list(enumerate(context.chunks))):
            inputs = (firsts[index], rates, *(sequence[:, chunk] for sequence in sequences))
            with torch.enable_grad():
                leaves = [tensor.detach().requires_grad_() for tensor in inputs]
                of_state, share, *parts = torch.autograd.grad(
                    _scan_chunk(*leaves), leaves, (gradient[:, chunk], of_state)
                )
            of_rates += share
            for whole, part in zip(of_sequences, parts, strict=True):
                whole[:, chunk] = part
        return of_rates, *of_sequences


def _scan_chunk(
    state: Tensor, rates: Tensor, signal: Tensor, step: Tensor, write: Tensor, read: Tensor
) -> tuple[Tensor, Tensor]:
    decay = (step[..., None] * rates).exp()
    states = _Recurrence.apply(decay, (step * signal)[..., None] * write[:, :, None], state)
    return (states * read[:, :, None]).sum(-1), states[:, -1]


class _Recurrence(torch.autograd.Function):
    """h[t] = decay[t] · h[t-1] + gain[t]. Its gradient is the same recurrence, run backwards."""

    @staticmethod
    def forward(context: Any, decay: Tensor, gain: Tensor, first: Tensor) -> Tensor:
        states = gain.clone()
        states[:, 0].addcmul_(decay[:, 0], first)
        _accumulate(decay, states)
        context.save_for_backward(decay, states, first)
        return states

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, ...]:
        decay, states, first = context.saved_tensors
        _accumulate(decay.flip(1).roll(1, 1), total := gradient.flip(1))
        total = total.flip(1)
        before = torch.cat([first[:, None], states[:, :-1]], 1)
        return before.mul_(total), total, total[:, 0] * decay[:, 0]


def _accumulate(decay: Tensor, values: Tensor) -> None:
    """Run the recurrence in place: on pairs of tokens first, and then on those between."""
    if (count := values.shape[1]) > 1:
        even, odd = slice(0, count - 1, 2), slice(1, count, 2)
        values[:, odd].addcmul_(decay[:, odd], values[:, even])
        _accumulate((decay[:, odd] * decay[:, even]).clamp_(min=_LEAST_DECAY), values[:, odd])
        values[:, 2::2].addcmul_(decay[:, 2::2], values[:, 1 : count - 1 : 2])
