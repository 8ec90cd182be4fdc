"""The whole panel, top to bottom in the order of the work."""

import time

import slicer

from MamaMiaLib.resources import RESOURCES
from MamaMiaSlicer.panel.agreement import AgreementSection
from MamaMiaSlicer.panel.correct import CorrectSection
from MamaMiaSlicer.panel.exam import ExamSection
from MamaMiaSlicer.panel.export import ExportSection
from MamaMiaSlicer.panel.results import ResultsSection
from MamaMiaSlicer.panel.segment import SegmentSection
from MamaMiaSlicer.panel.settings import SettingsSection
from MamaMiaSlicer.panel.status import StatusSection
from MamaMiaSlicer.panel.worklist import WorklistSection
from MamaMiaSlicer.runtime import Runtime

_REFRESH_S = 0.05


class Panel:
    """Builds the sections, and refreshes them while the module is open."""

    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime
        self.widget = slicer.util.loadUI(str(RESOURCES / "UI/MamaMia.ui"))
        self.ui = ui = slicer.util.childWidgetVariables(self.widget)
        self.worklist = WorklistSection(ui, runtime)
        self.exam = ExamSection(ui, runtime)
        self.segment = SegmentSection(ui, runtime)
        self.correct = CorrectSection(ui, runtime)
        self.export = ExportSection(ui, runtime)
        self.settings = SettingsSection(ui, runtime)
        others = [kind(ui, runtime) for kind in (StatusSection, AgreementSection, ResultsSection)]
        self._sections = (
            self.worklist,
            self.exam,
            self.segment,
            self.correct,
            self.export,
            self.settings,
            *others,
        )
        self._refreshed = 0.0

    def enter(self) -> None:
        """Start following the session."""
        if self._after_turn not in self.runtime.listeners:
            self.runtime.listeners.append(self._after_turn)
        self.correct.enter()
        self.refresh()

    def leave(self) -> None:
        """Stop following the session, whose work goes on."""
        if self._after_turn in self.runtime.listeners:
            self.runtime.listeners.remove(self._after_turn)
        self.correct.leave()

    def close(self) -> None:
        """Let go of the scene."""
        self.leave()
        self.ui.editor.setMRMLScene(None)

    def refresh(self) -> None:
        """Show the session as it is."""
        self._refreshed = time.monotonic()
        for section in self._sections:
            section.refresh()

    def _after_turn(self) -> None:
        if time.monotonic() - self._refreshed > _REFRESH_S:
            self.refresh()
