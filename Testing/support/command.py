"""Running the real command."""

import subprocess
import sys


def mamamia(*arguments, fails=False):
    """The command's output or, if it should fail, its one message."""
    command = [sys.executable, "-X", "utf8", "-m", "MamaMiaLib", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", stdin=subprocess.DEVNULL)
    assert "Traceback" not in done.stderr, done.stderr
    assert (done.returncode != 0) == fails, done.stdout + done.stderr
    return done.stderr if fails else done.stdout
