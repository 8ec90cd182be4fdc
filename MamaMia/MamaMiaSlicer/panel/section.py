"""What the panel's sections share."""

from collections.abc import Callable, Sequence
from typing import Any

from slicer.i18n import tr as _

from MamaMiaLib.analysis.options import NO_MODEL
from MamaMiaLib.errors import MamaMiaError
from MamaMiaSlicer.runtime import Runtime


class Section:
    """A part of the panel. `ui` has the .ui file's widgets by name."""

    def __init__(self, ui: Any, runtime: Runtime) -> None:
        self.ui, self.runtime, self.session = ui, runtime, runtime.session
        self.setup()

    def setup(self) -> None:
        """Connect the widgets."""
        raise NotImplementedError

    def refresh(self) -> None:
        """Show the session as it is. Called often, so it must be quick when nothing has changed."""
        raise NotImplementedError

    def reporting(self, action: Callable[[], None]) -> Callable[[], None]:
        """The action, with its expected failures shown in the panel."""

        def run() -> None:
            try:
                action()
            except MamaMiaError as error:
                self.runtime.error = str(error)

        return run

    def connect_models(self, box: Any, kind: str) -> None:
        """Let a combo box choose the model of a kind."""
        session = self.session
        box.connect("activated(int)", lambda n: session.choose_model(kind, session.models(kind)[n]))

    def show_models(self, box: Any, kind: str) -> None:
        """Fill that combo box."""
        names = self.session.models(kind)
        titles = [_("No model") if name == NO_MODEL else name for name in names]
        fill(box, titles, names.index(self.session.model(kind)))


def fill(box: Any, items: Sequence[str], current: int) -> None:
    """Give a combo box these items and this selection, unless the user is choosing in it."""
    if [box.itemText(index) for index in range(box.count)] != list(items):
        box.clear()
        box.addItems(list(items))
    if not box.view().visible:
        box.currentIndex = current


def say(label: Any, text: str | None) -> None:
    """Give a label a text, and hide it if there is none."""
    label.text = text or ""
    label.visible = bool(text)
