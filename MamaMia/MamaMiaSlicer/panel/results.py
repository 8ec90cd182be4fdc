"""4. Results: kinetics, receptor status and the pCR estimate."""

from slicer.i18n import tr as _

from MamaMiaLib.export import wording
from MamaMiaLib.pcr.estimate import SCOPE
from MamaMiaSlicer.panel.section import Section, fill, say

_STATUSES = (None, True, False)


class ResultsSection(Section):
    """A figure that an edit has outdated is taken away until its successor arrives."""

    def setup(self) -> None:
        """Connect the widgets."""
        self._boxes = {"HR": self.ui.hrBox, "HER2": self.ui.her2Box}
        for name, box in self._boxes.items():
            box.connect("activated(int)", lambda index, name=name: self._set_status(name, index))

    def refresh(self) -> None:
        """Show the session as it is."""
        ui, case = self.ui, self.session.case
        measured, classified = self.session.measured, self.session.classified
        ui.resultsSection.enabled = case is not None
        dynamic = (case.task if case else self.session.choices.task).dynamic
        ui.resultsSection.visible = dynamic
        ui.exportSection.text = _("{n}. Export").format(n=4 + dynamic)
        if not dynamic:
            return
        for name, box in self._boxes.items():
            status = case.get(name) if case else None
            fill(box, [_("unknown"), _("positive"), _("negative")], _STATUSES.index(status))
        say(ui.kineticsLabel, measured.error or self._kinetics())
        ui.kineticsLabel.toolTip = (
            f"<p>{measured.value['kinetics']['method']}</p>" if measured.value else ""
        )

        waiting = classified.pending or (measured.value and self.session.store.pending)
        result = None if waiting else classified.value or measured.value
        if classified.pending and (so_far := self.session.classifying.score):
            text = _("pCR score so far {0:.2f}, from {1} of {2} networks: not a probability")
            say(ui.pcrLabel, text.format(*so_far))
        elif waiting or measured.pending:
            say(ui.pcrLabel, _("Updating the pCR estimate…"))
        else:
            say(ui.pcrLabel, result["pcr"]["headline"] if result else None)
        paragraphs = [*result["pcr"]["explanation"], _(SCOPE)] if result else []
        if classified.error:
            paragraphs = [classified.error, *(p for p in paragraphs if not p.startswith("Images"))]
        say(ui.basisLabel, "\n".join(paragraphs))

    def _kinetics(self) -> str | None:
        result = self.session.measured.value
        if result is None:
            return _("Measuring…") if self.session.measured.pending else None
        rows = wording.lesion_rows(result)
        if self.session.selected >= len(rows):
            return None
        name, *_size, curve, peak, functional = rows[self.session.selected]
        return _("{name}: curve {curve}, peak {peak}, functional volume {functional}.").format(
            name=name, curve=curve, peak=peak, functional=functional
        )

    def _set_status(self, name: str, index: int) -> None:
        if case := self.session.case:
            case.set(name, _STATUSES[index])
