"""The progress bar with its buttons, and the last error."""

from slicer.i18n import tr as _

from MamaMiaSlicer.panel.section import Section, say


def duration(seconds: float) -> str:
    """A time, as roughly as it is known."""
    if seconds < 57:
        return _("{n} s").format(
            n=max(round(seconds), 1) if seconds < 10 else 5 * round(seconds / 5)
        )
    if seconds < 90 * 60:
        return _("{n} min").format(n=round(seconds / 60))
    return _("{n} h").format(n=round(seconds / 3600, 1))


class StatusSection(Section):
    """Shown only while there is something to say."""

    def setup(self) -> None:
        """Connect the widgets."""
        self.ui.cancelButton.clicked.connect(self.runtime.cancel)
        self.ui.keepButton.clicked.connect(self._keep)

    def refresh(self) -> None:
        """Show the session as it is."""
        ui, activity, working = self.ui, self.session.activity, self.runtime.working
        say(ui.errorLabel, self.runtime.error or self.session.store.error or self._unmeasured())
        ui.progressRow.visible = working
        if working:
            left = activity.seconds_left
            ending = (
                _(", about {time} left").format(time=duration(left)) if left is not None else "…"
            )
            ui.stageLabel.text = _(activity.stage) + ending
            ui.progressBar.maximum = 1000 if activity.total else 0
            ui.progressBar.value = 1000 * activity.done // max(activity.total, 1)
            ui.keepButton.visible = activity.has_draft
            ui.keepButton.enabled = not activity.keep

    def _unmeasured(self) -> str | None:
        """Why the mask cannot be measured, where there are no results to say so."""
        return self.session.measured.error if self.ui.resultsSection.isHidden() else None

    def _keep(self) -> None:
        self.session.activity.keep = True
