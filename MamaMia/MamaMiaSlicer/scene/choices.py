"""The module's parameter node: the current exam, and the choices that outlast an exam."""

from typing import Any

from MamaMiaLib.tasks import TASKS, Task
from MamaMiaSlicer.scene.case import Case, Parameters


class Choices(Parameters):
    """Holds "Task", "Model", "PcrModel" and "Quality". Receptor status belongs to a `Case`."""

    def __init__(self, scene: Any) -> None:
        self._scene = scene

    @property
    def node(self) -> Any:
        """The node, which is made on first use."""
        node = self._scene.GetSingletonNode("MamaMia", "vtkMRMLScriptedModuleNode")
        if node is None:
            node = self._scene.CreateNodeByClass("vtkMRMLScriptedModuleNode")
            node.UnRegister(None)
            node.SetSingletonTag("MamaMia")
            node.SetModuleName("MamaMia")
            node = self._scene.AddNode(node)
        return node

    @property
    def task(self) -> Task:
        """The task for which the next exam is opened."""
        return TASKS[self.get("Task", "breast")]

    @property
    def case(self) -> Case | None:
        """The exam that the user is working on."""
        node = self.node.GetNodeReference("Exam")
        return Case(node) if node and Case(node).usable else None

    @case.setter
    def case(self, case: Case) -> None:
        self.node.SetNodeReferenceID("Exam", case.node.GetID())
        self.set("Task", case.task.name)
        for other in Case.all_in(self._scene):
            for node in (*other.parts("Masks"), *other.parts("Hint")):
                shown = other == case and node in (case.part("Mask"), case.part("Hint"))
                node.SetDisplayVisibility(shown)
