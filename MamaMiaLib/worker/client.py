"""Asking a worker to do things, from asyncio."""

import asyncio
import itertools
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any

from MamaMiaLib.errors import AmbiguousError, MamaMiaError
from MamaMiaLib.progress import UNOBSERVED, Observer
from MamaMiaLib.worker.connection import Connection
from MamaMiaLib.worker.launch import Command
from MamaMiaLib.worker.messages import Message

#: How long an interruptible job gets to stop by itself before its worker is ended.
GRACE_S = 0.6
_POLL_S = 0.1
_JUST_OPENED = object()
_LAST_EVENTS = ("done", "failed", "cancelled")


@dataclass(frozen=True)
class HeldExam:
    """An exam to run jobs on. `content` is called only if the worker does not hold this `key`."""

    key: Hashable
    content: Callable[[], dict[str, Any]]


class Worker:
    """A worker that starts when first needed, stays warm, and starts again after it has ended."""

    def __init__(self, command: Command) -> None:
        self.command = command
        self.connection: Connection | None = None
        self._numbers = itertools.count(1)

    async def call(
        self,
        job: str,
        exam: HeldExam | None = None,
        observer: Observer = UNOBSERVED,
        *,
        interruptible: bool = False,
        opens: bool = False,
        **arguments: Any,
    ) -> Any:
        """Run a job and return its value. Cancelling the awaiting task cancels the job.

        An `interruptible` job that does not stop at once takes the worker with it, and with that
        its loaded models and its other jobs, which end as cancelled. The exam that a job `opens`
        stays with the worker, in place of the one that it held.
        """
        if self.connection is None or not self.connection.open:
            self.connection = Connection(self.command)
        connection, number = self.connection, next(self._numbers)
        request = {"id": number, "job": job, "arguments": arguments, "opens": opens}
        if exam and connection.holds != exam.key:
            request["exam"] = exam.content()
        connection.send(request)
        if opens:
            connection.holds = _JUST_OPENED
        elif exam:
            connection.holds = exam.key
        connection.replies[number] = asyncio.Queue()
        try:
            reply = await _follow(connection, number, observer)
        except BaseException:
            connection.send({"id": number, "steer": "cancel"})
            if interruptible:
                await _stop_or_end(connection, number)
            raise
        finally:
            del connection.replies[number]
        if reply["event"] == "cancelled":
            raise asyncio.CancelledError
        if "choices" in reply:
            raise AmbiguousError(reply["message"], reply["choices"])
        if reply["event"] == "failed":
            raise MamaMiaError(reply["message"])
        return reply["value"]

    def name_opened(self, key: Hashable) -> None:
        """Give the exam that was just opened its key, so that it need not be sent back."""
        if self.connection and self.connection.holds is _JUST_OPENED:
            self.connection.holds = key

    async def close(self) -> None:
        """End the process, if there is one."""
        if connection := self.connection:
            connection.close()
            await asyncio.wait([connection.task])


async def _follow(connection: Connection, number: int, observer: Observer) -> Message:
    """Pass a job's reports on to an observer, and the observer's wish to stop on to the job."""
    kept = False
    while True:
        if not kept and (kept := observer.satisfied()):
            connection.send({"id": number, "steer": "keep"})
        try:
            async with asyncio.timeout(_POLL_S):
                reply = await connection.replies[number].get()
        except TimeoutError:
            continue
        if reply["event"] in _LAST_EVENTS:
            return reply
        if reply["event"] == "draft":
            observer.draft(reply["mask"], reply["provenance"])
        elif reply["event"] == "score":
            observer.score_so_far(reply["score"], reply["members"], reply["total"])
        else:
            observer.progress(reply["stage"], reply["done"], reply["total"])


async def _stop_or_end(connection: Connection, number: int) -> None:
    try:
        async with asyncio.timeout(GRACE_S):
            while (await connection.replies[number].get())["event"] not in _LAST_EVENTS:
                pass
    except TimeoutError:
        connection.close()
