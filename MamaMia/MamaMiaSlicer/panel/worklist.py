"""The worklist: its cases, and a key for each verdict."""

import getpass
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import qt
import slicer
from scipy.spatial.distance import cdist
from slicer.i18n import tr as _

from MamaMiaLib.cohort.history import Verdict
from MamaMiaLib.cohort.worklist import is_worklist
from MamaMiaLib.lesions.labels import without_lesion
from MamaMiaSlicer.panel import views
from MamaMiaSlicer.panel.case_list import CaseList
from MamaMiaSlicer.panel.questions import ask
from MamaMiaSlicer.panel.section import Section, say
from MamaMiaSlicer.session.reviewing import Reviewing

_REVIEWER, _FOLDER = "MamaMia/Reviewer", "MamaMia/Worklist"


class WorklistSection(Section):
    """Its keys are none of the Segment Editor's, and work only while the module is open."""

    def setup(self) -> None:
        """Connect the widgets and the keys."""
        ui = self.ui
        self.cases = CaseList(ui, self.go)
        #: While a case is being accepted: the other finding that is in question.
        self.finding: np.ndarray | None = None
        self._comment_moves_on = False
        actions: dict[str, tuple[Any, Callable[[], None]]] = {
            "P": (ui.previousButton, partial(self._step, -1)),
            "N": (ui.nextButton, partial(self._step, 1)),
            "A": (ui.acceptButton, self._accept),
            "X": (ui.rejectButton, partial(self._object, "rejected")),
            "M": (ui.flagButton, partial(self._object, "flagged")),
            "K": (ui.keepFindingButton, partial(self._answer, keep=True)),
            "D": (ui.dropFindingButton, partial(self._answer, keep=False)),
        }
        self._shortcuts: dict[str, Any] = {}
        for key, (button, action) in actions.items():
            button.connect("clicked()", self.reporting(action))
            self._add_key(key, button.click)
        self._add_key("C", ui.commentEdit.setFocus)
        ui.reviewerEdit.text = qt.QSettings().value(_REVIEWER) or getpass.getuser()
        ui.openWorklistButton.connect("clicked()", self._choose)
        ui.resumeButton.connect("clicked()", lambda: self.open(Path(qt.QSettings().value(_FOLDER))))
        ui.closeWorklistButton.connect("clicked()", lambda: self.runtime.start(self._close))
        ui.commentEdit.connect("editingFinished()", self._take_comment)
        ui.commentEdit.connect("returnPressed()", self.reporting(self._end_comment))
        ui.versionBox.connect(
            "activated(int)", lambda n: self.reporting(partial(self._restore, n))()
        )
        ui.resumeButton.visible = bool(qt.QSettings().value(_FOLDER))
        ui.resumeButton.toolTip = qt.QSettings().value(_FOLDER) or ""

    def _add_key(self, key: str, action: Callable[[], None]) -> None:
        self._shortcuts[key] = shortcut = qt.QShortcut(
            qt.QKeySequence(key), self.ui.worklistSection
        )
        shortcut.autoRepeat = False  # A key held down must not accept case after case.
        shortcut.connect("activated()", lambda: action())

    def open(self, folder: Path, cohort: Path | None = None) -> None:
        """Open a worklist or, given a cohort, start one for it in that folder."""
        session, reviewer = self.session, self.ui.reviewerEdit.text.strip()

        async def work() -> None:
            await self._close()
            if cohort:
                await session.with_helper(
                    "start_worklist",
                    observer=session.activity,
                    cohort=str(cohort),
                    folder=str(folder),
                    task=session.choices.task.name,
                )
            session.reviewing = reviewing = Reviewing(session, folder, reviewer)
            for name, value in ((_REVIEWER, reviewer), (_FOLDER, str(folder))):
                qt.QSettings().setValue(name, value)
            self.ui.worklistSection.collapsed, self.ui.examSection.collapsed = False, True
            await self._show(reviewing, reviewing.first)

        self.runtime.start(work)

    def go(self, name: str | None) -> None:
        """Open a case."""
        if name and (reviewing := self.session.reviewing):
            self._take_comment()
            self.finding, self._comment_moves_on = None, False
            self.runtime.start(lambda: self._show(reviewing, name))

    async def _show(self, reviewing: Reviewing, name: str) -> None:
        try:
            case = await reviewing.go(name)
            self.ui.commentEdit.text = reviewing.comment
            await views.show_exam(case, reviewing.main_lesion())
        finally:
            reviewing.read_ahead()

    async def _close(self) -> None:
        if reviewing := self.session.reviewing:
            self._take_comment()
            reviewing.save()  # If that fails, it stays open.
            self.session.reviewing, self.finding = None, None
            self.ui.resumeButton.visible = True
            await reviewing.close()

    def refresh(self) -> None:
        """Show the session as it is."""
        ui, reviewing = self.ui, self.session.reviewing
        ui.worklistOpening.visible, ui.worklistWork.visible = not reviewing, bool(reviewing)
        self.cases.show(reviewing)
        ready = bool(reviewing and reviewing.mask and reviewing.case == self.session.case)
        for widget in (ui.acceptButton, ui.rejectButton, ui.flagButton, ui.versionBox):
            widget.enabled = ready and not self.runtime.working
        ui.commentEdit.enabled = ready
        if self.finding is not None and not (ready and reviewing and reviewing.mask):
            self.finding = None
        ui.findingRow.visible = ui.findingRow.enabled = self.finding is not None
        self._point_out_finding()
        for shortcut in self._shortcuts.values():
            shortcut.enabled = bool(reviewing)
        say(ui.saveErrorLabel, reviewing.error if reviewing else None)

    def _point_out_finding(self) -> None:
        """Select the finding in question, so that its box tells it from its neighbours."""
        if self.finding is not None and (result := self.session.measured.value):
            points = [lesion["inner_point"] for lesion in result["lesions"]]
            if points and (row := cdist([self.finding], points).argmin()) != self.session.selected:
                self.ui.lesionTable.selectRow(int(row))

    def _choose(self) -> None:
        window = slicer.util.mainWindow()
        if not (
            chosen := qt.QFileDialog.getExistingDirectory(
                window, _("A batch's output, or a cohort")
            )
        ):
            return
        folder = Path(chosen)
        beside = folder.with_name(f"{folder.name}-review")
        question = _(
            "Start a worklist ({task}) for the exams in this folder? The masks go to\n{folder}"
        )
        if is_worklist(folder):
            self.open(folder)
        elif is_worklist(beside):
            self.open(beside)
        else:
            text = question.format(task=_(self.session.choices.task.title), folder=beside)
            answer = ask(text, _("Start"), _("Choose another folder…"))
            other = answer == 1 and qt.QFileDialog.getExistingDirectory(
                window, _("An empty folder")
            )
            if answer == 0 or other:
                self.open(Path(other or beside), folder)

    def _step(self, step: int) -> None:
        if reviewing := self.session.reviewing:
            self.go(reviewing.neighbour(step))

    def _accept(self) -> None:
        """Ask about each other finding in turn, and accept once none is left."""
        if not (reviewing := self.session.reviewing) or not reviewing.case:
            return
        self._take_comment()
        self.finding = next(iter(open_points := reviewing.unconfirmed()), None)
        if self.finding is None:
            reviewing.save("accepted")
            self.go(reviewing.next_undecided())
        else:
            self.ui.findingLabel.text = _("Is it tumour? {n} left.").format(n=len(open_points))
            views.jump_to(reviewing.case, self.finding, centred=True)
        self.refresh()

    def _answer(self, *, keep: bool) -> None:
        reviewing = self.session.reviewing
        if self.finding is None or not reviewing or not (mask := reviewing.mask):
            return
        if (labels := mask.read()[0]).holds(self.finding) and keep:
            reviewing.sitting.confirm(self.finding)
        elif labels.holds(self.finding) and any(
            np.allclose(self.finding, p) for p in reviewing.unconfirmed()
        ):
            mask.write(without_lesion(labels, self.finding))
        self._accept()

    def _object(self, verdict: Verdict) -> None:
        """The verdict counts at once; Enter adds the comment and moves on."""
        if reviewing := self.session.reviewing:
            self._take_comment()
            reviewing.save(verdict)
            self.finding, self._comment_moves_on = None, True
            self.ui.commentEdit.setFocus()

    def _take_comment(self) -> None:
        if (reviewing := self.session.reviewing) and reviewing.case:
            reviewing.comment = self.ui.commentEdit.text.strip()

    def _end_comment(self) -> None:
        self.ui.commentEdit.clearFocus()
        if self._comment_moves_on and (reviewing := self.session.reviewing):
            self.go(reviewing.next_undecided())

    def _restore(self, index: int) -> None:
        if index and (reviewing := self.session.reviewing):
            reviewing.restore(self.cases.versions[index - 1])
