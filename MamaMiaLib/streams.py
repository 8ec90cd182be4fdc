"""The standard streams of a child process that talks to its parent over them."""

import os
import sys
from typing import BinaryIO


def take_standard_streams() -> tuple[BinaryIO, BinaryIO]:
    """Keep input and output to the caller, so that no library can read or print into them.

    On Windows, too, a thread that waits on the standard input itself can block others' imports.
    """
    source, output = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    return source, output
