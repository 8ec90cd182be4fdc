"""Finding the MR images among files."""

import struct
import warnings
import zlib
from collections.abc import Hashable, Sequence
from pathlib import Path

from pydicom.errors import BytesLengthException, InvalidDicomError
from pydicom.uid import MediaStorageDirectoryStorage

from MamaMiaLib.exam.dicom.attributes import AttributeReader
from MamaMiaLib.exam.dicom.frames import Frame, series_name
from MamaMiaLib.exam.exam import LeftOut
from MamaMiaLib.progress import Observer

COPIES = "second copies of its images"
#: The ways in which pydicom fails on a damaged file.
DAMAGED = (
    ValueError, TypeError, AttributeError, LookupError, EOFError, RuntimeError, OverflowError,
    struct.error, zlib.error, BytesLengthException, InvalidDicomError,
)  # fmt: skip


def scan(
    files: Sequence[Path], root: Path | None, observer: Observer
) -> tuple[list[Frame], list[LeftOut]]:
    """The MR images among files, and why each other file is not one."""
    frames: dict[Hashable, Frame] = {}
    unused: list[LeftOut] = []
    reader = AttributeReader()
    with warnings.catch_warnings(action="ignore"):  # They quote values, names included.
        for done, file in enumerate(files):
            observer.progress("Reading DICOM headers", done, len(files))
            try:
                found = _read(reader, file)
            except InvalidDicomError:
                found = "not a DICOM or image file"
            except (*DAMAGED, OSError):
                found = "damaged or unreadable"
            if isinstance(found, str):
                found = LeftOut(file.relative_to(root).as_posix() if root else file.name, found)
            if isinstance(found, LeftOut):
                unused.append(found)
                continue
            for frame in found:
                image = (frame.text("SOPInstanceUID") or file, frame.index, frame.series)
                if frames.setdefault((*image, frame.position.tobytes()), frame) is not frame:
                    unused.append(LeftOut(frame.series, COPIES))
    return list(frames.values()), list(dict.fromkeys(unused))


def _read(reader: AttributeReader, file: Path) -> list[Frame] | LeftOut | str:
    """A file's frames, or why its series is left out, or why it is."""
    each = reader.read(file)
    first = each[0]
    if first.get("SOPClassUID") == MediaStorageDirectoryStorage:
        return "a DICOM directory file"
    if first["Modality"] != "MR":
        return LeftOut(series_name(first), f"modality {first['Modality']}, not MR")
    is_grey = first.get("SamplesPerPixel", 1) == 1
    if not is_grey or "ImageOrientationPatient" not in first:
        return LeftOut(series_name(first), "not a grey image with a position in the patient")
    if first.get("NumberOfFrames", 1) != len(each):
        return LeftOut(series_name(first), "frames with no position of their own")
    return [Frame.of(file, index, attributes) for index, attributes in enumerate(each)]
