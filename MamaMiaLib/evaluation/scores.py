"""An evaluation's findings, and the forms in which they are written."""

import math
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, is_dataclass
from pathlib import Path
from typing import Any

from MamaMiaLib import __version__
from MamaMiaLib.atomic import staged
from MamaMiaLib.errors import MamaMiaError, explained, listed
from MamaMiaLib.files import write_csv, write_json
from MamaMiaLib.validation import Figure

FORMAT_VERSION = 1
FILES = ("scores.html", "scores.json", "cases.csv")


class PValue(float):
    """A number that is never shown as zero."""


@dataclass(frozen=True)
class Table:
    """Cells are text, numbers or figures."""

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]
    note: str = ""

    @property
    def texts(self) -> list[list[str]]:
        """The rows, to be read."""
        return [list(map(shown, row)) for row in self.rows]


@dataclass(frozen=True)
class Scores:
    """`data` is for programs; the tables and plots show the same to people."""

    title: str
    data: dict[str, Any]
    tables: Sequence[Table]
    cases: Table
    #: Makes the plots, as captions and data URLs.
    plots: Callable[[], dict[str, str]]
    #: What could not be scored, and why.
    unscored: Sequence[str]

    def as_json(self) -> dict[str, Any]:
        """Plain data, with null for what is undefined."""
        cases = [dict(zip(self.cases.columns, row, strict=True)) for row in self.cases.rows]
        rest = {"unscored": self.unscored, "cases": cases}
        return _plain({"format_version": FORMAT_VERSION} | self.data | rest)

    @explained()
    def write(self, folder: Path) -> list[Path]:
        """Write the page, the JSON and the per-case table."""
        from MamaMiaLib.export.pages import page

        with staged(folder) as scratch:
            html, json, csv = (scratch / name for name in FILES)
            text = page("evaluation/scores", scores=self, plots=self.plots(), version=__version__)
            html.write_text(text, encoding="utf-8")
            write_json(json, self.as_json())
            write_csv(csv, self.cases.columns, _plain(self.cases.rows))
        return [folder / name for name in FILES]


def shown(cell: Any) -> str:
    """A cell as text."""
    if isinstance(cell, Figure):
        ends = cell.interval if math.isfinite(cell.value) else None
        return shown(cell.value) + (f" ({shown(ends[0])}–{shown(ends[1])})" if ends else "")
    if isinstance(cell, PValue) and cell < 0.001:
        return "<0.001"
    if isinstance(cell, float):
        return "–" if math.isnan(cell) else f"{cell:.{1 if abs(cell) >= 10 else 3}f}"
    return "–" if cell is None else str(cell)


def _plain(value: Any) -> Any:
    if isinstance(value, Figure):
        return _plain({"value": value.value, "interval": value.interval})
    if is_dataclass(value) and not isinstance(value, type):
        return _plain(asdict(value))
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    value = value.item() if hasattr(value, "item") else value
    return None if isinstance(value, float) and not math.isfinite(value) else value


def require_matched(problems: Sequence[str], scored: int, *, partial: bool) -> None:
    """Stop unless everything can be scored, or the user has asked for the part that can."""
    if not scored:
        raise MamaMiaError(f"No case can be scored. Check the names and paths.{listed(problems)}")
    if problems and not partial:
        raise MamaMiaError(
            "These cannot be scored. Mend them, or add --partial to score the other "
            f"{scored} and list these beside the scores:{listed(problems)}"
        )
