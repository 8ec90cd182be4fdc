"""A file that is only ever added to, with a line of JSON for each entry."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any


class Journal:
    """One process writes it, and any number follow it. A line that a crash cut short is ignored."""

    def __init__(self, path: Path) -> None:
        self.path, self._read = path, 0

    def append(self, entry: dict[str, Any]) -> None:
        """Add an entry, and return once it is on the disk."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("ab") as file:
            file.write(b"\n%s\n" % json.dumps(entry).encode())  # The first ends any line cut short.
            file.flush()
            os.fsync(file.fileno())

    def news(self) -> list[dict[str, Any]]:
        """The entries that have been added since the last call."""
        if not self.path.exists() or self.path.stat().st_size == self._read:
            return []
        with self.path.open("rb") as file:
            file.seek(self._read)
            whole, newline, _ = file.read().rpartition(b"\n")
        self._read += len(whole + newline)
        entries = []
        for line in filter(None, whole.split(b"\n")):
            with suppress(ValueError):
                entries.append(json.loads(line))
        return entries
