"""One DICOM image: the few facts needed to place it in space and time, and its pixels."""

import struct
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import numpy as np
import pydicom
from pydicom.errors import BytesLengthException, InvalidDicomError
from pydicom.pixels import pixel_array
from pydicom.valuerep import DA, TM

from MamaMiaLib.errors import MamaMiaError
from MamaMiaLib.exam.exam import LeftOut
from MamaMiaLib.progress import Observer

_PHILIPS_SCALE = 0x2005100E
_DAMAGED = (
    ValueError, TypeError, AttributeError, KeyError, EOFError, NotImplementedError, RuntimeError,
    struct.error, BytesLengthException,
)  # fmt: skip


@dataclass(frozen=True, eq=False)
class Frame:
    """A 2-D MR image. Its header is kept whole, and its pixels stay on disk until needed."""

    path: Path
    header: pydicom.Dataset
    position: np.ndarray
    #: The vectors from one row to the next, and from one column to the next.
    steps: np.ndarray
    shape: tuple[int, int]

    @property
    def series(self) -> str:
        """The series, as users know it."""
        return series_name(self.header)

    def number(self, keyword: str) -> float | None:
        """A numeric attribute, unless it is absent, blank or garbled."""
        try:
            return float(self.header[keyword].value)
        except _DAMAGED:
            return None

    def words(self, keyword: str) -> tuple[str, ...]:
        """The values of a text attribute, in capitals."""
        value = self.header.get(keyword) or ()
        return tuple(str(word).upper() for word in ([value] if isinstance(value, str) else value))

    def seconds(self, event: str) -> float | None:
        """The moment of "Acquisition" or "Content", in seconds; dated where the file has a date."""
        try:
            day, time = DA(self.header.get(f"{event}Date")), TM(self.header.get(f"{event}Time"))
        except _DAMAGED:
            return None
        if time is None:
            return None
        return (datetime.combine(day or datetime.min, time) - datetime.min).total_seconds()

    def pixels(self) -> np.ndarray:
        """The pixels, scaled so that they compare across series."""
        try:
            stored = pixel_array(self.path).reshape(self.shape)
        except _DAMAGED as error:
            raise MamaMiaError(
                f"The pixels of {self.path.name} in {self.series} are truncated or cannot be "
                f"decoded ({' '.join(str(error).split())}). Export the exam again, uncompressed."
            ) from error
        slope, intercept = self.number("RescaleSlope") or 1, self.number("RescaleIntercept") or 0
        if _PHILIPS_SCALE in self.header and "PHILIPS" in "".join(self.words("Manufacturer")):
            scale = self.header[_PHILIPS_SCALE].value
            scale = (struct.unpack("<f", scale)[0] if isinstance(scale, bytes) else scale) or 1
            slope, intercept = 1 / scale, intercept / (slope * scale)
        if (slope, intercept) == (1, 0):
            return stored
        return stored.astype(np.float32) * slope + intercept


def series_name(header: pydicom.Dataset) -> str:
    """A series' number and description."""
    description = header.get("SeriesDescription")
    number = header.get("SeriesNumber")
    return f"series {'?' if number is None else number}" + (
        f" ({description})" if description else ""
    )


def scan(
    files: Sequence[Path], root: Path | None, observer: Observer
) -> tuple[list[Frame], list[LeftOut]]:
    """The MR images among files, and why each other file is not one."""
    frames: dict[object, Frame] = {}
    unused: list[LeftOut] = []
    for done, file in enumerate(files):
        observer.progress("Reading DICOM headers", done, len(files))
        name = file.relative_to(root).as_posix() if root else file.name
        try:
            with warnings.catch_warnings(action="ignore"):  # They quote values, names included.
                found = _read(file)
        except InvalidDicomError:
            found = LeftOut(name, "not a DICOM or image file")
        except (*_DAMAGED, OSError):
            found = LeftOut(name, "damaged or unreadable")
        if isinstance(found, LeftOut):
            unused.append(found)
            continue
        identity = (found.header.get("SOPInstanceUID") or file, found.series, *found.position)
        if frames.setdefault(identity, found) is not found:
            unused.append(LeftOut(found.series, "second copies of its images"))
    return list(frames.values()), list(dict.fromkeys(unused))


def _read(file: Path) -> Frame | LeftOut:
    header = pydicom.dcmread(file, stop_before_pixels=True)
    if "DirectoryRecordSequence" in header:
        return LeftOut(file.name, "a DICOM directory file")
    if header.Modality != "MR":
        return LeftOut(series_name(header), f"modality {header.Modality}, not MR")
    if int(header.get("NumberOfFrames") or 1) > 1:
        return LeftOut(series_name(header), "multi-frame; export it as single-frame images")
    if not header.get("ImageOrientationPatient") or header.get("SamplesPerPixel", 1) != 1:
        return LeftOut(series_name(header), "not a grey image with a position in the patient")
    along_row, along_column = np.reshape(np.array(header.ImageOrientationPatient, float), (2, 3))
    row_spacing, column_spacing = map(float, header.PixelSpacing)
    steps = np.array([along_column * row_spacing, along_row * column_spacing])
    position = np.array(header.ImagePositionPatient, float).reshape(3)
    if not (np.isfinite([position, *steps]).all() and np.cross(*steps).any()):
        raise ValueError("impossible geometry")
    return Frame(file, header, position, steps, (int(header.Rows), int(header.Columns)))
