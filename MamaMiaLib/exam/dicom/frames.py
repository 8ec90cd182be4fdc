"""One DICOM image, and where and when it was taken."""

import math
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from pathlib import Path

import numpy as np
from pydicom.valuerep import DA, TM

from MamaMiaLib.exam.dicom.attributes import Attributes


@dataclass(frozen=True, eq=False)
class Frame:
    """A 2-D MR image: a file, or one frame of it. Its pixels stay on disk until needed."""

    path: Path
    index: int
    attributes: Attributes
    position: np.ndarray
    #: The vectors from one row to the next, and from one column to the next.
    steps: np.ndarray
    shape: tuple[int, int]

    @classmethod
    def of(cls, path: Path, index: int, attributes: Attributes) -> "Frame":
        """Raises ValueError or KeyError if the geometry is impossible or incomplete."""
        steps = _steps(attributes["ImageOrientationPatient"], attributes["PixelSpacing"])
        position = np.array(attributes["ImagePositionPatient"], float).reshape(3)
        if not math.isfinite(position.sum()):
            raise ValueError("impossible position")
        shape = (int(attributes["Rows"]), int(attributes["Columns"]))
        return cls(path, index, attributes, position, steps, shape)

    @property
    def series(self) -> str:
        """The series, as users know it."""
        return series_name(self.attributes)

    @property
    def series_key(self) -> tuple[str, str]:
        """What tells the series from others, even if an anonymiser gave them one UID."""
        return self.text("SeriesInstanceUID"), self.series

    @property
    def study_key(self) -> tuple[str, str]:
        """The patient and the study."""
        return self.text("PatientID"), self.text("StudyInstanceUID")

    def text(self, name: str) -> str:
        """A text attribute; empty if it is absent."""
        value = self.attributes.get(name, "")
        return "\\".join(map(str, value)) if isinstance(value, tuple) else str(value)

    def number(self, name: str) -> float | None:
        """A numeric attribute, unless it is absent, blank or garbled."""
        value = self.attributes.get(name)
        return float(value) if isinstance(value, int | float) and math.isfinite(value) else None

    def seconds(self, event: str) -> float | None:
        """The moment of "Acquisition" or "Content", in seconds; dated where the file has a date."""
        return _seconds(self.text(f"{event}Date"), self.text(f"{event}Time"))


def series_name(attributes: Attributes) -> str:
    """A series' number and description."""
    name, description = attributes.get("SeriesNumber", "?"), attributes.get("SeriesDescription")
    return f"series {name} ({description})" if description else f"series {name}"


@lru_cache(maxsize=256)
def _steps(orientation: tuple[float, ...], spacing: tuple[float, ...]) -> np.ndarray:
    directions = np.array(orientation, float).reshape(2, 3)[::-1]
    steps = directions * np.array(spacing, float).reshape(2, 1)
    if not (np.isfinite(steps).all() and np.cross(*steps).any()):
        raise ValueError("impossible orientation")
    return steps


@lru_cache(maxsize=4096)
def _seconds(date: str, time: str) -> float | None:
    with suppress(ValueError):
        if clock := TM(time.replace(":", "")):
            return (
                datetime.combine(DA(date) or datetime.min, clock) - datetime.min
            ).total_seconds()
    return None
