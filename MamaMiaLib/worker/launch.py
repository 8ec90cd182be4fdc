"""Starting child processes from inside another application."""

import asyncio
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from MamaMiaLib.errors import MamaMiaError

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

    async def start(self, **streams: Any) -> asyncio.subprocess.Process:
        """Start it with no console window, and no terminal at which to wait for a password."""
        if sys.platform == "win32":
            streams["creationflags"] = subprocess.CREATE_NO_WINDOW
        try:
            return await asyncio.create_subprocess_exec(
                *self.arguments,
                env={**self.environment, "PYTHONUTF8": "1"},
                start_new_session=True,
                limit=2**22,
                **streams,
            )
        except OSError as error:
            raise MamaMiaError(
                f"Cannot start '{self.arguments[0]}': {error.strerror}. "
                "Check the worker's command in the settings."
            ) from error


def without_python_settings(environment: Mapping[str, str]) -> dict[str, str]:
    """An environment in which another Python does not pick up this one's library."""
    return {k: v for k, v in environment.items() if k not in ("PYTHONHOME", "PYTHONPATH")}
