"""5. Export: every format that the library has."""

from pathlib import Path

import qt
import slicer
from slicer.i18n import tr as _

from MamaMiaLib.files import safe_name
from MamaMiaSlicer.panel.section import Section


class ExportSection(Section):
    """Each exam gets a folder of its own inside the one that the user chooses."""

    def setup(self) -> None:
        """Connect the widgets."""
        self._written: tuple[object, Path] | None = None
        self.ui.exportButton.clicked.connect(self._choose_folder)
        self.ui.showExportButton.clicked.connect(self._show_folder)

    def export_under(self, parent: Path) -> None:
        """Export the current exam."""
        if (case := self.session.case) is None:
            return
        folder, result = parent / safe_name(case.exam().title), self.session.measured.value
        dicom = self.ui.dicomBox.checked and self._has_dicom()

        async def work() -> None:
            await self.session.export(folder, dicom=dicom)
            self._written = (result, folder)

        self.runtime.start(work)

    def refresh(self) -> None:
        """Show the session as it is."""
        ui, session, result = self.ui, self.session, self.session.measured.value
        ui.exportButton.enabled = result is not None and not self.runtime.working
        up_to_date = bool(result and self._written and self._written[0] is result)
        ui.dicomBox.enabled = self._has_dicom()
        ui.showExportButton.visible = up_to_date
        titles = (
            _("{title} (after set-up)").format(title=_(kind["title"]))
            if kind["needs_environment"] and not (session.store.value or session.store.pending)
            else _(kind["title"])
            for kind in session.formats.value or ()
        )
        ui.exportLabel.text = _("Exported.") if up_to_date else ", ".join(titles)

    def _has_dicom(self) -> bool:
        """Whether there are lesions, and acquired images for them to refer to."""
        case, result = self.session.case, self.session.measured.value
        return bool(case and result and result["lesions"] and case.is_from_dicom)

    def _choose_folder(self) -> None:
        if parent := qt.QFileDialog.getExistingDirectory(slicer.util.mainWindow(), _("Export to")):
            self.export_under(Path(parent))

    def _show_folder(self) -> None:
        if self._written:
            qt.QDesktopServices.openUrl(qt.QUrl.fromLocalFile(str(self._written[1])))
