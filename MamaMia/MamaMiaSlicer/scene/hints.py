"""The point or box with which the user says where the lesion is."""

from typing import Any

import numpy as np

from MamaMiaLib.imaging.box import Box
from MamaMiaSlicer.scene import frames
from MamaMiaSlicer.scene.case import Case

_KINDS = {"point": "vtkMRMLMarkupsFiducialNode", "box": "vtkMRMLMarkupsROINode"}
_COLOUR = (1.0, 0.85, 0.2)


def new_hint(case: Case, kind: str) -> Any:
    """An unplaced "point" or "box", in place of any earlier hint."""
    clear_hint(case)
    node = case.add_part("Hint", _KINDS[kind], f"search {kind}")
    node.CreateDefaultDisplayNodes()
    display = node.GetDisplayNode()
    display.SetSelectedColor(_COLOUR)
    display.SetTextScale(0)
    display.SetVisibility3D(False)
    display.SetFillVisibility(False)
    if kind == "point":
        node.SetMaximumNumberOfControlPoints(1)
        display.SetGlyphType(display.Cross2D)
    return node


def clear_hint(case: Case) -> None:
    """Remove the hint, if there is one."""
    if node := case.part("Hint"):
        node.GetScene().RemoveNode(node)


def hint_of(case: Case) -> dict[str, Any]:
    """The placed hint, as the option `point` or `box`."""
    node = case.part("Hint")
    if not node or not node.GetNumberOfDefinedControlPoints():
        return {}
    if not node.IsA(_KINDS["box"]):
        world = node.GetNthControlPointPositionWorld(0)
        return {"point": tuple(frames.from_world(world, case.subtraction).tolist())}
    if min(node.GetSize()) <= 0 or node.GetNumberOfDefinedControlPoints(True) > 1:
        return {}  # It is still being drawn.
    to_world = frames.to_array(node.GetObjectToWorldMatrix())
    middle = to_world[:3, 3]
    faces = middle + (to_world[:3, :3] * node.GetSize() / 2).T
    centre, *ends = (frames.from_world(point, case.subtraction) for point in (middle, *faces))
    return {"box": Box(centre, np.subtract(ends, centre))}


def hint_signature(case: Case) -> tuple[Any, ...]:
    """Something that changes whenever the hint does."""
    hint = hint_of(case)
    return (hint.get("point"), "box" in hint and hint["box"].corners.tobytes())
