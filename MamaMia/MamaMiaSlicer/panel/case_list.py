"""The rows of a worklist, its tally, and the open case's earlier versions."""

import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from typing import Any

import qt
from slicer.i18n import tr as _

from MamaMiaLib.cohort.history import Review
from MamaMiaLib.errors import MamaMiaError
from MamaMiaLib.export import wording
from MamaMiaSlicer.panel.section import fill
from MamaMiaSlicer.session.reviewing import Reviewing

_ROWS_IN_VIEW, _LOOK_EVERY_S = 5, 3
_COLOURS = {
    "accepted": "#188038",
    "rejected": "#d93025",
    "flagged": "#b26a00",
    "conflict": "#d93025",
}


class CaseList:
    """It rewrites only the rows that have changed."""

    def __init__(self, ui: Any, on_choice: Callable[[str], None]) -> None:
        self._ui, self._tree = ui, ui.caseTree
        self._reviewing: Reviewing | None = None
        self._rows: dict[str, Any] = {}
        self._shown: dict[str, tuple[str, ...]] = {}
        self._state: object = None
        self._looked = 0.0
        #: What the versions' box offers below its title. None is the mask before any edit.
        self.versions: list[Review | None] = []
        self._tree.setHeaderLabels([_("Case"), _("Status"), _("Volume"), _("Agreement")])
        self._tree.header().setSectionResizeMode(0, qt.QHeaderView.Stretch)
        for column, widest in enumerate(("accepted", "000.0 mL", _("Agreement")), 1):
            self._tree.setColumnWidth(
                column, self._tree.fontMetrics().horizontalAdvance(widest) + 14
            )
        self._tree.setFixedHeight((_ROWS_IN_VIEW + 2) * (self._tree.fontMetrics().height() + 1))
        self._tree.connect(
            "itemClicked(QTreeWidgetItem*,int)",
            lambda row, column: on_choice(list(self._rows)[self._tree.indexOfTopLevelItem(row)]),
        )

    def show(self, reviewing: Reviewing | None) -> None:
        """Follow a worklist, and what others add to it."""
        if reviewing is not self._reviewing:
            self._reviewing, self._shown = reviewing, {}
            self._tree.clear()
            self._rows = {
                name: qt.QTreeWidgetItem(self._tree)
                for name in (reviewing.order if reviewing else ())
            }
            self._state = None
        if reviewing is None:
            return
        worklist, sitting = reviewing.worklist, reviewing.sitting
        state = (reviewing.name, reviewing.case, sitting.head and sitting.head.id)
        if state == self._state and time.monotonic() < self._looked + _LOOK_EVERY_S:
            return
        with suppress(MamaMiaError):  # A shared disk may be away for a moment.
            worklist.refresh()
        for name in worklist.take_changes() & self._rows.keys() if self._shown else self._rows:
            self._write_row(reviewing, name)
        counts = Counter(cells[1] for cells in self._shown.values())
        self._ui.tallyLabel.text = ", ".join(f"{n} {status}" for status, n in counts.most_common())
        if state != self._state and reviewing.name:
            self._tree.setCurrentItem(self._rows[reviewing.name])
            self._list_versions(reviewing, reviewing.name)
        self._state, self._looked = state, time.monotonic()

    def _write_row(self, reviewing: Reviewing, name: str) -> None:
        worklist, row = reviewing.worklist, self._rows[name]
        status, agreement = worklist.status(name), worklist.outcome(name).agreement
        self._shown[name] = cells = (
            worklist.cases[name].id,
            _(status),
            wording.millilitres(worklist.volume_ml(name)),
            "–" if agreement is None else f"{agreement:.0%}",
        )
        for column, text in enumerate(cells):
            row.setText(column, text)
        row.setData(
            1, qt.Qt.ForegroundRole, qt.QColor(_COLOURS[status]) if status in _COLOURS else None
        )

    def _list_versions(self, reviewing: Reviewing, name: str) -> None:
        reviews = sorted(reviewing.worklist.history(name).reviews, key=lambda review: review.time)
        self.versions = [*reversed(reviews), None]
        titles = [
            f"{datetime.fromisoformat(review.time).astimezone():%d %b %H:%M:%S} {review.reviewer}: "
            f"{_(review.status)}, {wording.millilitres(review.volume_ml)} {review.comment}"
            for review in reversed(reviews)
        ]
        conflict = reviewing.worklist.status(name) == "conflict"
        title = (
            _("Two reviewers differ: compare their versions…")
            if conflict
            else _("Go back to a version…")
        )
        fill(self._ui.versionBox, [title, *titles, _("Before any edit")], 0)
