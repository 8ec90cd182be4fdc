"""The MRML adapter runs here on Kitware's slicer-core: real nodes, and no application."""

import pytest

slicer = pytest.importorskip("slicer", reason="slicer-core is not installed")

from MamaMiaSlicer.scene.opening import create_case  # noqa: E402


@pytest.fixture
def scene():
    scene = slicer.vtkMRMLScene()
    logic = slicer.vtkMRMLApplicationLogic()
    logic.SetMRMLScene(scene)
    logics = [
        getattr(slicer, f"vtkSlicer{name}Logic")()
        for name in ("Markups", "SegmentationsModule", "Sequences")
    ]
    for module in logics:
        module.SetMRMLApplicationLogic(logic)
        module.SetMRMLScene(scene)
    yield scene
    scene.Clear(True)


@pytest.fixture
def case(scene, phantom):
    return create_case(scene, phantom.exam, "LPS", True, phantom.exam.subtraction)


@pytest.fixture
def transform(scene):
    """Turns by a right angle about z, then moves by (10, 20, 30)."""
    import vtk

    motion = vtk.vtkTransform()
    motion.Translate(10, 20, 30)
    motion.RotateZ(90)
    node = scene.AddNewNodeByClass("vtkMRMLLinearTransformNode")
    node.SetMatrixTransformToParent(motion.GetMatrix())
    return node
