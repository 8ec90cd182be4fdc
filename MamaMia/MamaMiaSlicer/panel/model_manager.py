"""The dialog that adds, fetches and removes models, and shows their terms."""

from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from MamaMiaLib.resources import RESOURCES
from MamaMiaSlicer.panel.questions import ask
from MamaMiaSlicer.panel.section import say
from MamaMiaSlicer.runtime import Runtime

_INPUTS = (None, "subtraction", "first-post", "phases", "image", "image")
_CHECKPOINTS = (None, "final", "best")


class ModelManager:
    """It acts on the store of the worker, which may be another computer's."""

    def __init__(self, runtime: Runtime) -> None:
        self.runtime, self.session = runtime, runtime.session
        self.dialog = slicer.util.loadUI(str(RESOURCES / "UI/Models.ui"))
        self.dialog.setParent(slicer.util.mainWindow(), qt.Qt.Dialog)
        self.ui = ui = slicer.util.childWidgetVariables(self.dialog)
        self._listing: dict[str, Any] | None = None
        self._entries: list[dict[str, Any]] = []
        ui.folderButton.clicked.connect(
            lambda: self._browsed(qt.QFileDialog.getExistingDirectory(self.dialog))
        )
        ui.zipButton.clicked.connect(
            lambda: self._browsed(qt.QFileDialog.getOpenFileName(self.dialog, "", "", "*.zip"))
        )
        ui.addButton.clicked.connect(self._add)
        ui.getButton.clicked.connect(lambda: self._run("get_model", name=self._entry()["name"]))
        ui.removeButton.clicked.connect(self._remove)

    def refresh(self) -> None:
        """Show the store as it is."""
        ui, working = self.ui, self.runtime.working
        if not self.dialog.visible:
            return
        if (listing := self.session.store.value) and listing is not self._listing:
            self._list(listing)
        entry = self._entry()
        if ui.details.plainText != (details := _details(entry)):
            ui.details.plainText = details
        ui.getButton.enabled = bool(entry.get("url")) and not working
        ui.removeButton.enabled = bool(entry) and not (
            working or "terms" in entry or entry.get("bundled")
        )
        ui.addButton.enabled = bool(ui.pathEdit.text.strip()) and not working
        activity = self.session.activity
        share = f" {activity.done / activity.total:.0%}" if activity.total else ""
        say(ui.statusLabel, f"{_(activity.stage)}…{share}" if working else self.runtime.error)

    def _list(self, listing: dict[str, Any]) -> None:
        self._listing = listing
        self._entries = [*listing["models"], *listing["damaged"], *listing["catalogue"]]
        self.ui.modelList.clear()
        for entry in self._entries:
            name = entry["name"]
            self.ui.modelList.addItem(
                _("{name} (not added)").format(name=name) if "terms" in entry else name
            )
        self.ui.modelList.currentRow = 0

    def _entry(self) -> dict[str, Any]:
        row = self.ui.modelList.currentRow
        return self._entries[row] if row >= 0 else {}

    def _browsed(self, path: str) -> None:
        self.ui.pathEdit.text = path or self.ui.pathEdit.text

    def _add(self) -> None:
        ui = self.ui
        self._run(
            "add_model",
            path=ui.pathEdit.text.strip(),
            name=ui.nameEdit.text.strip() or None,
            input=_INPUTS[ui.inputBox.currentIndex],
            strips=ui.inputBox.currentIndex == len(_INPUTS) - 1,
            orientation=ui.orientationEdit.text.replace(",", " ").split(),
            checkpoint=_CHECKPOINTS[ui.checkpointBox.currentIndex],
            label=ui.labelEdit.text.strip() or None,
        )

    def _remove(self) -> None:
        name = self._entry()["name"]
        if ask(_("Delete the model '{name}'?").format(name=name), _("Delete")) is not None:
            self._run("remove_model", name=name)

    def _run(self, job: str, **arguments: Any) -> None:
        async def work() -> None:
            try:
                await self.session.with_engine(job, observer=self.session.activity, **arguments)
            finally:
                self.session.store_version += 1

        self.runtime.start(work)


def _details(entry: dict[str, Any]) -> str:
    if "source" not in entry:
        return entry.get("reason", "")
    lines = [
        entry["source"],
        _("Input: {input}").format(**entry),
        _("Licence: {licence}").format(**entry),
    ]
    if "terms" in entry:
        return "\n\n".join(filter(None, [*lines, entry["terms"], entry["instructions"]]))
    return "\n\n".join([*lines, entry["validation"] or _("It has no validation figures.")])
