"""The report's pictures, as data URLs. As radiologists read them, the patient's right is left."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from MamaMiaLib.export.pages import data_url
from MamaMiaLib.imaging.box import Box
from MamaMiaLib.imaging.grid import bounding_region
from MamaMiaLib.imaging.orientation import DICOM_ORDER, Plane, reoriented
from MamaMiaLib.imaging.volume import Volume
from MamaMiaLib.lesions.findings import Lesion
from MamaMiaLib.lesions.kinetics import Kinetics
from MamaMiaLib.lesions.labels import COLOURS
from MamaMiaLib.lesions.timing import Timing

_OPPOSITE = dict(zip("LRPASI", "RLAPIS", strict=True))


def lesion_views(subtraction: Volume, mask: Volume, lesion: Lesion) -> str:
    """The subtraction around a lesion in three planes, with the outline."""
    reach = max(40.0, 0.75 * lesion.longest_diameter_mm)
    region = Box.around(lesion.inner_point, reach).region(mask.grid) or mask.grid.whole
    subtraction, mask = subtraction[region], mask[region]
    white = 1.15 * np.percentile(subtraction.array[mask.array > 0], 98)
    figure = Figure((9, 3), facecolor="black")
    for index, (plane, code) in enumerate(DICOM_ORDER.items()):
        image, labels = reoriented(subtraction, code), reoriented(mask, code)
        number = round(image.grid.indices(lesion.inner_point)[0])
        axes = figure.add_axes((index / 3 + 0.003, 0, 1 / 3 - 0.006, 1))
        _show(axes, image.array[number], labels.array[number][None], image, plane, white)
        axes.set_title(plane, y=0, x=0.02, loc="left", color="silver", size=9)
    return data_url(figure)


def projection(subtraction: Volume, mask: Volume) -> str:
    """The subtraction's maximum from head to foot, with every lesion's outline."""
    image, labels = reoriented(subtraction, "LPS"), reoriented(mask, "LPS")
    maximum = image.array.max(axis=0)
    figure = Figure((4.5, 3), facecolor="black")
    axes = figure.add_axes((0, 0, 1, 1))
    _show(axes, maximum, labels.array, image, "axial", np.percentile(maximum, 99.7))
    axes.set_title("MIP", y=0, x=0.02, loc="left", color="silver", size=9)
    return data_url(figure)


def curve(kinetics: Kinetics, timing: Timing) -> str:
    """Enhancement over time, in the most enhancing region and in the whole lesion."""
    figure = Figure((4.5, 3), layout="constrained")
    axes = figure.add_subplot()
    moments = timing.times_s or range(len(kinetics.curve_percent))
    axes.plot(moments, kinetics.curve_percent, "o-", color="#b3261e", label="most enhancing region")
    axes.plot(moments, kinetics.mean_curve_percent, "s--", ms=4, color="grey", label="whole lesion")
    axes.set(xlabel="Time (s)" if timing.times_s else "Phase", ylabel="Enhancement (%)")
    if not timing.times_s:
        axes.set_xticks(moments)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="lower right")
    return data_url(figure)


def _show(
    axes: Axes, pixels: np.ndarray, labels: np.ndarray, of: Volume, plane: Plane, white: float
) -> None:
    """Draw pixels to scale, outline a stack of label slices, and mark the patient's directions."""
    _, row_mm, column_mm = of.grid.spacing
    axes.imshow(pixels, "gray", vmin=0, vmax=max(white, 1e-6), interpolation="bilinear")
    axes.set_aspect(row_mm / column_mm, adjustable="datalim")
    for label, colour in COLOURS.items():
        shadow = np.pad((labels == label).any(axis=0), 1)
        if bounding_region(shadow):
            rows, columns = (np.arange(size) - 1 for size in shadow.shape)
            axes.contour(columns, rows, shadow, [0.5], colors=[colour], linewidths=1)
    right, down = DICOM_ORDER[plane][0], DICOM_ORDER[plane][1]
    marks = {_OPPOSITE[right]: (0.04, 0.5), right: (0.96, 0.5), _OPPOSITE[down]: (0.5, 0.95)}
    for letter, place in marks.items():
        backing = {"color": "black", "alpha": 0.6, "pad": 1.5}
        style: dict[str, Any] = {"color": "white", "ha": "center", "va": "center", "weight": "bold"}
        axes.annotate(letter, place, xycoords="axes fraction", bbox=backing, **style)
    axes.set_axis_off()
