"""Listing, unpacking, reading and writing plain files."""

import csv
import hashlib
import json
import os
import re
import tempfile
import unicodedata
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from MamaMiaLib.atomic import replacing
from MamaMiaLib.errors import MamaMiaError

MAX_FILES, MAX_UNPACKED_BYTES = 100_000, 50 * 10**9
#: How a cell begins that a spreadsheet would compute.
FORMULA = re.compile(r"\s*[=+@-]|[\t\r]")
#: Names that no file can have on Windows.
_DEVICE = re.compile(r"con|prn|aux|nul|(com|lpt)\d", re.I)


def natural_key(name: object) -> list[str | int]:
    """A sort key that ignores letter case and puts post10 after post2."""
    parts = re.split(r"(\d+)", str(name).casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def safe_name(text: str) -> str:
    """Text, such as a patient ID, as the start of a file name."""
    name = re.sub(r"[^\w-]+", "_", unicodedata.normalize("NFC", text)).strip("_") or "exam"
    return f"{name}_" if _DEVICE.fullmatch(name) else name


def require_few_files(count: int, place: object) -> None:
    """Refuse more files than any one exam or model has."""
    if count > MAX_FILES:
        raise MamaMiaError(
            f"{place} holds more than {MAX_FILES:,} files, which is the limit. Give only the "
            "folder that is needed."
        )


def require_empty(folder: Path) -> None:
    """Refuse a folder in which new files would mix with others."""
    if entries_of(folder):
        raise MamaMiaError(f"{folder} is not empty. Choose a new folder.")


def entries_of(folder: Path) -> list[Path]:
    """What a folder holds, in natural order, without what is hidden; nothing if it is no folder."""
    found = folder.iterdir() if folder.is_dir() else ()
    shown = (entry for entry in found if not entry.name.startswith((".", "__MACOSX")))
    return sorted(shown, key=lambda entry: natural_key(entry.name))


def files_under(folder: Path) -> list[Path]:
    """Every file below a folder, in natural order, without hidden files and folders."""
    found: list[Path] = []
    visited = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        if (real := os.path.realpath(parent)) in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = [name for name in folders if not name.startswith((".", "__MACOSX"))]
        found += [Path(parent, name) for name in names if not name.startswith(".")]
        require_few_files(len(found), folder)
    return sorted(found, key=natural_key)


def sha256(path: Path) -> str:
    """A file's SHA-256, in hexadecimal."""
    return checksum(path, "sha256")


def checksum(path: Path, algorithm: str) -> str:
    """A file's checksum, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, algorithm).hexdigest()


def read_json(path: Path) -> dict[str, Any]:
    """The object in a JSON file."""
    try:
        content = json.loads(path.read_bytes())
    except ValueError as error:
        raise MamaMiaError(f"{path} is not valid JSON ({error}). Get a fresh copy.") from error
    if not isinstance(content, dict):
        raise MamaMiaError(f"{path} does not hold a JSON object. Check that it is the right file.")
    return content


def with_tuples(stored: dict[str, Any]) -> dict[str, Any]:
    """A frozen dataclass's fields, whose tuples JSON has turned into lists."""
    return {name: tuple(v) if isinstance(v, list) else v for name, v in stored.items()}


def write_json(path: Path, content: object) -> None:
    """Write indented, strictly valid JSON."""
    text = json.dumps(content, indent=2, ensure_ascii=False, allow_nan=False)
    with replacing(path) as scratch:
        scratch.write_text(text + "\n", encoding="utf-8", newline="\n")


def write_csv(path: Path, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write a table, in which text stays text even in a spreadsheet, and None is blank."""

    def cell(value: object) -> object:
        if isinstance(value, str) and FORMULA.match(value):
            return f"'{value}"
        return int(value) if isinstance(value, bool) else value

    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(map(cell, row) for row in (columns, *rows))


def digest(content: object) -> str:
    """A short name for plain data, which changes when the data do."""
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]


@contextmanager
def unpacked(path: Path, scratch: Path | None = None) -> Iterator[Path]:
    """A folder as it is, or a zip's content in a private folder that is removed afterwards."""
    if path.is_dir():
        yield path
        return
    with tempfile.TemporaryDirectory(prefix=".unpacked-", dir=scratch) as folder:
        try:
            with zipfile.ZipFile(path) as archive:
                require_few_files(len(archive.infolist()), path)
                size = sum(member.file_size for member in archive.infolist())
                if size > MAX_UNPACKED_BYTES:
                    raise MamaMiaError(
                        f"{path} unpacks to {size / 1e9:.0f} GB, over the limit of "
                        f"{MAX_UNPACKED_BYTES / 1e9:.0f} GB. Unpack the part you need yourself."
                    )
                archive.extractall(folder)
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
            raise MamaMiaError(
                f"{path} cannot be unpacked as a zip ({error}). If it was cut short, copy or "
                "download it again; otherwise unpack it yourself and name the folder."
            ) from error
        yield Path(folder)
