import asyncio
import getpass
import os
import shlex
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from MamaMiaLib import MamaMiaError, Observer, Options
from MamaMiaLib.worker.environment import Environment, requirements
from MamaMiaLib.worker.launch import Command

from support.command import wait_until_gone
from support.workers import held, own_worker, run, worker_of

LONG = Options(model="demo", quality="reference")


class Watcher(Observer):
    def __init__(self):
        self.drafted, self.keep = asyncio.Event(), False

    def draft(self, mask, provenance):
        self.drafted.set()

    def satisfied(self):
        return self.keep


async def started(worker, exam):
    """A long run, once its first mask has arrived."""
    watcher = Watcher()
    call = worker.call("segment", held(exam), watcher, interruptible=True, options=LONG)
    task = asyncio.create_task(call)
    await watcher.drafted.wait()
    return task, watcher


def test_one_warm_worker_keeps_early_cancels_and_explains(phantom):
    async def scenario():
        task, watcher = await started(worker, phantom.exam)
        process, watcher.keep = worker.connection.process, True
        made = await task
        assert made["mask"].array.any()
        assert made["provenance"].passes < made["provenance"].passes_total
        assert made["provenance"].notes

        with pytest.raises(MamaMiaError, match="no file or folder é"):
            await worker.call("read", path="é")
        assert worker.connection.process is process

        task, _ = await started(worker, phantom.exam)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        assert await worker.call("formats")

    run(scenario(), worker := own_worker())


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_a_stuck_or_killed_worker_is_replaced(phantom):
    async def scenario():
        task, _ = await started(worker, phantom.exam)
        stuck = worker.connection
        psutil.Process(stuck.process.pid).suspend()
        task.cancel()
        await asyncio.wait([task, stuck.task])
        assert stuck.process.returncode is not None

        task, _ = await started(worker, phantom.exam)
        worker.connection.process.kill()
        with pytest.raises(MamaMiaError, match="for want of memory"):
            await task
        options = Options(model="none", point=tuple(phantom.lesions[0].centre))
        assert (await worker.call("segment", held(phantom.exam), options=options))[
            "mask"
        ].array.any()

    run(scenario(), worker := own_worker())


def test_a_worker_does_not_outlive_its_client():
    script = """
import asyncio
from support.workers import own_worker
async def main():
    await (worker := own_worker()).call("formats")
    print(worker.connection.process.pid, flush=True)
    await asyncio.sleep(300)
asyncio.run(main())
"""
    testing = Path(__file__).parents[1]
    with subprocess.Popen(
        [sys.executable, "-c", script], stdout=subprocess.PIPE, cwd=testing
    ) as client:
        worker = int(client.stdout.readline())
        client.kill()
    wait_until_gone([worker])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["no-such-program"], "Cannot start 'no-such-program'"),
        ([sys.executable, "-c", "import os; os.write(2, b'Gr\\xfc\\xdfe'); exit(3)"], "(?s)3.*Gr"),
        ([sys.executable, "-c", "print('MamaMia worker, protocol 99')"], "version 99"),
        ([sys.executable, "-c", "while True: print('y')"], "it prints something else"),
    ],
)
def test_a_command_that_is_no_worker_is_explained(arguments, message):
    with pytest.raises(MamaMiaError, match=message):
        run((worker := worker_of(*arguments)).call("formats"), worker)


@pytest.fixture
def ssh(tmp_path):
    """The command that logs in to an sshd of our own, on loopback."""
    sshd = shutil.which("sshd", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    if not sshd or sys.platform == "win32":
        pytest.skip("sshd is not installed")
    for key in ("host", "user"):
        subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", tmp_path / key], check=True)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    settings = {
        "ListenAddress": f"127.0.0.1:{port}",
        "HostKey": tmp_path / "host",
        "AuthorizedKeysFile": tmp_path / "user.pub",
        "PasswordAuthentication": "no",
        "StrictModes": "no",
        "PidFile": "none",
    }
    (tmp_path / "known").write_text(f"[127.0.0.1]:{port} {(tmp_path / 'host.pub').read_text()}")
    command = [sshd, "-De", "-f", os.devnull, *(f"-o{k}={v}" for k, v in settings.items())]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        if "listening" not in (line := server.stderr.readline()):
            server.terminate()
            pytest.skip(f"sshd does not start: {line}")
        login = ["-F", os.devnull, "-p", port, "-i", tmp_path / "user", "-l", getpass.getuser()]
        yield ["ssh", *login, f"-oUserKnownHostsFile={tmp_path / 'known'}", "127.0.0.1"]
        server.terminate()


def test_a_worker_over_ssh_segments_and_renders(ssh, phantom, home):
    async def scenario():
        options = Options(model="demo", quality="preview")
        made = await worker.call("segment", held(phantom.exam), options=options)
        return await worker.call(
            "render",
            held(phantom.exam),
            options=options,
            titles=["Mask", "Report", "Results"],
            **made,
        )

    remote = shlex.join(
        ["env", f"MAMAMIA_HOME={home}", sys.executable, "-m", "MamaMiaLib", "worker"]
    )
    worker = worker_of(*ssh, f"echo Welcome; {remote}")
    assert b"right breast" in run(scenario(), worker)["report.html"]


def test_a_failed_set_up_is_explained_and_not_taken_for_ready(tmp_path):
    environment = Environment(tmp_path, os.environ)
    offline = Command([sys.executable], os.environ | {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": ""})
    with pytest.raises(MamaMiaError, match=r"(?s)while fetching uv.*No matching distribution"):
        run(environment.build(offline, Observer()))
    assert not environment.ready
    assert any(line.startswith("nnunetv2") for line in requirements())
