"""A model's uncertainty map, as a volume that belongs to a mask and can be laid over the slices."""

from typing import Any

import slicer

from MamaMiaLib.imaging.volume import Volume
from MamaMiaSlicer.scene.labelmaps import placed
from MamaMiaSlicer.scene.mask import Mask
from MamaMiaSlicer.scene.volumes import fill_node, volume_of

_ROLE = "MamaMia.Uncertainty"
#: The percentages of dissenting members that are coloured. At 50 the members are split evenly.
_SHOWN = (5, 50)


def uncertainty_node(mask: Mask) -> Any:
    """The volume node of a mask's map, if it has one."""
    node = mask.node.GetNodeReference(_ROLE)
    return node if node and node.GetImageData() else None


def read_uncertainty(mask: Mask) -> Volume | None:
    """A copy of a mask's map, cropped from the exam's grid."""
    node = uncertainty_node(mask)
    return node and Volume(volume_of(node).array.copy(), volume_of(node).grid)


def write_uncertainty(mask: Mask, percent: Volume | None) -> None:
    """Replace a mask's map, or remove it."""
    if earlier := mask.node.GetNodeReference(_ROLE):
        scene, kind = earlier.GetScene(), "vtkMRMLSliceCompositeNode"
        for number in range(scene.GetNumberOfNodesByClass(kind)):
            view = scene.GetNthNodeByClass(number, kind)
            if view.GetForegroundVolumeID() == earlier.GetID():  # Slicer would show another.
                view.SetForegroundVolumeID(None)
        scene.RemoveNode(earlier)
    if percent is None:
        return
    node = mask.case.add_part("Uncertainty", "vtkMRMLScalarVolumeNode", "uncertainty")
    mask.node.SetNodeReferenceID(_ROLE, node.GetID())
    fill_node(node, placed(percent, mask.case.grid))
    node.CreateDefaultDisplayNodes()
    display = node.GetDisplayNode()
    with slicer.util.NodeModify(display):
        display.SetAndObserveColorNodeID("vtkMRMLColorTableNodeYellow")
        display.AutoWindowLevelOff()
        display.SetWindowLevelMinMax(-_SHOWN[1], _SHOWN[1])
        display.SetThreshold(_SHOWN[0], 100)
        display.ApplyThresholdOn()
