"""Writing whole or not at all, so that no partial file passes for a whole one."""

import os
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from MamaMiaLib.errors import MamaMiaError

_PARTIAL, _ABANDONED_S = ".partial-", 24 * 3600
_PATIENCE_S = (0.05, 0.2, 0.75)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A hidden name to write under. The file replaces `path` once it is whole and on the disk."""
    scratch = path.with_name(f"{_PARTIAL}{uuid.uuid4().hex[:8]}-{path.name}")
    try:
        yield scratch
        move_into_place(scratch, path)
    finally:
        with suppress(OSError):  # Whatever stopped the writing is the cause to report.
            scratch.unlink()


def move_into_place(source: Path, target: Path) -> None:
    """Rename in one step, once a file's content is on the disk."""
    if source.is_file():
        with source.open("r+b") as file:
            os.fsync(file.fileno())
    for pause in _PATIENCE_S:  # Windows refuses while a reader or a virus scanner has it open.
        with suppress(PermissionError):
            source.replace(target)
            return
        time.sleep(pause)
    source.replace(target)


@contextmanager
def scratch_in(folder: Path) -> Iterator[Path]:
    """A hidden folder that is removed afterwards, as are those that killed runs left a day ago."""
    folder.mkdir(parents=True, exist_ok=True)
    for earlier in folder.glob(f"{_PARTIAL}*"):
        with suppress(OSError):
            if earlier.stat().st_mtime < time.time() - _ABANDONED_S:
                shutil.rmtree(earlier)
    # Not tempfile's: on Windows what is made in that stays closed to other users when it moves.
    (scratch := folder / f"{_PARTIAL}{uuid.uuid4().hex[:8]}").mkdir()
    try:
        yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


@contextmanager
def sole_use(folder: Path, leftovers: str = "**/.partial-*") -> Iterator[None]:
    """Keep other runs out of a folder, and remove what one that was killed has left there."""
    import filelock  # Slicer does not bundle it.

    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(folder / ".lock").acquire(timeout=0)
    except filelock.Timeout:
        raise MamaMiaError(
            f"Another run is working in {folder}. Wait for it, or choose another folder."
        ) from None
    with lock:
        for leftover in list(folder.glob(leftovers)):
            if leftover.is_dir():
                shutil.rmtree(leftover)
            else:
                leftover.unlink(missing_ok=True)
        yield


@contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """A scratch folder whose content moves into `folder` only when the block succeeds."""
    created = [parent for parent in (folder, *folder.parents) if not parent.exists()]
    try:
        with scratch_in(folder) as scratch:
            yield scratch
            for path in sorted(scratch.iterdir()):
                move_into_place(path, folder / path.name)
    finally:
        for parent in created:
            with suppress(OSError):  # It goes only if it is empty.
                parent.rmdir()
