"""Figures with their intervals. Each statistic works along the last axis, on all resamplings."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from MamaMiaLib.validation import Figure

_RESAMPLINGS, _AT_ONCE = 1000, 50


def bootstrapped(name: str, statistic: Callable[..., np.ndarray], *samples: ArrayLike) -> Figure:
    """A statistic of per-case samples, with its 95% interval from 1,000 resamplings of them."""
    arrays, rng = [np.asarray(sample) for sample in samples], np.random.default_rng(0)
    count = len(arrays[0])
    if not count:
        return Figure(name, float("nan"))
    draws = (rng.integers(count, size=(_AT_ONCE, count)) for _ in range(_RESAMPLINGS // _AT_ONCE))
    with np.errstate(divide="ignore", invalid="ignore"):  # A resampling may hold one class only.
        value = float(statistic(*arrays))
        spread = np.concatenate([statistic(*(array[d] for array in arrays)) for d in draws])
    spread = spread[np.isfinite(spread)]
    if count < 2 or not spread.size:
        return Figure(name, value)
    low, high = np.percentile(spread, [2.5, 97.5]).tolist()
    return Figure(name, value, (low, high))


def mean_of(name: str, values: ArrayLike) -> Figure:
    """The mean, with its interval."""
    return bootstrapped(name, lambda sample: sample.mean(-1), values)


def median_of(name: str, values: ArrayLike) -> Figure:
    """The median, with its interval."""
    return bootstrapped(name, lambda sample: np.median(sample, axis=-1), values)


def proportion(name: str, hits: int, total: int) -> Figure:
    """A share, with its 95% Wilson interval."""
    if not total:
        return Figure(name, float("nan"))
    low, high = stats.binomtest(hits, total).proportion_ci(method="wilson")
    return Figure(name, hits / total, (float(low), float(high)))


def auc(outcomes: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The area under the ROC curve."""
    positives, negatives = outcomes.sum(-1), (~outcomes).sum(-1)
    ranks = (stats.rankdata(scores, axis=-1) * outcomes).sum(-1)
    return (ranks - positives * (positives + 1) / 2) / (positives * negatives)


def rate(decisions: np.ndarray, among: np.ndarray) -> np.ndarray:
    """The share of positive decisions among some cases."""
    return (decisions & among).sum(-1) / among.sum(-1)


def balanced_accuracy(outcomes: np.ndarray, decisions: np.ndarray) -> np.ndarray:
    """The mean of sensitivity and specificity."""
    return (rate(decisions, outcomes) + 1 - rate(decisions, ~outcomes)) / 2


def classification_figures(
    outcomes: ArrayLike, probabilities: ArrayLike, decisions: ArrayLike
) -> tuple[Figure, ...]:
    """Discrimination, the decisions' balanced accuracy, and calibration."""
    truth = np.asarray(outcomes, bool)
    return (
        bootstrapped("AUC", auc, truth, probabilities),
        bootstrapped("balanced accuracy", balanced_accuracy, truth, np.asarray(decisions, bool)),
        mean_of("Brier score", np.square(np.subtract(probabilities, truth))),
        bootstrapped("observed/expected", lambda o, e: o.sum(-1) / e.sum(-1), truth, probabilities),
    )
