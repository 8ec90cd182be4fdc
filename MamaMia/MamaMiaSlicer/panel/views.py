"""Arranging Slicer's views for an exam."""

import asyncio
from functools import partial
from typing import Any

import slicer
from numpy.typing import ArrayLike

from MamaMiaLib.imaging.grid import Grid
from MamaMiaSlicer import startup
from MamaMiaSlicer.scene import frames
from MamaMiaSlicer.scene.annotations import chart_of
from MamaMiaSlicer.scene.case import Case

_BREATH_S = 0.02


async def show_exam(case: Case, centre: ArrayLike | None = None) -> None:
    """The image in three planes and as a MIP, and any curve. Slicer draws between steps."""
    if slicer.app.layoutManager() is None:
        return
    for step in (_lay_out, partial(_show_slices, centre=centre), _show_projection):
        await asyncio.sleep(_BREATH_S)
        if case.usable:
            step(case)


def show_phase(case: Case, number: int | None) -> None:
    """Show a phase in the slice views or, for None, the subtraction."""
    if number is not None and (browser := case.part("Browser")):
        browser.SetSelectedItemNumber(number)
    volume = case.subtraction if number is None else case.part("Phase")
    slicer.util.setSliceViewerLayers(background=volume, label=None)


def show_overlay(node: Any) -> None:
    """Lay a volume over the slices, or none."""
    slicer.util.setSliceViewerLayers(foreground=node, foregroundOpacity=0.6)


def shown_overlay() -> Any:
    """The volume that lies over the red view."""
    composite = slicer.mrmlScene.GetNodeByID("vtkMRMLSliceCompositeNodeRed")
    return composite and slicer.mrmlScene.GetNodeByID(composite.GetForegroundVolumeID() or "")


def shown_phase(case: Case) -> int | None:
    """The phase in the red view, if it shows one."""
    composite = slicer.mrmlScene.GetNodeByID("vtkMRMLSliceCompositeNodeRed")
    phase, browser = case.part("Phase"), case.part("Browser")
    shown = composite and phase and browser and composite.GetBackgroundVolumeID() == phase.GetID()
    return browser.GetSelectedItemNumber() if shown else None


def jump_to(case: Case, point: ArrayLike, *, centred: bool = False) -> None:
    """Bring the slices to a point of result.json."""
    world = frames.to_world(point, case.subtraction)
    slicer.modules.markups.logic().JumpSlicesToLocation(*world, centred)


def _lay_out(case: Case) -> None:
    startup.register_layout()
    manager = slicer.app.layoutManager()
    if not case.task.dynamic:
        manager.setLayout(slicer.vtkMRMLLayoutNode.SlicerLayoutFourUpView)
        return
    manager.setLayout(startup.LAYOUT)
    manager.plotWidget(0).mrmlPlotViewNode().SetPlotChartNodeID(chart_of(case).GetID())


def _show_slices(case: Case, centre: ArrayLike | None) -> None:
    show_phase(case, None)
    show_overlay(None)
    slicer.app.applicationLogic().FitSliceToAll()
    if centre is not None:
        jump_to(case, centre, centred=True)


def _show_projection(case: Case) -> None:
    logic = slicer.modules.volumerendering.logic()
    for other in Case.all_in(slicer.mrmlScene):
        if other != case and (
            display := logic.GetFirstVolumeRenderingDisplayNode(other.subtraction)
        ):
            display.SetVisibility(False)
    widget = slicer.app.layoutManager().threeDWidget(0)
    view = widget.mrmlViewNode()
    with slicer.util.NodeModify(view):
        view.SetRaycastTechnique(view.MaximumIntensityProjection)
        view.SetBackgroundColor(0, 0, 0)
        view.SetBackgroundColor2(0, 0, 0)
        view.SetUseDepthPeeling(False)  # With a MIP, some drivers draw garbage.
        view.SetBoxVisible(False)
        view.SetAxisLabelsVisible(False)
        view.SetOrientationMarkerType(view.OrientationMarkerTypeAxes)
        view.SetRenderMode(view.Orthographic)
    display = logic.CreateDefaultVolumeRenderingNodes(case.subtraction)
    white = case.subtraction.GetDisplayNode().GetWindowLevelMax()
    look = display.GetVolumePropertyNode().GetVolumeProperty()
    look.ShadeOff()
    look.GetScalarOpacity().RemoveAllPoints()
    look.GetScalarOpacity().AddSegment(0, 1, white, 1)
    look.GetRGBTransferFunction().RemoveAllPoints()
    look.GetRGBTransferFunction().AddRGBSegment(0, 0, 0, 0, 1.3 * white, 1, 1, 1)
    display.SetVisibility(True)
    _look_from_the_feet(widget.threeDView(), case, case.grid)


def _look_from_the_feet(view: Any, case: Case, grid: Grid) -> None:
    centre = frames.to_world(grid.corners.mean(axis=0), case.subtraction)
    width, depth, _ = grid.corners.max(axis=0) - grid.corners.min(axis=0)
    camera = view.cameraNode()
    camera.SetFocalPoint(centre)
    camera.SetPosition(*centre[:2], centre[2] - 500)  # Slicer reopens scenes clipped for this.
    camera.SetViewUp(0, 1, 0)
    view.mrmlViewNode().SetFieldOfView(max(depth, width * view.height / max(view.width, 1)) / 2)
    camera.ResetClippingRange()
