"""2. Segment: one button, and a click or a box to say where."""

import qt
import slicer
from slicer.i18n import tr as _

from MamaMiaLib.analysis.options import NO_MODEL
from MamaMiaSlicer.panel import setup, views
from MamaMiaSlicer.panel.questions import ask
from MamaMiaSlicer.panel.section import Section
from MamaMiaSlicer.panel.status import duration
from MamaMiaSlicer.scene.case import Case
from MamaMiaSlicer.scene.hints import clear_hint, hint_of, new_hint

#: Beyond this, the panel suggests confining the search.
LONG_S = 120


class SegmentSection(Section):
    """A click starts the run by itself; a box waits, as it usually needs adjusting."""

    def setup(self) -> None:
        """Connect the widgets."""
        ui = self.ui
        self._awaiting_click: Case | None = None
        ui.segmentButton.clicked.connect(self._pressed)
        ui.clickButton.clicked.connect(lambda: self._place("point"))
        ui.boxButton.clicked.connect(lambda: self._place("box"))
        ui.clearHintButton.clicked.connect(self._clear)
        self.connect_models(ui.modelBox, "segmentation")

    def refresh(self) -> None:
        """Show the session as it is."""
        ui, case = self.ui, self.session.case
        ui.segmentSection.enabled = case is not None
        ui.segmentControls.visible = not self.runtime.working
        self.show_models(ui.modelBox, "segmentation")
        ui.clearHintButton.visible = bool(case and case.part("Hint"))
        hint = hint_of(case) if case else {}
        ui.forecastLabel.text = self._advice(case, bool(hint)) if case else _("Open an exam first.")
        if self._awaiting_click and (self._awaiting_click != case or "point" in hint):
            clicked, self._awaiting_click = self._awaiting_click == case, None
            if clicked:
                self.runtime.start(self._segment)

    def _advice(self, case: Case, hinted: bool) -> str:
        session, hint = self.session, case.part("Hint")
        if hint and not hinted:
            is_point = self._awaiting_click is not None
            return (
                _("Click in the lesion.") if is_point else _("Click two corners around the lesion.")
            )
        if session.store.pending:
            return _("Starting the worker…")
        if session.model("segmentation") == NO_MODEL:
            if hinted:
                return _("Outlines the lesion by its enhancement, at once.")
            if session.engine is None:
                return _("Segment first sets up the models. A click or a box works without.")
            return _("With no model, click the lesion or draw a box. Add models under Settings.")
        if (seconds := session.forecast.value) is None:
            return session.forecast.error or _("Working out how long it will take…")
        time = duration(seconds)
        if seconds > LONG_S and not hinted:
            return _(
                "The whole exam takes about {time} here. Click the lesion to be quicker."
            ).format(time=time)
        if hinted:
            return _("About {time}, around your point or box.").format(time=time)
        return _("About {time} on this machine.").format(time=time)

    def _pressed(self) -> None:
        session, case = self.session, self.session.case
        if case is None:
            return
        if hint_of(case):
            self.runtime.start(self._segment)
        elif session.engine is None:
            if setup.consents():
                self.runtime.start(self._set_up_and_segment)
        elif session.store.pending or session.forecast.pending:
            self.runtime.start(self._press_once_forecast)
        elif (seconds := session.forecast.value or 0) > LONG_S:
            self._offer_click(seconds)
        elif session.store.error:
            session.store_version += 1  # Try the worker again.
            self.runtime.start(self._press_once_forecast)
        elif session.model("segmentation") == NO_MODEL:
            self._place("point")
        else:
            self.runtime.start(self._segment)

    async def _press_once_forecast(self) -> None:
        """No run of hours should start before its length is known."""
        self.session.activity.progress("Loading the model")
        await self.session.store.settled()
        await self.session.forecast.settled()
        qt.QTimer.singleShot(0, self._pressed)  # It may ask, which a coroutine must not.

    def _offer_click(self, seconds: float) -> None:
        question = _(
            "Searching the whole exam takes about {time} on this machine. "
            "If you click the lesion, only its surroundings are searched."
        ).format(time=duration(seconds))
        answer = ask(question, _("Click the lesion"), _("Search the whole exam"))
        if answer == 0:
            self._place("point")
        elif answer == 1:
            self.runtime.start(self._segment)

    async def _set_up_and_segment(self) -> None:
        await setup.build_environment(self.runtime)
        await self._press_once_forecast()

    async def _segment(self) -> None:
        session = self.session
        await session.segment()
        self.ui.examSection.collapsed = True
        result = await session.measured.settled()
        if session.case and result and result["lesions"]:
            views.jump_to(session.case, result["lesions"][0]["inner_point"])

    def _place(self, kind: str) -> None:
        if case := self.session.case:
            self.ui.editor.setActiveEffect(None)
            slicer.modules.markups.logic().SetActiveList(new_hint(case, kind))
            slicer.app.applicationLogic().GetInteractionNode().SwitchToSinglePlaceMode()
            self.runtime.error = None
            self._awaiting_click = case if kind == "point" else None

    def _clear(self) -> None:
        self._awaiting_click = None
        slicer.app.applicationLogic().GetInteractionNode().SwitchToViewTransformMode()
        if case := self.session.case:
            clear_hint(case)
