"""The settings that are rarely needed."""

import os
from typing import get_args

import qt
from slicer.i18n import tr as _

from MamaMiaLib.provenance import Quality
from MamaMiaSlicer import workers
from MamaMiaSlicer.panel import setup
from MamaMiaSlicer.panel.model_manager import ModelManager
from MamaMiaSlicer.panel.section import Section, fill

_QUALITIES = get_args(Quality)
_DEVICES = ("auto", "cpu")


class SettingsSection(Section):
    """Quality, the pCR model, the device, the model store and the worker."""

    def setup(self) -> None:
        """Connect the widgets."""
        ui, session = self.ui, self.session
        self.manager = ModelManager(self.runtime)
        ui.qualityBox.connect(
            "activated(int)", lambda n: session.choices.set("Quality", _QUALITIES[n])
        )
        ui.deviceBox.connect("activated(int)", lambda n: session.choices.set("Device", _DEVICES[n]))
        self.connect_models(ui.pcrModelBox, "pcr")
        ui.modelsButton.clicked.connect(self._show_models)
        ui.setUpButton.clicked.connect(self._set_up)
        ui.workerEdit.text = workers.named_worker()
        ui.workerEdit.enabled = not os.environ.get("MAMAMIA_WORKER")
        ui.workerEdit.editingFinished.connect(self._name_worker)

    def refresh(self) -> None:
        """Show the session as it is."""
        ui, session = self.ui, self.session
        self.manager.refresh()
        if ui.settingsSection.collapsed:
            return
        qualities = [
            _("Preview: one look"),
            _("Standard: until settled"),
            _("Reference: every pass"),
        ]
        fill(ui.qualityBox, qualities, _QUALITIES.index(session.choices.get("Quality", "standard")))
        fill(
            ui.deviceBox,
            [_("Automatic"), _("CPU")],
            _DEVICES.index(session.choices.get("Device", "auto")),
        )
        self.show_models(ui.pcrModelBox, "pcr")
        ui.modelsButton.enabled = session.engine is not None
        ui.setUpButton.enabled = not (self.runtime.working or ui.workerEdit.text.strip())
        built = workers.own_environment().folder.exists()
        ui.setUpButton.text = _("Repair environment…") if built else _("Set up environment…")

    def _show_models(self) -> None:
        self.session.store_version += 1  # A training may have added one.
        self.manager.dialog.show()

    def _set_up(self) -> None:
        if setup.consents():
            self.runtime.start(lambda: setup.build_environment(self.runtime))

    def _name_worker(self) -> None:
        if self.ui.workerEdit.text.strip() != workers.named_worker():
            qt.QSettings().setValue(workers.SETTING, self.ui.workerEdit.text.strip())
            self.runtime.error = None
            self.runtime.connect_engine()
