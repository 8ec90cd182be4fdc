"""How far the model's members agree, and where they do not."""

from MamaMiaLib.export import wording
from MamaMiaSlicer.panel import views
from MamaMiaSlicer.panel.section import Section
from MamaMiaSlicer.scene.uncertainty import uncertainty_node


class AgreementSection(Section):
    """Shown only for a mask that an ensemble made."""

    def setup(self) -> None:
        """Connect the widgets."""
        self.ui.uncertaintyButton.connect("clicked(bool)", self._toggle)

    def refresh(self) -> None:
        """Show the session as it is."""
        ui, mask, measured = self.ui, self.session.mask, self.session.measured
        node, shown = mask and uncertainty_node(mask), views.shown_overlay()
        if shown and shown is not node and mask and shown in mask.case.parts("Uncertainty"):
            views.show_overlay(None)  # It is another mask's.
        if not measured.pending:
            ui.agreementLabel.text = (measured.value and wording.agreement(measured.value)) or ""
        ui.agreementRow.visible = bool(node)
        ui.uncertaintyButton.checked = bool(node) and shown is node

    def _toggle(self, shown: bool) -> None:
        if mask := self.session.mask:
            views.show_overlay(uncertainty_node(mask) if shown else None)
            if shown and (point := mask.read()[1].most_doubtful_point):
                views.jump_to(mask.case, list(point))
