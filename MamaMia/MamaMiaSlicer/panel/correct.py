"""3. Correct: the lesion table and the Segment Editor."""

from collections.abc import Callable
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from MamaMiaLib.export import wording
from MamaMiaLib.imaging.volume import Volume
from MamaMiaLib.lesions.labels import with_primary, without_lesion
from MamaMiaLib.tasks import Task
from MamaMiaSlicer.panel import views
from MamaMiaSlicer.panel.section import Section, fill, say
from MamaMiaSlicer.scene.mask import Mask

_EFFECTS = ("Paint", "Erase", "Draw", "Scissors", "Threshold", "Islands", "Smoothing", "Margin")
_COLUMNS = 4
#: With and without a section of results below.
_ROWS_IN_VIEW = {True: 4, False: 10}


class CorrectSection(Section):
    """While the mask is being measured again, the table is greyed and cannot be used."""

    def setup(self) -> None:
        """Connect the widgets."""
        ui, editor = self.ui, self.ui.editor
        self._listed: dict[str, Any] | None = None
        self._listed_mask: Mask | None = None
        ui.lesionTable.columnCount = _COLUMNS
        ui.lesionTable.setHorizontalHeaderLabels([_(name) for name in wording.COLUMNS[:_COLUMNS]])
        ui.lesionTable.horizontalHeader().setSectionResizeMode(qt.QHeaderView.ResizeToContents)
        ui.lesionTable.verticalHeader().defaultSectionSize = (
            ui.lesionTable.fontMetrics().height() + 5
        )
        ui.lesionTable.cellClicked.connect(lambda row, column: self._select(row))
        ui.lesionTable.currentCellChanged.connect(lambda row, *_others: self._select(row))
        ui.promoteButton.clicked.connect(lambda: self._change(with_primary))
        ui.removeButton.clicked.connect(lambda: self._change(without_lesion))
        ui.editButton.toggled.connect(self._toggle_editor)
        ui.maskBox.connect("activated(int)", self._switch)
        self._attach_settings()
        editor.setMRMLScene(slicer.mrmlScene)
        editor.setEffectNameOrder(list(_EFFECTS))
        editor.unorderedEffectsVisible = False
        editor.setMaximumNumberOfUndoStates(20)
        editor.maskingSectionVisible = False
        # Two segments need no room for twenty.
        slicer.util.findChild(editor, "SegmentsTableResizableFrame").setFixedHeight(
            5 * editor.fontMetrics().height() + 6
        )
        editor.visible = False

    def enter(self) -> None:
        """Take the editor's keyboard shortcuts, if it is open."""
        self._toggle_editor(self.ui.editButton.checked)

    def leave(self) -> None:
        """Give the views and the keyboard back."""
        self.ui.editor.setActiveEffect(None)
        self.ui.editor.uninstallKeyboardShortcuts()
        self.ui.editor.removeViewObservations()

    def refresh(self) -> None:
        """Show the session as it is."""
        ui, case, mask = self.ui, self.session.case, self.session.mask
        result = self.session.measured.value
        ui.correctSection.enabled = case is not None
        # Attaching the editor scans the whole volume, so that waits until it is needed.
        attached = mask and ui.editor.segmentationNode() is mask.node
        self._attach_editor(mask if attached or ui.editButton.checked else None)
        masks = case.parts("Masks") if case else []
        ui.maskBox.visible = len(masks) > bool(mask)
        fill(ui.maskBox, [node.GetName() for node in masks], masks.index(mask.node) if mask else -1)
        outdated = mask != self._listed_mask or not self.session.measured.pending
        if (result or outdated) and result is not self._listed:
            self._list(result)
        self._listed_mask = mask
        lesion = self._lesion()
        ui.lesionTable.enabled = result is not None
        ui.removeButton.enabled = lesion is not None
        ui.promoteButton.enabled = lesion is not None and not lesion["primary"]
        has_primary = not case or case.task.has_primary
        ui.promoteButton.visible = has_primary
        foreign = mask.foreign_segments if mask else []
        ui.editor.addRemoveSegmentButtonsVisible = bool(foreign) or not has_primary
        remarks = wording.remarks(result) if result else []
        if foreign:
            names = ", ".join(segment.GetName() for segment in foreign)
            remarks.append(_("Not measured or exported: {names}.").format(names=names))
        say(ui.remarksLabel, " ".join(remarks))

    def _lesion(self) -> dict[str, Any] | None:
        lesions = (self.session.measured.value or {}).get("lesions", [])
        return lesions[self.session.selected] if self.session.selected < len(lesions) else None

    def _list(self, result: dict[str, Any] | None) -> None:
        table, rows = self.ui.lesionTable, wording.lesion_rows(result) if result else []
        table.blockSignals(True)
        table.rowCount = len(rows)
        for number, row in enumerate(rows):
            for column, text in enumerate(row[:_COLUMNS]):
                table.setItem(number, column, qt.QTableWidgetItem(text))
        table.selectRow(self.session.selected)
        table.blockSignals(False)
        most = _ROWS_IN_VIEW[bool(result and result["kinetics"])]
        height = min(len(rows), most) * table.verticalHeader().defaultSectionSize
        table.setFixedHeight(table.horizontalHeader().sizeHint.height() + height + 4)
        table.visible = bool(rows)
        self._listed = result

    def _select(self, row: int) -> None:
        self.session.selected = max(row, 0)
        if (case := self.session.case) and (lesion := self._lesion()):
            views.jump_to(case, lesion["inner_point"])

    def _change(self, change: Callable[[Volume, Any, Task], Volume]) -> None:
        self.runtime.turn()  # An edit a moment ago may have outdated the table.
        if (mask := self.session.mask) and (lesion := self._lesion()):
            self._attach_editor(mask)
            self.ui.editor.saveStateForUndo()
            mask.write(change(mask.read()[0], lesion["inner_point"], mask.case.task))
            self.session.selected = 0

    def _switch(self, index: int) -> None:
        if case := self.session.case:
            Mask(case, case.parts("Masks")[index]).make_current()

    def _toggle_editor(self, shown: bool) -> None:
        self.ui.editor.visible = shown
        if not shown:
            self.leave()
            return
        self.ui.editor.installKeyboardShortcuts()
        if (case := self.session.case) and not self.session.mask:
            Mask.create(case)

    def _attach_editor(self, mask: Mask | None) -> None:
        editor = self.ui.editor
        if mask is None:
            if editor.segmentationNode():
                editor.setActiveEffect(None)
                editor.setSourceVolumeNode(None)
                editor.setSegmentationNode(None)
            return
        self._attach_settings()
        if editor.segmentationNode() is not mask.node:
            editor.setSegmentationNode(mask.node)
        if editor.sourceVolumeNode() is not mask.case.subtraction:
            editor.setSourceVolumeNode(mask.case.subtraction)

    def _attach_settings(self) -> None:
        settings = self.ui.editor.mrmlSegmentEditorNode()
        if not (settings and settings.GetScene()):
            settings = slicer.vtkMRMLSegmentEditorNode()
            settings.SetSingletonTag("MamaMia")
            self.ui.editor.setMRMLSegmentEditorNode(slicer.mrmlScene.AddNode(settings))
