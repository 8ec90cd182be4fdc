"""Phases from volumes or a sequence that are already in the scene."""

from typing import Any

import numpy as np
import slicer

from MamaMiaLib.errors import MamaMiaError
from MamaMiaLib.exam.exam import Origin, Phase
from MamaMiaLib.tasks import BREAST, Task
from MamaMiaSlicer.scene.frames import between
from MamaMiaSlicer.scene.volumes import volume_of

_SECONDS = {"s": 1, "ms": 0.001}


def phases_among(nodes: list[Any], task: Task = BREAST) -> tuple[list[Phase], Any]:
    """The nodes' phases in order, in the frame of the first post-contrast one; and that one's node.

    A sequence's own data nodes are read, never its proxy, which only tells where it is shown.
    """
    items = [item for node in nodes for item in _items(node)]
    if len(items) <= task.dynamic:
        raise MamaMiaError(
            "Choose a sequence, or the pre-contrast volume and at least one later one."
        )
    reference = items[task.dynamic][1]
    phases = []
    for volume, shown, name, time in items:
        if not volume.GetImageData() or volume.GetImageData().GetNumberOfScalarComponents() != 1:
            raise MamaMiaError(f"{name} is not a grey-scale volume. Leave it out.")
        frame = between(shown, reference) if shown and reference else np.eye(4)
        phases.append(Phase(volume_of(volume, frame), name, time, _origin(volume)))
    return phases, reference


def _items(node: Any) -> list[tuple[Any, Any, str, float | None]]:
    """For each phase: the node with its voxels, the node with its transform, a name and a time."""
    if not node.IsA("vtkMRMLSequenceNode"):
        return [(node, node, node.GetName(), None)]
    browsers = node.GetScene().GetNodesByClass("vtkMRMLSequenceBrowserNode")
    browsers.UnRegister(None)
    proxy = next(filter(None, (browser.GetProxyNode(node) for browser in browsers)), None)
    count, unit = node.GetNumberOfDataNodes(), _SECONDS.get(node.GetIndexUnit())
    times: list[float | None] = [None] * count
    if unit and node.GetIndexType() == node.NumericIndex:
        seconds = np.array([node.GetNthIndexValue(n) for n in range(count)], float) * unit
        if (np.diff(seconds) > 1).all():  # Slicer's default index counts frames, but calls them s.
            times = (seconds - seconds[0]).tolist()
    return [
        (node.GetNthDataNode(n), proxy, f"{node.GetName()} [{n}]", times[n]) for n in range(count)
    ]


def _origin(volume: Any) -> Origin | None:
    """The files of a volume that Slicer's DICOM module loaded, one for each slice."""
    uids = (volume.GetAttribute("DICOM.instanceUIDs") or "").split()
    if len(uids) != volume.GetImageData().GetDimensions()[2]:
        return None
    files = tuple(map(slicer.dicomDatabase.fileForInstance, uids))
    if not all(files):
        return None
    return Origin(files, (0,) * len(files), slicer.dicomDatabase.seriesForFile(files[0]))
