"""Making an exam's nodes."""

import uuid
from dataclasses import astuple
from typing import Any

import slicer

from MamaMiaLib.exam.exam import Exam
from MamaMiaLib.imaging.volume import Volume
from MamaMiaSlicer.scene.case import FORMAT_VERSION, KIND, Case
from MamaMiaSlicer.scene.volumes import fill_node, set_window


def create_case(
    scene: Any,
    exam: Exam,
    storage_order: str,
    phantom: bool,
    subtraction: Volume,
    beside: Any = None,
) -> Case:
    """Put an exam into the scene. `beside` is a volume whose transform and study it shares.

    The exam must be right-handed, or Slicer would flip some of its nodes when it reopens them.
    """
    title = f"{exam.title}, registered" if exam.registered else exam.title
    case = Case(scene.AddNewNodeByClass("vtkMRMLScriptedModuleNode", title))
    case.node.SetModuleName(KIND)
    box = exam.breast_box
    facts: dict[str, Any] = {
        "FormatVersion": FORMAT_VERSION,
        "Key": uuid.uuid4().hex,
        "Task": exam.task,
        "Id": exam.id,
        "StudyDate": exam.study_date,
        "Sources": [(phase.source, phase.time_s) for phase in exam.phases],
        "OrderedBy": exam.ordered_by,
        "LeftOut": [(item.source, item.reason) for item in exam.left_out],
        "BreastBox": box and (box.centre.tolist(), box.half_edges.tolist()),
        "StorageOrder": storage_order,
        "Phantom": phantom,
        "Registered": exam.registered,
    }
    facts |= {f"Origin{n}": astuple(p.origin) for n, p in enumerate(exam.phases) if p.origin}
    for name, value in facts.items():
        case.set(name, value)
    node = case.add_part("Subtraction", "vtkMRMLScalarVolumeNode", exam.does.image)
    node.SetAndObserveTransformNodeID(beside and beside.GetTransformNodeID())
    tree = scene.GetSubjectHierarchyNode()
    tree.CreateItem(_study(tree, exam, beside), node)
    case.show_subtraction(subtraction)
    _add_phases(case, exam)
    return case


def _study(tree: Any, exam: Exam, beside: Any) -> int:
    """The exam's study in the data tree: the one that is there already, or a new one."""
    study = beside and tree.GetItemParent(tree.GetItemByDataNode(beside))
    if study and tree.IsItemLevel(study, "Study"):
        return study
    if exam.study_uid and (study := tree.GetItemByUID("DICOM", exam.study_uid)):
        return study
    study = tree.CreateStudyItem(tree.CreateSubjectItem(tree.GetSceneItemID(), exam.id), exam.title)
    if exam.study_uid:
        tree.SetItemUID(study, "DICOM", exam.study_uid)
    return study


def _add_phases(case: Case, exam: Exam) -> None:
    sequence = case.add_part("Phases", "vtkMRMLSequenceNode", "phases")
    sequence.SetIndexName("phase")
    sequence.SetIndexUnit("")
    for number, phase in enumerate(exam.phases):
        fill_node(
            sequence.SetDataNodeAtValue(slicer.vtkMRMLScalarVolumeNode(), str(number)), phase.volume
        )
    if not exam.does.dynamic:
        return
    shown = case.add_part("Phase", "vtkMRMLScalarVolumeNode", "phase")
    set_window(shown, exam.phases[1].volume)
    browser = case.add_part("Browser", "vtkMRMLSequenceBrowserNode", "browser")
    with slicer.util.NodeModify(browser):
        browser.SetAndObserveMasterSequenceNodeID(sequence.GetID())
        browser.AddProxyNode(shown, sequence, False)
        browser.SetSelectedItemNumber(1)
