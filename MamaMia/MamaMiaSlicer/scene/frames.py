"""Between Slicer's coordinates (RAS, under parent transforms) and the library's (LPS).

An exam is analysed in its own frame, the scanner's, so a parent transform changes no result.
"""

from typing import Any

import numpy as np
import slicer
import vtk
from numpy.typing import ArrayLike

from MamaMiaLib.errors import MamaMiaError

#: Between RAS and LPS, either way.
FLIP = np.diag([-1.0, -1.0, 1.0, 1.0])


def to_array(matrix: Any) -> np.ndarray:
    """A vtkMatrix4x4's elements."""
    return np.array([[matrix.GetElement(row, column) for column in range(4)] for row in range(4)])


def to_vtk(array: np.ndarray) -> Any:
    """A vtkMatrix4x4 with these elements."""
    matrix = vtk.vtkMatrix4x4()
    matrix.DeepCopy(array.ravel().tolist())
    return matrix


def ras(point: ArrayLike) -> list[float]:
    """A library point as a node under the exam's transform takes it."""
    return (FLIP[:3, :3] @ np.asarray(point)).tolist()


def between(node: Any, reference: Any) -> np.ndarray:
    """The RAS matrix from one node's frame to another's."""
    source, target = node.GetParentTransformNode(), reference.GetParentTransformNode()
    matrix = vtk.vtkMatrix4x4()
    if source is not target and not slicer.vtkMRMLTransformNode.GetMatrixTransformBetweenNodes(
        source, target, matrix
    ):
        raise MamaMiaError(
            f"A warping transform lies between {node.GetName()} and {reference.GetName()}. "
            "Harden it in the Transforms module."
        )
    return to_array(matrix)


def from_world(point: ArrayLike, reference: Any) -> np.ndarray:
    """A point in the views as a library point in a volume's frame."""
    local = [0.0] * 3
    reference.TransformPointFromWorld(np.asarray(point).tolist(), local)
    return np.array(ras(local))


def to_world(point: ArrayLike, reference: Any) -> list[float]:
    """A library point in a volume's frame as a point in the views."""
    world = [0.0] * 3
    reference.TransformPointToWorld(ras(point), world)
    return world


def placement(node: Any) -> tuple[Any, ...]:
    """Something that changes whenever a node's parent transforms do."""
    parent = node.GetParentTransformNode()
    return (parent.GetID(), parent.GetTransformToWorldMTime()) if parent else ()
