"""The failures that a user can do something about."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager


class MamaMiaError(Exception):
    """An expected failure. Its message names the cause and the remedy."""


class AmbiguousError(MamaMiaError):
    """The input can be read in several ways. Each of `choices` is a number and its meaning."""

    def __init__(self, problem: str, choices: list[tuple[int, str]]) -> None:
        listed = "".join(f"\n  {number}: {meaning}" for number, meaning in choices)
        super().__init__(f"{problem} Choose by number (--choose on the command line):{listed}")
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
    errno.ENOMEM: "Close other programs and try again.",
}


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
