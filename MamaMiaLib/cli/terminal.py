"""Showing things in a terminal. Users' text is never read as markup."""

import json
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

import typer
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn
from rich.table import Table

from MamaMiaLib.progress import Observer

_LOG_EVERY_S = 60
#: Fitting a table to the terminal takes half a millisecond a row.
_MOST_ROWS_FOLDED = 500


def show_json(content: object) -> None:
    """Print JSON, in ASCII so that any pipe carries it."""
    typer.echo(json.dumps(content, indent=2))


def show_table(columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Print a table. In a file or a pipe, its lines are not wrapped."""
    cells = [list(map(str, row)) for row in rows]
    if len(cells) > _MOST_ROWS_FOLDED:
        widths = [max(map(len, column)) for column in zip(columns, *cells, strict=True)]
        typer.echo("\n".join("  ".join(map(str.ljust, row, widths)) for row in (columns, *cells)))
        return
    table = Table(box=None, pad_edge=False)
    for column in columns:
        table.add_column(column, overflow="fold")
    for row in cells:
        table.add_row(*row)
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 200
    console.print(table)


class _ProgressBar(Observer):
    def __init__(self, display: Progress) -> None:
        self._display, self._stage = display, ""
        self._task = display.add_task("Starting", total=None)
        self._logged = time.monotonic()

    def progress(self, stage: str, done: int = 0, total: int = 0) -> None:
        if stage != self._stage:
            self._display.remove_task(self._task)
            self._stage, self._task = stage, self._display.add_task(stage, total=None)
        self._display.update(self._task, completed=done, total=total or None)
        if self._display.disable and time.monotonic() > self._logged + _LOG_EVERY_S:
            left, self._logged = self._display.tasks[0].time_remaining, time.monotonic()
            count = f": {done:,} of {total:,}" if total else ""
            self.note(stage + count + (f", {timedelta(seconds=left)} left" if left else ""))

    def note(self, text: str) -> None:
        self._display.console.print(
            text, markup=False, highlight=False, emoji=False, soft_wrap=True
        )


@contextmanager
def progress_bar() -> Iterator[Observer]:
    """An observer that draws a bar on standard error or, into a log, writes a line a minute."""
    console = Console(stderr=True)
    columns = (TextColumn("{task.description}"), BarColumn(), TaskProgressColumn())
    with Progress(
        *columns,
        TimeRemainingColumn(),
        console=console,
        transient=True,
        disable=not console.is_terminal,
        speed_estimate_period=1800,
    ) as display:
        yield _ProgressBar(display)
