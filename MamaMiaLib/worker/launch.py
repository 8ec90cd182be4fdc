"""Starting child processes from inside another application."""

import asyncio
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from MamaMiaLib.errors import MamaMiaError

T = TypeVar("T")

#: With Linux's usual 64 kB, an exam takes several times as long to pass.
_PIPE_BYTES = 2**20
_LIBRARY_ROOT = Path(__file__).resolve().parents[2]
_SERVE = (
    "import sys; sys.path[0] = sys.argv[1]; from MamaMiaLib.worker.server import serve; serve()"
)


@dataclass(frozen=True)
class Command:
    """A program's arguments and its whole environment."""

    arguments: Sequence[str]
    environment: Mapping[str, str]

    @classmethod
    def worker_in(cls, python: str | Path, environment: Mapping[str, str]) -> "Command":
        """This very library's worker, in an interpreter that has its dependencies."""
        return cls((str(python), "-c", _SERVE, str(_LIBRARY_ROOT)), environment)

    def start(self, **streams: Any) -> subprocess.Popen[bytes]:
        """Start it with no console window, and no terminal at which to wait for a password."""
        if sys.platform == "win32":
            streams["creationflags"] = subprocess.CREATE_NO_WINDOW
        try:
            return subprocess.Popen(
                self.arguments,
                env={**self.environment, "PYTHONUTF8": "1"},
                start_new_session=True,
                pipesize=_PIPE_BYTES,
                **streams,
            )
        except OSError as error:
            raise MamaMiaError(
                f"Cannot start '{self.arguments[0]}': {error.strerror}. "
                "Check the worker's command in the settings."
            ) from error


async def off_loop(call: Callable[..., T], *arguments: Any) -> T:
    """Wait for a blocking call. Unlike `asyncio.to_thread`, one that hangs holds up no exit."""

    def run() -> None:
        try:
            future.set_result(call(*arguments))
        except Exception as error:
            future.set_exception(error)

    future: Future[T] = Future()
    future.set_running_or_notify_cancel()
    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(future)


def without_python_settings(environment: Mapping[str, str]) -> dict[str, str]:
    """An environment in which another Python does not pick up this one's library."""
    return {k: v for k, v in environment.items() if k not in ("PYTHONHOME", "PYTHONPATH")}
