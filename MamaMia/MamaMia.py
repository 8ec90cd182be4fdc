"""MamaMia's entry in 3D Slicer. MamaMiaSlicer and MamaMiaLib do the work, loaded on first use."""

import sys
from pathlib import Path
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _
from slicer.i18n import translate
from slicer.ScriptedLoadableModule import (
    ScriptedLoadableModule,
    ScriptedLoadableModuleLogic,
    ScriptedLoadableModuleTest,
    ScriptedLoadableModuleWidget,
)

_HERE = Path(__file__).resolve().parent
if not (_HERE / "MamaMiaLib").is_dir() and str(_HERE.parent) not in sys.path:
    sys.path.append(str(_HERE.parent))

from MamaMiaLib.resources import RESOURCES  # noqa: E402 (in a clone, it is one folder up)
from MamaMiaSlicer import startup  # noqa: E402


class MamaMia(ScriptedLoadableModule):
    """The module's description."""

    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        parent.title = "MamaMia"
        parent.categories = [translate("qSlicerAbstractCoreModule", "Segmentation")]
        parent.dependencies = ["Markups", "Plots", "SegmentEditor", "Sequences", "VolumeRendering"]
        parent.contributors = ["The MamaMia maintainers"]
        parent.icon = qt.QIcon(str(RESOURCES / "Icons/MamaMia.png"))
        parent.helpText = _(
            "Open a breast DCE-MRI exam, press Segment, correct the mask, and read the "
            "measurements and the pCR estimate. It also finds brain metastases, and reviews "
            "cohorts. Research software, not a medical device."
        )
        parent.acknowledgementText = _(
            "The method is team FME's entry to the MAMA-MIA challenge. "
            "The receptor rates are counted from the MAMA-MIA data set (CC BY-NC 4.0)."
        )
        slicer.app.connect("startupCompleted()", startup.register)


class MamaMiaLogic(ScriptedLoadableModuleLogic):
    """The module for scripts. Each method returns when its work is done."""

    def __init__(self) -> None:
        from MamaMiaSlicer.runtime import runtime

        super().__init__()
        self.runtime = runtime()
        self.session = self.runtime.session

    def open(self, exam: str | Path, task: str = "breast") -> None:
        """Load a DICOM folder or zip, a folder of phase files or a 4-D file into the scene."""
        self.runtime.wait(lambda: self.session.open("read", path=str(exam), task=task))

    def segment(self, **options: Any) -> dict[str, Any]:
        """Segment the current exam, and return `results()`.

        `model`, `quality`, `point`, `box`, `side` and `device` replace the panel's choices.
        """
        if others := options.keys() - {"model", "quality", "point", "box", "side", "device"}:
            raise TypeError(f"segment() does not take {', '.join(sorted(others))}")
        self.runtime.wait(lambda: self.session.segment(**options))
        return self.results()

    def set_receptors(self, hr: bool | None, her2: bool | None) -> None:
        """Say whether the current exam's tumour is hormone-receptor and HER2 positive."""
        case = self.session.require_case()
        case.set("HR", hr)
        case.set("HER2", her2)

    def results(self) -> dict[str, Any]:
        """What result.json would hold for the mask as it is now."""
        return self.runtime.wait(self.session.results)

    def export(self, folder: str | Path, *, dicom: bool = False) -> list[str]:
        """Write the mask, the report, the results and, if asked, DICOM; and return their paths."""
        return self.runtime.wait(lambda: self.session.export(Path(folder), dicom=dicom))


class MamaMiaWidget(ScriptedLoadableModuleWidget):
    """The panel."""

    def setup(self) -> None:
        """Build the panel."""
        from MamaMiaSlicer.panel.panel import Panel

        super().setup()
        self.logic = MamaMiaLogic()
        self.panel = Panel(self.logic.runtime)
        self.layout.addWidget(self.panel.widget)
        if getattr(self.parent, "isEntered", False):  # Reload does not enter the module again.
            self.panel.enter()

    def enter(self) -> None:
        """The user has switched to this module."""
        self.panel.enter()

    def exit(self) -> None:
        """The user has switched to another module."""
        self.panel.leave()

    def cleanup(self) -> None:
        """Slicer is closing, or the module is being reloaded."""
        self.panel.close()


class MamaMiaTest(ScriptedLoadableModuleTest):
    """The self-test: the real panel and a real worker, on a phantom. It clears the scene."""

    def runTest(self) -> None:
        """Run by Reload and Test."""
        self.test_whole_flow()

    def test_whole_flow(self) -> None:
        """Load, segment, edit, see the figures change, cancel, export, save and reopen."""
        from MamaMiaSlicer.selftest import run_self_test

        run_self_test(self)
