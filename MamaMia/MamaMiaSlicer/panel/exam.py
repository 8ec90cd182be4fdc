"""1. Exam: opening one, and saying which phase is which."""

import html
from functools import partial
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from MamaMiaLib.errors import AmbiguousError
from MamaMiaLib.export import wording
from MamaMiaLib.tasks import TASKS
from MamaMiaSlicer.panel import pickers, views
from MamaMiaSlicer.panel.section import Section, fill, say
from MamaMiaSlicer.scene.case import Case
from MamaMiaSlicer.scene.sources import phases_among

_MOST_LEFT_OUT = 30


class ExamSection(Section):
    """Earlier exams stay in the scene with their edits, and can be chosen again."""

    def setup(self) -> None:
        """Connect the widgets."""
        ui = self.ui
        self._menu = qt.QMenu(ui.otherSourcesButton)
        for title, action in (
            (_("Zip or image file…"), self._from_file),
            (_("Study in the DICOM database…"), self._from_database),
            (_("Volumes or a sequence in the scene…"), self._from_scene),
            (_("Synthetic phantom"), lambda: self.open("phantom")),
        ):
            self._menu.addAction(title).connect("triggered()", self.reporting(action))
        ui.otherSourcesButton.setMenu(self._menu)
        ui.taskBox.connect(
            "activated(int)", lambda n: self.session.choices.set("Task", list(TASKS)[n])
        )
        ui.folderButton.clicked.connect(self._from_folder)
        ui.examBox.connect("activated(int)", self._switch)
        ui.preBox.connect("activated(int)", lambda number: self._choose_phases(pre=number))
        ui.postBox.connect("activated(int)", lambda number: self._choose_phases(post=number))
        ui.registerButton.clicked.connect(lambda: self.runtime.start(self._register))
        ui.phaseSlider.valueChanged.connect(self._show_phase)

    def open(self, job: str, **arguments: Any) -> None:
        """Open an exam through one of the worker's jobs, and show it."""
        arguments.setdefault("task", self.session.choices.task.name)

        def ask(doubt: AmbiguousError) -> None:
            if (choice := pickers.pick_choice(doubt)) is not None:
                self.open(job, **arguments | {"choice": choice})

        async def work() -> None:
            try:
                await views.show_exam(await self.session.open(job, **arguments))
            except AmbiguousError as doubt:  # A coroutine must not wait for a dialog.
                qt.QTimer.singleShot(0, partial(ask, doubt))

        self.runtime.start(work)

    def refresh(self) -> None:
        """Show the session as it is."""
        ui, case, cases = self.ui, self.session.case, Case.all_in(slicer.mrmlScene)
        ui.examBox.visible = bool(cases)
        ui.examDetails.visible = ui.phaseRow.visible = bool(case and case.task.dynamic)
        tasks = list(TASKS.values())
        fill(ui.taskBox, [_(task.title) for task in tasks], tasks.index(self.session.choices.task))
        fill(ui.examBox, [each.node.GetName() for each in cases], cases.index(case) if case else -1)
        title = f": {case.node.GetName()[:24]}".replace("&", "&&") if case else ""
        ui.examSection.text = _("1. Exam") + (title if ui.examSection.collapsed else "")
        if case is None:
            ui.examSection.collapsed = bool(self.session.reviewing)
        if case is None or not case.task.dynamic:
            return
        names = [
            f"{number}: {source}" + ("" if time is None else f", {time:.0f} s")
            for number, (source, time) in enumerate(case.get("Sources"))
        ]
        pre, post, *_later = case.order
        fill(ui.preBox, names, pre)
        fill(ui.postBox, names, post)
        left_out = case.get("LeftOut")
        ui.examLabel.text = _("{count} phases, ordered by {basis}.").format(
            count=len(case.order), basis=_("you") if case.get("Order") else case.get("OrderedBy")
        ) + (
            " " + _("{count} left out; hover to see why.").format(count=len(left_out))
            if left_out
            else ""
        )
        ui.examLabel.toolTip = "".join(
            f"<p style='white-space:pre;margin:0'>{html.escape(': '.join(item))}</p>"
            for item in left_out[:_MOST_LEFT_OUT]
        )
        self._show_checks(case)
        shown = views.shown_phase(case)
        ui.phaseSlider.blockSignals(True)
        ui.phaseSlider.maximum = len(names) - 1
        ui.phaseSlider.value = -1 if shown is None else shown
        ui.phaseSlider.blockSignals(False)
        ui.phaseLabel.text = _("Subtraction") if shown is None else _("Phase {n}").format(n=shown)

    def _show_checks(self, case: Case) -> None:
        ui, checked, registered = self.ui, self.session.checked.value, case.get("Registered", False)
        ui.motionLabel.text = (
            wording.motion(checked["motion_mm"], registered) if checked else _("Checking motion…")
        )
        ui.registerButton.visible = not registered
        ui.registerButton.enabled = bool(checked) and not self.runtime.working
        doubt = checked and checked["doubt"]
        say(ui.orderLabel, doubt and f"{doubt} " + _("Choose the two phases below."))

    async def _register(self) -> None:
        await views.show_exam(await self.session.register())

    def _from_folder(self) -> None:
        if folder := qt.QFileDialog.getExistingDirectory(
            slicer.util.mainWindow(), _("Open an exam")
        ):
            self.open("read", path=folder)

    def _from_file(self) -> None:
        kinds = _("Exams") + " (*.zip *.nii *.nii.gz *.nrrd *.nhdr *.mha *.mhd)"
        if file := qt.QFileDialog.getOpenFileName(
            slicer.util.mainWindow(), _("Open an exam"), "", kinds
        ):
            self.open("read", path=file)

    def _from_database(self) -> None:
        if files := pickers.pick_study():
            self.open("read_files", files=files)

    def _from_scene(self) -> None:
        if nodes := pickers.pick_nodes():
            phases, reference = phases_among(nodes, self.session.choices.task)
            name = (nodes[1:] or nodes)[0].GetName()
            ordered_by = "node name" if nodes[1:] else "the sequence"
            self.open("assemble", beside=reference, name=name, phases=phases, ordered_by=ordered_by)

    def _switch(self, index: int) -> None:
        self.session.choices.case = case = Case.all_in(slicer.mrmlScene)[index]
        self.runtime.start(lambda: views.show_exam(case))

    def _choose_phases(self, pre: int | None = None, post: int | None = None) -> None:
        """Taking the other box's phase swaps the two."""
        if case := self.session.case:
            old_pre, old_post, *_later = case.order
            if pre is not None:
                case.choose_phases(pre, old_pre if pre == old_post else old_post)
            elif post is not None:
                case.choose_phases(old_post if post == old_pre else old_pre, post)
            self.runtime.error = None

    def _show_phase(self, position: int) -> None:
        if case := self.session.case:
            views.show_phase(case, None if position < 0 else position)
