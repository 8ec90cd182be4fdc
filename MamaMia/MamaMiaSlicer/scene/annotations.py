"""One lesion's figures in the views: its box, its longest diameter and its curve."""

from typing import Any

import numpy as np
from vtk.util import numpy_support

from MamaMiaSlicer.scene.case import Case
from MamaMiaSlicer.scene.frames import ras

_MARKUPS = {
    "LesionBox": ("vtkMRMLMarkupsROINode", "lesion box"),
    "Diameter": ("vtkMRMLMarkupsLineNode", "longest diameter"),
}
_CURVES = {
    "curve_percent": ("Most enhancing region", (0.7, 0.15, 0.12)),
    "mean_curve_percent": ("Whole lesion", (0.5, 0.5, 0.5)),
}


def hide_lesion(case: Case) -> None:
    """Take figures that no longer hold out of the views."""
    for role in _MARKUPS:
        if node := case.part(role):
            node.SetDisplayVisibility(False)
    if chart := case.part("Chart"):
        chart.RemoveAllPlotSeriesNodeIDs()


def show_lesion(case: Case, lesion: dict[str, Any], times_s: list[float] | None) -> None:
    """Draw a lesion of result.json."""
    hide_lesion(case)
    box, line = (_markup(case, role) for role in _MARKUPS)
    low, high = np.array(lesion["box"])
    box.SetCenter(ras((low + high) / 2))
    box.SetSize((high - low).tolist())
    line.RemoveAllControlPoints()
    for end in lesion["diameter_ends"]:
        line.AddControlPoint(ras(end))
    if lesion["kinetics"]:
        _plot(case, lesion["kinetics"], times_s)


def chart_of(case: Case) -> Any:
    """The chart of the enhancement curve."""
    if not (chart := case.part("Chart")):
        chart = case.add_part("Chart", "vtkMRMLPlotChartNode", "enhancement")
        chart.SetYAxisTitle("Enhancement (%)")
        chart.SetLegendVisibility(False)
        chart.SetTitleFontSize(11)
        chart.SetAxisTitleFontSize(11)
        chart.SetAxisLabelFontSize(10)
        chart.SetTitle("Hot spot (red), lesion (grey)")
    return chart


def _markup(case: Case, role: str) -> Any:
    if not (node := case.part(role)):
        node = case.add_part(role, *_MARKUPS[role])
        node.SetLocked(True)
        node.CreateDefaultDisplayNodes()
        display = node.GetDisplayNode()
        display.SetSelectedColor(0.2, 0.75, 0.3)
        display.SetPropertiesLabelVisibility(False)
        display.SetHandlesInteractive(False)
        display.SetFillVisibility(False)
        display.SetGlyphScale(1.2)
        display.SetVisibility3D(False)  # In a MIP it would only hide voxels.
    node.SetAndObserveTransformNodeID(case.subtraction.GetTransformNodeID())
    node.SetDisplayVisibility(True)
    return node


def _plot(case: Case, kinetics: dict[str, Any], times_s: list[float] | None) -> None:
    table = case.part("Curve") or case.add_part("Curve", "vtkMRMLTableNode", "curve")
    chart, axis = chart_of(case), "Time (s)" if times_s else "Phase"
    columns = {axis: times_s or range(len(kinetics["curve_percent"]))}
    columns |= {name: kinetics[key] for key, (name, _) in _CURVES.items()}
    table.RemoveAllColumns()
    for name, values in columns.items():
        column = numpy_support.numpy_to_vtk(np.array(values, float), deep=True)
        column.SetName(name)
        table.AddColumn(column)
    chart.SetXAxisTitle(axis)
    for key, (name, colour) in _CURVES.items():
        series = case.part(key) or case.add_part(key, "vtkMRMLPlotSeriesNode", name.lower())
        series.SetPlotType(series.PlotTypeScatter)
        series.SetColor(colour)
        series.SetAndObserveTableNodeID(table.GetID())
        series.SetXColumnName(axis)
        series.SetYColumnName(name)
        chart.AddAndObservePlotSeriesNodeID(series.GetID())
