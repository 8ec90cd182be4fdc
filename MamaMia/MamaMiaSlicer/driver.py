"""Operating the real panel from a script, for the self-test."""

import time
from collections.abc import Callable
from typing import Any

import qt
import slicer

from MamaMiaLib.tasks import TASKS
from MamaMiaSlicer.scene import frames


class Driver:
    """Presses the panel's buttons, and lets the application run while it waits."""

    def __init__(self) -> None:
        slicer.util.selectModule("MamaMia")
        self.panel = slicer.util.getModuleWidget("MamaMia").panel
        self.ui, self.runtime = self.panel.ui, self.panel.runtime
        self.session = self.runtime.session

    def until(self, condition: Callable[[], object], timeout_s: float = 300) -> None:
        """Run the application until something holds."""
        deadline = time.monotonic() + timeout_s
        while True:
            slicer.app.processEvents()
            if condition():
                self.panel.refresh()
                return
            if time.monotonic() > deadline:
                raise TimeoutError(f"Still waiting. The panel says: {self.runtime.error}")
            time.sleep(0.002)

    def settle(self) -> None:
        """Wait until all work is done and every figure is up to date. An error is raised."""
        for _ in range(2):  # One figure's arrival may call for the next.
            self.runtime.turn()
            self.until(lambda: not (self.runtime.working or self.session.busy))
        for error in (self.runtime.error, *(each.error for each in self.session.followers)):
            if error:
                raise AssertionError(error)

    def open_phantom(self, task: str = "breast") -> None:
        """Open a task's phantom as its button in Sample Data does."""
        source = slicer.modules.sampleDataSources["MamaMia"][list(TASKS).index(task)]
        source.customDownloader(source)
        self.settle()

    def choose(self, box: Any, index: int) -> None:
        """Choose in a combo box."""
        box.currentIndex = index
        box.activated(index)

    def press(self, keys: str) -> None:
        """Type letters, or Enter for a line break, and wait for what each starts."""
        window = slicer.util.mainWindow()
        slicer.app.setActiveWindow(window)
        for key in keys:
            self.until(lambda: not self.runtime.working)
            code = qt.Qt.Key_Return if key == "\n" else ord(key.upper())
            event = qt.QKeyEvent(qt.QEvent.KeyPress, code, qt.Qt.NoModifier, key)
            slicer.app.sendEvent(slicer.app.focusWidget() or window, event)
        self.until(lambda: not self.runtime.working)

    def click_lesion(self, point: tuple[float, ...]) -> None:
        """Press Click, and place the point at LPS coordinates of the exam."""
        case = self.session.case
        self.ui.clickButton.click()
        case.part("Hint").AddControlPointWorld(frames.to_world(point, case.subtraction))
        slicer.app.applicationLogic().GetInteractionNode().SwitchToViewTransformMode()
        self.panel.refresh()

    def paint_cube(self, corner: tuple[int, int, int], size: int, segment: int = 0) -> None:
        """Paint into the n-th segment through the embedded editor, from voxel (i, j, k) on."""
        editor = self.ui.editor
        self.ui.editButton.checked = True
        self.panel.refresh()
        segments = editor.segmentationNode().GetSegmentation()
        editor.setCurrentSegmentID(segments.GetNthSegmentID(segment))
        editor.setActiveEffectByName("Paint")
        effect = editor.activeEffect()
        brush = effect.defaultModifierLabelmap()
        extent = [end for start in corner for end in (start, start + size - 1)]
        slicer.vtkOrientedImageDataResample.FillImage(brush, 1, extent)
        effect.saveStateForUndo()
        effect.modifySelectedSegmentByLabelmap(brush, effect.ModificationModeAdd, extent)
        editor.setActiveEffect(None)

    @property
    def lesions(self) -> list[dict[str, Any]]:
        """The lesions as last measured."""
        return self.session.measured.value["lesions"]

    def cell(self, row: int, column: int) -> str:
        """A text in the lesion table."""
        return self.ui.lesionTable.item(row, column).text()
