"""Published models that MamaMia knows of."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from MamaMiaLib.errors import MamaMiaError
from MamaMiaLib.files import checksum, read_json, sha256
from MamaMiaLib.imaging.orientation import Plane
from MamaMiaLib.models.model import parse
from MamaMiaLib.resources import BUNDLED_MODELS
from MamaMiaLib.tasks import Input
from MamaMiaLib.validation import Validation


@dataclass(frozen=True)
class Entry:
    """A published zip: what it is, its terms, and either its address or how to obtain it."""

    name: str
    source: str
    licence: str
    terms: str
    input: Input
    #: One of these identifies the zip. Some publishers state only the second.
    sha256: str = ""
    md5: str = ""
    finds: Literal["lesions", "brain"] = "lesions"
    url: str | None = None
    instructions: str = ""
    #: Checksums of the plans and data set description, which identify the model once unpacked.
    fingerprint: dict[str, str] = field(default_factory=dict)
    orientation: dict[Plane, str] = field(default_factory=dict)
    validation: Validation | None = None

    def is_of(self, archive: Path) -> bool:
        """Whether a file is this entry's zip."""
        return checksum(archive, "sha256" if self.sha256 else "md5") == (self.sha256 or self.md5)

    def describes(self, folder: Path) -> bool:
        """Whether a model folder has this entry's plans and data set."""
        return bool(self.fingerprint) and all(
            (folder / name).is_file() and sha256(folder / name) == expected
            for name, expected in self.fingerprint.items()
        )


@dataclass(frozen=True)
class _Catalogue:
    format_version: Literal[1]
    models: list[Entry]


def entries() -> list[Entry]:
    """MamaMia's catalogue, then a site's own if MAMAMIA_CATALOGUE names one."""
    paths = [BUNDLED_MODELS / "catalogue.json"]
    if own := os.environ.get("MAMAMIA_CATALOGUE"):
        paths.append(Path(own))
    return [item for path in paths for item in parse(_Catalogue, read_json(path), path).models]


def entry(name: str) -> Entry:
    """The catalogue's entry of this name."""
    known = {item.name: item for item in entries()}
    if name not in known:
        raise MamaMiaError(f"The catalogue has no model '{name}'. It has: {', '.join(known)}.")
    return known[name]
