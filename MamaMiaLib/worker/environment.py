"""The worker's own Python environment, built with uv. Nothing outside its folder is changed."""

import platform
import shutil
import sys
import tomllib
from collections import deque
from collections.abc import Mapping
from pathlib import Path
from subprocess import DEVNULL, PIPE, STDOUT

from MamaMiaLib.errors import MamaMiaError
from MamaMiaLib.progress import Observer
from MamaMiaLib.resources import RESOURCES
from MamaMiaLib.worker.launch import Command, off_loop


def requirements() -> list[str]:
    """What any model needs to run. The extension ships pyproject.toml beside its resources."""
    project = tomllib.loads((RESOURCES.parent / "pyproject.toml").read_text(encoding="utf-8"))
    return project["project"]["dependencies"] + project["project"]["optional-dependencies"]["brain"]


class Environment:
    """Holds the dependencies only; the library is the extension's own, so they never differ."""

    def __init__(self, folder: Path, variables: Mapping[str, str]) -> None:
        self.folder, self._variables = folder, variables
        self._python = (
            folder / "venv" / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
        )
        self._receipt = folder / "installed.txt"

    @property
    def ready(self) -> bool:
        """Whether it was built to the end, for this version's requirements."""
        return (
            self._python.exists()
            and self._receipt.is_file()
            and self._receipt.read_text(encoding="utf-8").splitlines() == requirements()
        )

    @property
    def worker(self) -> Command:
        """The command that starts its worker."""
        return Command.worker_in(self._python, self._variables)

    async def build(self, python_with_pip: Command, observer: Observer) -> None:
        """Build it from nothing, which is also how it is repaired."""
        self._receipt.unlink(missing_ok=True)
        tools = self.folder / "tools"
        pip = [
            *python_with_pip.arguments,
            "-m",
            "pip",
            "install",
            "--upgrade",
            "--target",
            str(tools),
        ]
        await _run(Command([*pip, "uv>=0.8"], python_with_pip.environment), "Fetching uv", observer)
        uv = shutil.which("uv", path=f"{tools / 'bin'}") or str(tools / "Scripts/uv.exe")

        async def run_uv(stage: str, *arguments: str) -> None:
            # Hospitals' proxies sign with certificates that only the system's store has.
            variables = {"UV_NATIVE_TLS": "1", "NO_COLOR": "1", **self._variables}
            await _run(Command([uv, *arguments], variables), stage, observer)

        venv = str(self.folder / "venv")
        await run_uv("Fetching Python", "venv", "--clear", "--no-project", "-p", _python(), venv)
        install = ["pip", "install", "--compile-bytecode", "-p", str(self._python), *requirements()]
        try:
            await run_uv("Installing", *install, "--torch-backend", "auto")
        except MamaMiaError:  # Some networks reach PyPI or a mirror of it, but not PyTorch's index.
            await run_uv("Installing with PyPI's torch", *install)
        check = Command([str(self._python), "-c", "import torchvision, nnunetv2"], self._variables)
        await _run(check, "Checking", observer)
        self._receipt.write_text("\n".join(requirements()), encoding="utf-8")


def _python() -> str:
    """On Apple silicon Slicer runs as x86, for which there is no current torch."""
    on_apple_silicon = sys.platform == "darwin" and "ARM64" in platform.version()
    return "cpython-3.12-macos-aarch64" if on_apple_silicon else ">=3.11,<3.14"


async def _run(command: Command, stage: str, observer: Observer) -> None:
    observer.progress(stage)
    process = command.start(stdin=DEVNULL, stdout=PIPE, stderr=STDOUT)
    assert process.stdout
    last_lines: deque[str] = deque(maxlen=5)
    try:
        while line := await off_loop(process.stdout.readline):
            last_lines.append(line.decode(errors="replace").strip())
            observer.progress(f"{stage}: {last_lines[-1][:60]}")
        process.stdout.close()
        await off_loop(process.wait)
    finally:
        process.kill()
    if process.returncode:
        raise MamaMiaError(
            f"Setting up failed while {stage.lower()}. Check the internet connection and the free "
            "disk space, then try again.\n" + "\n".join(last_lines)
        )
