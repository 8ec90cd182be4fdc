"""Mamba's selective scan: fused where mamba-ssm can run, and otherwise in chunks of bounded size.

The state is h[t] = exp(step[t] · rates) · h[t-1] + step[t] · write[t] · signal[t], from zero, and
the output is read[t] · h[t]. Sequences are (batch, tokens, features); rates are (features, states).
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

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
    state = signal.new_zeros(len(signal), *rates.shape)
    tokens, outputs = max(CHUNK_STATES[signal.device.type] // state.numel(), 1), []
    for chunk in zip(*(t.split(tokens, 1) for t in (signal, step, write, read)), strict=True):
        if torch.is_grad_enabled():  # Each chunk's states are made again for its gradient.
            output, state = checkpoint(
                _scan_chunk, state, rates, *chunk, use_reentrant=False, preserve_rng_state=False
            )
        else:
            output, state = _scan_chunk(state, rates, *chunk)
        outputs.append(output)
    return torch.cat(outputs, 1)


@cache
def _fused_scan() -> Callable[..., Tensor] | None:
    try:
        import selective_scan_cuda  # noqa: F401 (mamba-ssm installs without it, too)
        from mamba_ssm.ops.selective_scan_interface import selective_scan_fn
    except ImportError:
        return None
    return selective_scan_fn


def _scan_chunk(
    state: Tensor, rates: Tensor, signal: Tensor, step: Tensor, write: Tensor, read: Tensor
) -> tuple[Tensor, Tensor]:
    decay = (step[..., None] * rates).exp()
    states = _Recurrence.apply(decay, (step * signal)[..., None] * write[:, :, None], state)
    return (states * read[:, :, None]).sum(-1), states[:, -1].clone()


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
