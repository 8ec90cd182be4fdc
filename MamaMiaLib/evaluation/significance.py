"""Two-sided tests on paired figures. Pairs with a NaN are left out; too few pairs give NaN."""

import numpy as np
from scipy import stats


def mcnemar(only_first: int, only_second: int) -> float:
    """The exact p value, from the cases that only one of two models got right."""
    total = only_first + only_second
    return float(stats.binomtest(only_first, total).pvalue) if total else 1.0


def wilcoxon(first: np.ndarray, second: np.ndarray) -> float:
    """The signed-rank test's p value."""
    differences = (first - second)[np.isfinite(first - second)].round(12)
    if not differences.any():
        return 1.0 if differences.size else np.nan
    return float(stats.wilcoxon(differences[differences != 0]).pvalue)


def spearman(first: np.ndarray, second: np.ndarray) -> tuple[float, float]:
    """The rank correlation, and its p value."""
    pairs = np.array([first, second])[:, np.isfinite(first + second)]
    if pairs.shape[1] < 3 or not np.ptp(pairs, axis=1).all():
        return np.nan, np.nan
    result = stats.spearmanr(*pairs)
    return float(result.statistic), float(result.pvalue)
