"""The session's event loop, run in short turns from Qt's.

Everything is a coroutine on the main thread. The threads on the workers' pipes get time only during
a turn, as Slicer holds the interpreter's lock while it idles.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar

import qt
import slicer

from MamaMiaLib.errors import MamaMiaError, explained
from MamaMiaLib.worker.client import Worker
from MamaMiaSlicer import workers
from MamaMiaSlicer.session.activity import Activity
from MamaMiaSlicer.session.session import Session

logger = logging.getLogger(__name__)

T = TypeVar("T")

_TURN_S = 0.012
_BUSY_MS, _IDLE_MS = 2, 60


class Runtime:
    """Owns the session, and the one task that the user is waiting for."""

    def __init__(self) -> None:
        self._loop = asyncio.new_event_loop()
        self.session = Session(slicer.mrmlScene, Worker(workers.helper_command()), None)
        self.task: asyncio.Task[Any] | None = None
        #: Why the last task failed.
        self.error: str | None = None
        #: Called after each turn, outside the loop.
        self.listeners: list[Callable[[], None]] = []
        self._timer = qt.QTimer()
        self._timer.timeout.connect(self.turn)
        self._timer.start(_IDLE_MS)
        slicer.mrmlScene.AddObserver(slicer.mrmlScene.StartCloseEvent, lambda *_: self._wind_up())
        slicer.app.connect("aboutToQuit()", self._quit)
        self.connect_engine()

    @property
    def working(self) -> bool:
        """Whether the user is waiting for a task."""
        return self.task is not None and not self.task.done()

    def connect_engine(self) -> None:
        """Use the worker that the settings now name."""
        if self.session.engine:
            self._closing = self._loop.create_task(self.session.engine.close())
        try:
            command = workers.engine_command()
        except MamaMiaError as error:
            command, self.error = None, str(error)
        self.session.engine = Worker(command) if command else None

    def start(self, work: Callable[[], Awaitable[Any]]) -> None:
        """Begin a task, after cancelling the one under way. A failure ends up in `error`."""
        self.error = None
        self.task = self._loop.create_task(self._guarded(self.task, work))
        self._timer.start(_BUSY_MS)

    def wait(self, work: Callable[[], Awaitable[T]]) -> T:
        """Run a task to its end, for scripts. A failure is raised."""
        self.task = self._loop.create_task(self._after(self.task, work))
        value = self._loop.run_until_complete(self.task)
        self.turn()
        return value

    def cancel(self) -> None:
        """Cancel the task under way."""
        if self.task and not self.task.cancelling():
            self.task.cancel()

    def turn(self) -> None:
        """Catch up with the scene, and let the coroutines run for a moment."""
        if self._loop.is_running() or slicer.mrmlScene.IsBatchProcessing():
            return
        with slicer.util.RenderBlocker():  # One redraw for all that a turn changes.
            self.advance()

    def advance(self) -> None:
        """One turn, without the redraw that follows it."""
        reviewing = self.session.reviewing
        busy = self.working or self.session.busy or bool(reviewing and reviewing.reading)
        self._loop.call_soon(self._update)
        self._loop.call_later(_TURN_S if busy else 0, self._loop.stop)
        self._loop.run_forever()
        if busy:  # What has just arrived may outdate other figures, which must not be shown.
            self.session.update(start=False)
        self._timer.interval = _BUSY_MS if busy else _IDLE_MS
        for listener in self.listeners:
            listener()

    def _update(self) -> None:
        if self.session.run and self.session.run.overtaken:
            self.cancel()
        self.session.update()

    async def _after(
        self, earlier: asyncio.Task[Any] | None, work: Callable[[], Awaitable[T]]
    ) -> T:
        if earlier and not earlier.done():
            if not earlier.cancelling():
                earlier.cancel()
            await asyncio.wait([earlier])
        self.session.activity = Activity()
        with explained():
            return await work()

    async def _guarded(
        self, earlier: asyncio.Task[Any] | None, work: Callable[[], Awaitable[Any]]
    ) -> None:
        try:
            await self._after(earlier, work)
        except MamaMiaError as error:
            self.error = str(error)
        except Exception as error:
            logger.exception("MamaMia met an unexpected fault")
            self.error = repr(error)

    def _wind_up(self) -> None:
        """The scene is about to go: save the last edit, and leave the case to others."""
        self.cancel()
        if reviewing := self.session.reviewing:
            reviewing.autosave()
            with suppress(MamaMiaError):
                reviewing.sitting.leave()

    def _quit(self) -> None:
        self._timer.stop()
        self._wind_up()
        if not self._loop.is_running() and (tasks := asyncio.all_tasks(self._loop)):
            for task in tasks:  # Each connection's task ends its worker.
                task.cancel()
            self._loop.run_until_complete(asyncio.wait(tasks, timeout=3))


@cache
def runtime() -> Runtime:
    """The application's one runtime, which the panel and scripts share."""
    return Runtime()
