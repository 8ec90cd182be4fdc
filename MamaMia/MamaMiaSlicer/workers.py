"""Which commands start the workers on this computer."""

import os
import shlex
import shutil
import sys
from pathlib import Path

import qt
import slicer

from MamaMiaLib.errors import MamaMiaError
from MamaMiaLib.worker.environment import Environment
from MamaMiaLib.worker.launch import Command, without_python_settings

#: The application setting with the user's interpreter or command. It is never read from a scene.
SETTING = "MamaMia/Worker"


def slicer_python() -> Command:
    """Slicer's own interpreter."""
    return Command([shutil.which("PythonSlicer") or sys.executable], dict(os.environ))


def helper_command() -> Command:
    """The worker that needs nothing installed."""
    python = slicer_python()
    return Command.worker_in(python.arguments[0], python.environment)


def own_environment() -> Environment:
    """The module's environment, at a short path: torch's files overrun Windows' limit otherwise."""
    data = qt.QStandardPaths.writableLocation(qt.QStandardPaths.GenericDataLocation)
    home = Path(os.environ.get("MAMAMIA_HOME") or Path(data, "MamaMia")).expanduser()
    return Environment(home / "env", _outside())


def named_worker() -> str:
    """The interpreter or command in MAMAMIA_WORKER, or else in the settings."""
    return (os.environ.get("MAMAMIA_WORKER") or qt.QSettings().value(SETTING) or "").strip()


def engine_command() -> Command | None:
    """The named worker, else the module's own environment, else a `mamamia` on the PATH."""
    outside = _outside()
    if named := named_worker():
        arguments = [named] if Path(named).is_file() else _split(named)
        if len(arguments) == 1 and Path(arguments[0]).name.lower().startswith("python"):
            return Command.worker_in(arguments[0], outside)
        return Command(arguments, outside)
    if own_environment().ready:
        return own_environment().worker
    installed = shutil.which("mamamia", path=outside.get("PATH"))
    return Command([installed, "worker"], outside) if installed else None


def _split(command: str) -> list[str]:
    words = shlex.shlex(command, posix=True)
    words.whitespace_split, words.escape, words.commenters = True, "", ""  # For Windows paths.
    try:
        return list(words)
    except ValueError as error:
        raise MamaMiaError(f"The worker's command has an unclosed quote: {command}") from error


def _outside() -> dict[str, str]:
    """The environment as it was before Slicer added its own libraries."""
    own = {name: value for name, value in os.environ.items() if name.startswith("MAMAMIA_")}
    return without_python_settings(slicer.util.startupEnvironment()) | own
