"""One exam in the scene. All of its state is in a parameter node, so it is saved with the scene."""

import json
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from MamaMiaLib.exam.exam import Exam, LeftOut, Origin, Phase
from MamaMiaLib.imaging.box import Box
from MamaMiaLib.imaging.grid import Grid
from MamaMiaLib.imaging.volume import Volume
from MamaMiaLib.tasks import TASKS, Task
from MamaMiaSlicer.scene.volumes import fill_node, set_window, volume_of

KIND = "MamaMiaExam"
FORMAT_VERSION = 1


class Parameters:
    """Values as JSON in a parameter node."""

    node: Any

    def get(self, name: str, default: Any = None) -> Any:
        """A stored value."""
        text = self.node.GetParameter(name)
        return json.loads(text) if text else default

    def set(self, name: str, value: Any) -> None:
        """Store a value."""
        self.node.SetParameter(name, json.dumps(value))


@dataclass(frozen=True)
class Case(Parameters):
    """An exam's nodes, by role, and what the user has said of it."""

    node: Any

    @classmethod
    def all_in(cls, scene: Any) -> list["Case"]:
        """The exams that are whole and in a format which this version reads."""
        kind = "vtkMRMLScriptedModuleNode"
        nodes = (
            scene.GetNthNodeByClass(n, kind) for n in range(scene.GetNumberOfNodesByClass(kind))
        )
        return [cls(node) for node in nodes if node.GetModuleName() == KIND and cls(node).usable]

    @property
    def usable(self) -> bool:
        """Whether it is still in the scene, with its images."""
        return bool(
            self.get("FormatVersion") == FORMAT_VERSION
            and self.node.GetScene()
            and self.subtraction
            and self.subtraction.GetImageData()
            and (phases := self.part("Phases"))
            and phases.GetNumberOfDataNodes() == len(self.get("Sources"))
        )

    def part(self, role: str) -> Any:
        """The node with this role, or None."""
        return self.node.GetNodeReference(role)

    def parts(self, role: str) -> list[Any]:
        """All nodes with this role."""
        count = self.node.GetNumberOfNodeReferences(role)
        return list(filter(None, (self.node.GetNthNodeReference(role, n) for n in range(count))))

    def add_part(self, role: str, kind: str, name: str) -> Any:
        """A new node in this role, under the exam's transform and filed with its subtraction."""
        scene, subtraction = self.node.GetScene(), self.subtraction
        node = scene.AddNewNodeByClass(
            kind, scene.GetUniqueNameByString(f"{self.get('Id')} {name}")
        )
        self.node.AddNodeReferenceID(role, node.GetID())
        if subtraction:
            if node.IsA("vtkMRMLTransformableNode"):
                node.SetAndObserveTransformNodeID(subtraction.GetTransformNodeID())
            tree = scene.GetSubjectHierarchyNode()
            if study := tree.GetItemParent(tree.GetItemByDataNode(subtraction)):
                tree.CreateItem(study, node)
        return node

    @property
    def task(self) -> Task:
        """What is to be found in it."""
        return TASKS[self.get("Task", "breast")]

    @property
    def subtraction(self) -> Any:
        """The subtraction or the only image, whose geometry and transform stand for the exam's."""
        return self.part("Subtraction")

    @property
    def grid(self) -> Grid:
        """The grid of the exam's nodes."""
        return volume_of(self.subtraction).grid

    @property
    def order(self) -> list[int]:
        """The phases in use, pre-contrast first."""
        return self.get("Order") or list(range(len(self.get("Sources"))))

    def choose_phases(self, pre: int, post: int) -> None:
        """Make these the pre- and first post-contrast phase. Later phases follow as found."""
        later = [number for number in range(post + 1, len(self.get("Sources"))) if number != pre]
        self.set("Order", [pre, post, *later])
        self.show_subtraction(self.exam().reordered([pre, post]).subtraction)

    def show_subtraction(self, subtraction: Volume) -> None:
        """Put a subtraction into its node."""
        set_window(self.subtraction, subtraction)
        fill_node(self.subtraction, subtraction)

    def exam(self) -> Exam:
        """All phases, as they were found. It shares the nodes' voxels."""
        sequence, grid, box = self.part("Phases"), self.grid, self.get("BreastBox")
        return Exam(
            id=self.get("Id"),
            phases=tuple(
                Phase(Volume(volume_of(sequence.GetNthDataNode(number)).array, grid), source, time)
                for number, (source, time) in enumerate(self.get("Sources"))
            ),
            ordered_by=self.get("OrderedBy"),
            left_out=tuple(LeftOut(*item) for item in self.get("LeftOut")),
            study_date=self.get("StudyDate"),
            breast_box=box and Box(*map(np.array, box)),
            registered=self.get("Registered", False),
            task=self.task.name,
        )

    @property
    def is_from_dicom(self) -> bool:
        """Whether the first post-contrast phase is as it was read from DICOM files."""
        return bool(self.node.GetParameter(f"Origin{self.order[self.task.dynamic]}"))

    def origins(self) -> list[Origin | None]:
        """For each phase as found, where its DICOM images are."""
        stored = (self.get(f"Origin{number}") for number in range(len(self.get("Sources"))))
        return [one and Origin(tuple(one[0]), tuple(one[1]), *one[2:]) for one in stored]

    def for_worker(self, *, local: bool) -> dict[str, Any]:
        """What a worker needs to rebuild the exam as it is on disk, in the user's order.

        Paths may hold the patient's name, so only a worker on this machine is told them.
        """
        exam = self.exam()
        if local:
            pairs = zip(exam.phases, self.origins(), strict=True)
            exam = replace(exam, phases=tuple(replace(p, origin=origin) for p, origin in pairs))
        return {
            "exam": exam if local else replace(exam, left_out=_unnamed(exam.left_out)),
            "order": self.get("Order"),
            "storage_order": self.get("StorageOrder"),
        }

    @property
    def signature(self) -> tuple[Any, ...]:
        """Something that changes whenever the exam does, and differs between exams."""
        return (self.get("Key"), self.node.GetParameter("Order"), self.grid.affine.tobytes())


def _unnamed(left_out: tuple[LeftOut, ...]) -> tuple[LeftOut, ...]:
    return tuple(LeftOut("", item.reason) for item in left_out)
