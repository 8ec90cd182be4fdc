"""Running the real command."""

import subprocess
import sys
import time

import psutil


def _command(arguments):
    return [sys.executable, "-X", "utf8", "-m", "MamaMiaLib", *map(str, arguments)]


def killed(*arguments, when):
    """Start the command and kill it, with no warning, as soon as something holds."""
    with subprocess.Popen(_command(arguments), stdin=subprocess.DEVNULL) as process:
        while not when():
            assert process.poll() is None, "it ended before it could be killed"
            time.sleep(0.01)
        children = psutil.Process(process.pid).children(recursive=True)
        process.kill()
    wait_until_gone(child.pid for child in children)


def wait_until_gone(pids):
    deadline, pids = time.monotonic() + 30, list(pids)
    while any(map(_is_running, pids)):
        assert time.monotonic() < deadline, "a process has outlived its parent"
        time.sleep(0.05)


def _is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def mamamia(*arguments, fails=False):
    """The command's output or, if it should fail, its one message."""
    done = subprocess.run(
        _command(arguments), capture_output=True, encoding="utf-8", stdin=subprocess.DEVNULL
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert (done.returncode != 0) == fails, done.stdout + done.stderr
    return done.stderr if fails else done.stdout
