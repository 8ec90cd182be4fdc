"""One running worker process, from its greeting to its end."""

import asyncio
import contextlib
import logging
from collections import deque
from collections.abc import Hashable
from io import BufferedIOBase
from subprocess import PIPE, Popen
from typing import Any

from MamaMiaLib.worker.launch import Command, off_loop
from MamaMiaLib.worker.messages import GREETING, PROTOCOL, Message, ProtocolError, encode, receive

logger = logging.getLogger(__name__)

_KILLED = (-9, 137)
#: How much a login script may print before the greeting.
_MOST_LINES, _LONGEST_LINE = 1000, 4096


class Connection:
    """Carries messages both ways. When the process ends, every open call gets a last reply."""

    def __init__(self, command: Command) -> None:
        self.replies: dict[int, asyncio.Queue[Message]] = {}
        #: Which exam the worker has been sent.
        self.holds: Hashable = None
        self.process: Popen[bytes] | None = None
        self.open = True
        self._outbox: asyncio.Queue[list[memoryview]] = asyncio.Queue()
        self._last_lines: deque[str] = deque(maxlen=4)
        self.task = asyncio.create_task(self._run(command))

    def send(self, message: Message) -> None:
        """Queue a message. It goes out whole, whatever becomes of the sender."""
        self._outbox.put_nowait(encode(message))

    def close(self) -> None:
        """End the process now."""
        if self.open:
            self._end({"event": "cancelled"})
            self.task.cancel()

    def _end(self, reply: Message) -> None:
        self.open = False
        for replies in self.replies.values():
            replies.put_nowait(reply)

    async def _run(self, command: Command) -> None:
        helpers = []
        try:
            process: Any = command.start(stdin=PIPE, stdout=PIPE, stderr=PIPE)
            self.process = process
            helpers.append(asyncio.create_task(self._log(process.stderr)))
            try:
                await off_loop(_await_greeting, process.stdout)
                helpers.append(asyncio.create_task(self._write(process.stdin)))
                while True:
                    reply = await off_loop(receive, process.stdout)
                    if replies := self.replies.get(reply["id"]):
                        replies.put_nowait(reply)
            except EOFError:
                ending = asyncio.create_task(off_loop(process.wait))
                await asyncio.wait([helpers[0], ending], timeout=1)
                self._end({"event": "failed", "message": self._obituary(process.returncode)})
        except (ProtocolError, KeyError) as error:
            message = (
                f"The worker does not speak MamaMia's protocol ({error}). Update or repair it."
            )
            self._end({"event": "failed", "message": message})
        except Exception as error:  # No call may wait for ever.
            self._end({"event": "failed", "message": str(error) or repr(error)})
        finally:
            for helper in helpers:
                helper.cancel()
            if self.process:
                self.process.kill()
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(off_loop(_hang_up, self.process), 2)

    async def _write(self, stream: BufferedIOBase) -> None:
        with contextlib.suppress(OSError):  # The reader reports a worker that has gone.
            while parts := await self._outbox.get():
                for part in parts:
                    await off_loop(stream.write, part)
                await off_loop(stream.flush)

    async def _log(self, stream: BufferedIOBase) -> None:
        while chunk := await off_loop(stream.read1):
            lines = chunk.decode(errors="replace").strip().splitlines()
            logger.debug("worker: %s", "\n".join(lines))
            self._last_lines.extend(lines)

    def _obituary(self, status: int | None) -> str:
        cause = (
            "was killed, most likely for want of memory. Close other programs or confine the search"
            if status in _KILLED
            else f"stopped with status {status}. If that repeats, check the settings or repair it"
        )
        return "\n".join([f"The worker {cause}. It restarts with the next job.", *self._last_lines])


def _await_greeting(stream: BufferedIOBase) -> None:
    for _ in range(_MOST_LINES):
        if not (line := stream.readline(_LONGEST_LINE)):
            raise EOFError
        if GREETING in line:
            version = line.partition(GREETING)[2].decode(errors="replace").strip()
            if version == str(PROTOCOL):
                return
            raise ProtocolError(f"it has version {version}, and the module {PROTOCOL}")
    raise ProtocolError("it prints something else")


def _hang_up(process: Popen[bytes]) -> None:
    """The end of its input stops a worker behind a launcher or ssh, which a kill misses."""
    for stream in filter(None, (process.stdin, process.stdout, process.stderr)):
        with contextlib.suppress(OSError):
            stream.close()
    process.wait()
