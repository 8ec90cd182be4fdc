"""The plots of an evaluation, as data URLs."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas
from matplotlib.lines import Line2D
from sklearn.metrics import roc_curve

from MamaMiaLib.evaluation.statistics import proportion
from MamaMiaLib.export.pages import data_url
from MamaMiaLib.validation import Figure

_LIMITS = (-0.02, 1.02)
_MARKERS = "osD^v<>P"


def _axes(height: float = 3.6, **settings: object) -> tuple[Canvas, Axes]:
    canvas = Canvas((5.4, height), layout="constrained")
    axes = canvas.add_subplot(**settings)
    axes.spines[["top", "right"]].set_visible(False)
    return canvas, axes


def _with_errors(figures: Sequence[Figure]) -> tuple[np.ndarray, np.ndarray]:
    values = np.array([figure.value for figure in figures])
    ends = np.array([figure.interval or (figure.value,) * 2 for figure in figures])
    return values, np.abs(ends.T - values)


def _legend(canvas: Canvas, lines: Sequence[Line2D], names: Sequence[str]) -> None:
    """Names are users' text, so a dollar sign starts no formula."""
    legend = canvas.legend(
        lines,
        names,
        loc="outside upper center",
        ncols=min(len(names), 4),
        frameon=False,
        fontsize=8,
    )
    for text in legend.get_texts():
        text.set_parse_math(False)


def roc(outcomes: np.ndarray, scores: np.ndarray, decided: np.ndarray) -> str:
    """The ROC curve, with the true and false positive rate of the decisions."""
    canvas, axes = _axes(
        xlim=_LIMITS, ylim=_LIMITS, xlabel="False positive rate", ylabel="True positive rate"
    )
    axes.plot((0, 1), (0, 1), ":", color="grey")
    axes.plot(*roc_curve(outcomes, scores)[:2], label="scores")
    axes.plot(*decided[::-1], "o", label="decisions")
    axes.legend(frameon=False, loc="lower right")
    return data_url(canvas)


def calibration(outcomes: np.ndarray, scores: np.ndarray) -> str:
    """The pCR rate against the score, in up to ten groups of about equal size."""
    count = int(np.clip(len(scores) // 15, 2, 10))
    bins = np.digitize(scores, np.quantile(scores, np.arange(1, count) / count))
    groups = [bins == number for number in np.unique(bins)]
    rates = [proportion("", int(outcomes[group].sum()), int(group.sum())) for group in groups]
    canvas, axes = _axes(
        xlim=_LIMITS, ylim=_LIMITS, xlabel="Mean score", ylabel="Observed pCR rate"
    )
    axes.plot((0, 1), (0, 1), ":", color="grey")
    axes.errorbar([scores[group].mean() for group in groups], *_with_errors(rates), fmt="o-")
    return data_url(canvas)


def histogram(values: np.ndarray, label: str) -> str:
    """How values from 0 to 1 are spread over the cases."""
    canvas, axes = _axes(xlabel=label, ylabel="Cases")
    axes.hist(values, 20, range=(0, 1), rwidth=0.9)
    axes.locator_params("y", integer=True)
    return data_url(canvas)


def by_subgroup(names: Sequence[str], series: Mapping[str, Sequence[Figure]]) -> str:
    """A row for each subgroup, with its figures."""
    canvas, axes = _axes(1 + 0.26 * len(names), xlim=_LIMITS)
    lines = []
    for index, figures in enumerate(series.values()):
        values, errors = _with_errors(figures)
        places = np.arange(len(names)) + 0.25 * (index - (len(series) - 1) / 2)
        lines.append(axes.errorbar(values, places, xerr=errors, fmt=_MARKERS[index], ms=4)[0])
    axes.set_yticks(range(len(names)), names, fontsize=9)
    axes.invert_yaxis()
    _legend(canvas, lines, list(series))
    return data_url(canvas)


def by_size(bins: Sequence[str], series: Mapping[str, Sequence[Figure]], label: str) -> str:
    """A line for each model, across the lesions' diameters."""
    canvas, axes = _axes(4, ylim=_LIMITS, xlabel="Diameter in mm (lesions)", ylabel=label)
    lines = []
    for index, figures in enumerate(series.values()):
        places = np.arange(len(bins)) + 0.5 * (index - (len(series) - 1) / 2) / len(series)
        style = {"marker": _MARKERS[index % len(_MARKERS)], "ms": 3.5, "lw": 1.2, "elinewidth": 0.4}
        lines.append(axes.errorbar(places, *_with_errors(figures), **style)[0])  # type: ignore[arg-type]
    axes.set_xticks(range(len(bins)), bins, fontsize=7.5)
    _legend(canvas, lines, list(series))
    return data_url(canvas)
