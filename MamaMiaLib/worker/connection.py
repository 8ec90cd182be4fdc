"""One running worker process, from its greeting to its end."""

import asyncio
import contextlib
import logging
from asyncio.subprocess import PIPE, Process
from collections import deque
from collections.abc import Hashable

from MamaMiaLib.worker.launch import Command
from MamaMiaLib.worker.messages import GREETING, PROTOCOL, Message, ProtocolError, decoder, encode

logger = logging.getLogger(__name__)

_CHUNK = 2**20
_KILLED = (-9, 137)


class Connection:
    """Carries messages both ways. When the process ends, every open call gets a last reply."""

    def __init__(self, command: Command) -> None:
        self.replies: dict[int, asyncio.Queue[Message]] = {}
        #: Which exam the worker has been sent.
        self.holds: Hashable = None
        self.process: Process | None = None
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
            self.process = process = await command.start(stdin=PIPE, stdout=PIPE, stderr=PIPE)
            assert process.stdin and process.stdout and process.stderr  # noqa: PT018
            helpers.append(asyncio.create_task(self._log(process.stderr)))
            try:
                await self._greet(process.stdout)
                helpers.append(asyncio.create_task(self._write(process.stdin)))
                while True:
                    reply = await _receive(process.stdout)
                    if replies := self.replies.get(reply["id"]):
                        replies.put_nowait(reply)
            except asyncio.IncompleteReadError:
                await asyncio.wait([helpers[0], asyncio.create_task(process.wait())], timeout=1)
                self._end({"event": "failed", "message": self._obituary(process.returncode)})
        except (ProtocolError, KeyError, asyncio.LimitOverrunError) as error:
            message = (
                f"The worker does not speak MamaMia's protocol ({error}). Update or repair it."
            )
            self._end({"event": "failed", "message": message})
        except Exception as error:  # No call may wait for ever.
            self._end({"event": "failed", "message": str(error) or repr(error)})
        finally:
            for helper in helpers:
                helper.cancel()
            await self._stop()

    async def _stop(self) -> None:
        if process := self.process:
            # The end of its input stops a worker behind a launcher or ssh, which a kill misses.
            assert process.stdin
            if not process.stdin.is_closing():
                process.stdin.transport.abort()
            with contextlib.suppress(ProcessLookupError):
                process.kill()
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(process.wait(), 2)

    @staticmethod
    async def _greet(stream: asyncio.StreamReader) -> None:
        await stream.readuntil(GREETING)
        version = (await stream.readline()).decode(errors="replace").strip()
        if version != str(PROTOCOL):
            raise ProtocolError(f"it has version {version}, and the module {PROTOCOL}")

    async def _write(self, stream: asyncio.StreamWriter) -> None:
        with contextlib.suppress(ConnectionError):  # The reader reports a worker that has gone.
            while parts := await self._outbox.get():
                for part in parts:
                    for start in range(0, len(part), _CHUNK):
                        stream.write(part[start : start + _CHUNK])
                        await stream.drain()
                        await asyncio.sleep(0)

    async def _log(self, stream: asyncio.StreamReader) -> None:
        while chunk := await stream.read(_CHUNK):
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


async def _receive(stream: asyncio.StreamReader) -> Message:
    parts = decoder()
    try:
        while True:
            buffer = next(parts)
            for start in range(0, len(buffer), _CHUNK):
                piece = buffer[start : start + _CHUNK]
                piece[:] = await stream.readexactly(len(piece))
    except StopIteration as end:
        return end.value
