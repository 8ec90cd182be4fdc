"""Calibrating a classifier's scores, and judging predictions with intervals."""

from collections.abc import Callable

import numpy as np
from scipy import special, stats
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

from MamaMiaLib.models.card import Calibration
from MamaMiaLib.validation import Figure


def bootstrapped(name: str, statistic: Callable[..., float], *samples: np.ndarray) -> Figure:
    """A statistic of per-case samples, with its 95% interval from 1,000 resamplings."""
    low, high = stats.bootstrap(
        samples, statistic, n_resamples=1000, paired=True, vectorized=False, method="percentile",
        rng=0,
    ).confidence_interval  # fmt: skip
    return Figure(name, round(float(statistic(*samples)), 4), (round(low, 4), round(high, 4)))


def classification_figures(
    outcomes: np.ndarray, probabilities: np.ndarray, threshold: float
) -> tuple[Figure, ...]:
    """Discrimination, balanced accuracy at a threshold, and calibration."""
    decisions = probabilities > threshold
    return (
        bootstrapped("AUC", metrics.roc_auc_score, outcomes, probabilities),
        bootstrapped("balanced accuracy", metrics.balanced_accuracy_score, outcomes, decisions),
        bootstrapped("Brier score", metrics.brier_score_loss, outcomes, probabilities),
    )


def fit_calibration(outcomes: np.ndarray, scores: np.ndarray) -> Calibration:
    """Platt scaling of scores for cases that the networks have not seen."""
    fit = LogisticRegression(C=1e4).fit(special.logit(scores)[:, None], outcomes)
    return Calibration(round(fit.coef_.item(), 6), round(fit.intercept_.item(), 6))
