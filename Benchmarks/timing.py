"""Timing two ways of doing one thing."""

import time

import torch


def timed(work):
    """The seconds that a call takes, and its value."""
    start, value = time.perf_counter(), work()
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter() - start, value


def compare(step, ours, theirs):
    """Print both times and their ratio."""
    print(f"{step}: {ours:.2f} s against {theirs:.2f} s, {theirs / ours:.1f} times", flush=True)
