"""A training's folder, which holds all that is needed to go on after an interruption."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from MamaMiaLib.atomic import sole_use
from MamaMiaLib.cohort.case import Case
from MamaMiaLib.errors import MamaMiaError
from MamaMiaLib.files import digest, read_json, require_empty, write_json

RUN_FILE, FORMAT_VERSION = "run.json", 1


@dataclass(frozen=True)
class Run:
    """The folder, while this process has it to itself."""

    folder: Path

    def fix(self, **settings: object) -> None:
        """Record what the results depend on, or stop if the training began with something else."""
        earlier, wanted = read_json(self.folder / RUN_FILE), json.loads(json.dumps(settings))
        if changed := [name for name, value in wanted.items() if earlier.get(name, value) != value]:
            raise MamaMiaError(
                f"{self.folder} holds a training that differs in: {', '.join(changed)}. To go on "
                f"with it, give what its {RUN_FILE} says; to start anew, choose another folder."
            )
        write_json(self.folder / RUN_FILE, earlier | wanted)


@contextmanager
def training_run(folder: Path) -> Iterator[Run]:
    """A new run, or one that was begun earlier."""
    if not (folder / RUN_FILE).exists():
        require_empty(folder)
    with sole_use(folder):
        if not (folder / RUN_FILE).exists():
            write_json(folder / RUN_FILE, {})
        run = Run(folder.absolute())
        run.fix(format_version=FORMAT_VERSION)
        yield run


def cohort_fingerprint(cases: Sequence[Case]) -> str:
    """What changes when any exam or mask does."""
    return digest([case.fingerprint(with_mask=True) for case in cases])
