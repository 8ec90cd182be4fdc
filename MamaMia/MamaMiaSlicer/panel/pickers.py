"""Dialogs that choose an exam in the DICOM database or in the scene."""

from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from MamaMiaLib.errors import AmbiguousError, MamaMiaError
from MamaMiaLib.exam.image_files import is_named_pre
from MamaMiaLib.files import natural_key
from MamaMiaSlicer.scene.case import Case


def pick_study() -> list[str]:
    """The files of the study that the user chooses; none if the user declines."""
    database = slicer.dicomDatabase
    patients = database.patients() if database and database.isOpen else ()
    studies = [
        (patient, study) for patient in patients for study in database.studiesForPatient(patient)
    ]
    if not studies:
        raise MamaMiaError(_("The DICOM database is empty. Import a study, or open its folder."))
    names = [
        " · ".join(
            filter(
                None,
                (
                    database.fieldForPatient("PatientID", patient),
                    database.fieldForStudy("StudyDate", study),
                    database.fieldForStudy("StudyDescription", study),
                ),
            )
        )
        for patient, study in studies
    ]
    return [
        file
        for index in _choose(_("Choose a study"), names, several=False)
        for series in database.seriesForStudy(studies[index][1])
        for file in database.filesForSeries(series)
    ]


def pick_nodes() -> list[Any]:
    """The volumes or the sequence that the user chooses, pre-contrast first by their names."""
    own = [
        node
        for case in Case.all_in(slicer.mrmlScene)
        for role in ("Subtraction", "Phase", "Phases", "Uncertainty")
        for node in case.parts(role)
    ]
    sequences = [
        node
        for node in slicer.util.getNodesByClass("vtkMRMLSequenceNode")
        if node.GetDataNodeClassName() == "vtkMRMLScalarVolumeNode"
    ]
    volumes = [
        node
        for node in slicer.util.getNodesByClass("vtkMRMLScalarVolumeNode")
        if not node.IsA("vtkMRMLLabelMapVolumeNode")
        and not slicer.modules.sequences.logic().GetFirstBrowserNodeForProxyNode(node)
    ]
    nodes = [node for node in (*volumes, *sequences) if node not in own]
    nodes.sort(key=lambda node: (not is_named_pre(node.GetName()), natural_key(node.GetName())))
    if not nodes:
        raise MamaMiaError(_("The scene has no other volumes or sequences. Load some first."))
    title = _("Choose a sequence, or every phase")
    return [
        nodes[index] for index in _choose(title, [node.GetName() for node in nodes], several=True)
    ]


def pick_choice(doubt: AmbiguousError) -> int | None:
    """The number of the reading of an exam that the user chooses."""
    meanings = [meaning for _number, meaning in doubt.choices]
    chosen = _choose(_("Choose the series"), meanings, several=False, reason=doubt.problem)
    return doubt.choices[chosen[0]][0] if chosen else None


def _choose(title: str, names: list[str], *, several: bool, reason: str = "") -> list[int]:
    dialog, choices = qt.QDialog(slicer.util.mainWindow()), qt.QListWidget()
    dialog.windowTitle = title
    dialog.resize(480, 300)
    choices.addItems(names)
    choices.wordWrap = choices.alternatingRowColors = True
    if several:
        choices.selectionMode = qt.QAbstractItemView.MultiSelection
    else:
        choices.currentRow = 0
        choices.itemDoubleClicked.connect(lambda item: dialog.accept())
    buttons = qt.QDialogButtonBox()
    buttons.standardButtons = qt.QDialogButtonBox.Open | qt.QDialogButtonBox.Cancel
    buttons.accepted.connect(dialog.accept)
    buttons.rejected.connect(dialog.reject)
    layout = qt.QVBoxLayout(dialog)
    if reason:
        layout.addWidget(label := qt.QLabel(reason))
        label.textFormat, label.wordWrap = qt.Qt.PlainText, True
    layout.addWidget(choices)
    layout.addWidget(buttons)
    chosen = sorted(map(choices.row, choices.selectedItems())) if dialog.exec_() else []
    dialog.deleteLater()
    return chosen
