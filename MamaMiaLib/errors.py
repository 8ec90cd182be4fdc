"""The failures that a user can do something about."""

import errno
import importlib.util
from collections.abc import Iterator, Sequence
from contextlib import contextmanager


class MamaMiaError(Exception):
    """An expected failure. Its message names the cause and the remedy."""


class AmbiguousError(MamaMiaError):
    """The input can be read in several ways. Each of `choices` is a number and its meaning."""

    def __init__(self, problem: str, choices: list[tuple[int, str]]) -> None:
        lines = listed([f"{number}: {meaning}" for number, meaning in choices], len(choices))
        super().__init__(f"{problem} Choose by number (--choose on the command line):{lines}")
        self.problem, self.choices = problem, choices


class CancelledError(Exception):
    """The user called the work off."""


_OUT_OF_MEMORY = (
    "out of memory",
    "allocate memory",
    "not enough memory",
    "bad_alloc",
    "STATUS_ALLOC_FAILED",
    "failed to map segment",
)
_REMEDIES = {
    errno.ENOSPC: "Free some disk space or choose another folder.",
    errno.EDQUOT: "Free some disk space or choose another folder.",
    errno.EROFS: "Choose a folder that can be written to.",
    errno.ENOMEM: "Close other programs and try again.",
}


def listed(lines: Sequence[object], most: int = 30) -> str:
    """Indented lines to end a message with."""
    rest = [f"and {len(lines) - most} more"] if len(lines) > most else []
    return "".join(f"\n  {line}" for line in (*lines[:most], *rest))


def require_extra(module: str, extra: str) -> None:
    """Stop, with the command that installs it, unless an optional module is there."""
    if importlib.util.find_spec(module) is None:
        raise MamaMiaError(
            f'This needs {module}. In MamaMia\'s folder, run: pip install ".[{extra}]"'
        )


def is_out_of_memory(error: BaseException) -> bool:
    """Whether an allocation failed. torch, ITK and the loader say so only in words."""
    return isinstance(error, MemoryError) or (
        isinstance(error, RuntimeError | ImportError)
        and any(sign in str(error) for sign in _OUT_OF_MEMORY)
    )


@contextmanager
def explained() -> Iterator[None]:
    """Turn the machine's failures (memory, disk, permissions) into a `MamaMiaError`."""
    try:
        yield
    except OSError as error:
        place = f"Cannot use {error.filename}: " if error.filename else ""
        remedy = _REMEDIES.get(error.errno or 0, "Check the path and its permissions.")
        raise MamaMiaError(f"{place}{error.strerror or error}. {remedy}") from error
    except (ImportError, MemoryError, RuntimeError) as error:
        if not is_out_of_memory(error):
            raise
        raise MamaMiaError(
            "There is not enough memory for this job. Close other programs, or confine the "
            "search to a side or a box."
        ) from error
