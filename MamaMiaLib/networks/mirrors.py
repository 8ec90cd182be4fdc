"""Test-time mirroring."""

import itertools


def mirrors(axes: tuple[int, ...]) -> list[tuple[int, ...]]:
    """Every combination of these spatial axes, from none to all, counted from a tensor's end."""
    return [
        tuple(axis - 3 for axis in chosen)
        for count in range(len(axes) + 1)
        for chosen in itertools.combinations(axes, count)
    ]
