"""Taking an exam out of the scene, with everything that was made for it."""

from typing import Any

from MamaMiaSlicer.scene.case import Case

#: What an exam's nodes refer to and nothing else uses. Colour tables and views are shared.
_OWNED = (
    "vtkMRMLDisplayNode",
    "vtkMRMLStorageNode",
    "vtkMRMLVolumePropertyNode",
    "vtkMRMLShaderPropertyNode",
)


def remove_case(case: Case) -> None:
    """Remove its nodes, and its study and patient if they hold nothing else."""
    if (scene := case.node.GetScene()) is None:
        return
    tree = scene.GetSubjectHierarchyNode()
    study = case.subtraction and tree.GetItemParent(tree.GetItemByDataNode(case.subtraction))
    nodes = _referenced(case.node)
    for node in nodes:  # The list grows as it is gone through.
        owned = (other for other in _referenced(node) if any(map(other.IsA, _OWNED)))
        nodes += [other for other in owned if other not in nodes]
    # The browser goes first, or it would make a new proxy.
    nodes.sort(key=lambda node: not node.IsA("vtkMRMLSequenceBrowserNode"))
    for node in (case.node, *nodes):
        if node.GetScene():
            scene.RemoveNode(node)
    for level in ("Study", "Patient"):
        if study and tree.IsItemLevel(study, level) and not tree.GetNumberOfItemChildren(study):
            empty, study = study, tree.GetItemParent(study)
            tree.RemoveItem(empty)


def _referenced(node: Any) -> list[Any]:
    found = []
    for index in range(node.GetNumberOfNodeReferenceRoles()):
        role = node.GetNthNodeReferenceRole(index)
        found += [
            node.GetNthNodeReference(role, n) for n in range(node.GetNumberOfNodeReferences(role))
        ]
    return list(filter(None, found))
