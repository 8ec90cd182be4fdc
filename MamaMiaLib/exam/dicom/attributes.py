"""The few attributes that place an image in space and time, read quickly and as plain values."""

from collections.abc import Hashable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from pydicom.dataelem import RawDataElement
from pydicom.multival import MultiValue
from pydicom.tag import Tag

Attributes = dict[str, Any]

_KEYWORDS = """
    SOPClassUID SOPInstanceUID Modality Manufacturer PatientID StudyInstanceUID StudyDate
    SeriesInstanceUID SeriesNumber SeriesDescription InstanceNumber ImageType AcquisitionNumber
    AcquisitionDate AcquisitionTime ContentDate ContentTime TriggerTime TemporalPositionIdentifier
    ScanningSequence ScanOptions EchoTime FlipAngle SliceThickness ImagePositionPatient
    ImageOrientationPatient PixelSpacing Rows Columns NumberOfFrames SamplesPerPixel
    PhotometricInterpretation BitsAllocated BitsStored PixelRepresentation RescaleSlope
    RescaleIntercept ContrastBolusAgent
"""
#: Enhanced multi-frame files have their own words for some of them.
_ENHANCED = {
    "FrameType": "ImageType",
    "FrameAcquisitionNumber": "AcquisitionNumber",
    "FrameAcquisitionDateTime": "AcquisitionDateTime",
    "TemporalPositionIndex": "TemporalPositionIdentifier",
    "EffectiveEchoTime": "EchoTime",
    "EchoPulseSequence": "ScanningSequence",
    "SpectrallySelectedSuppression": "ScanOptions",
}
_PHILIPS = {0x2005100E: "PhilipsScale", 0x200510A0: "PhilipsDynamicTime"}
_PHILIPS_FRAME = 0x2005140F
_NAMES = {int(Tag(key)): key for key in _KEYWORDS.split()} | _PHILIPS
_NAMES |= {int(Tag(key)): name for key, name in _ENHANCED.items()}
_SHARED, _PER_FRAME = Tag("SharedFunctionalGroupsSequence"), Tag("PerFrameFunctionalGroupsSequence")
_TAGS = [*map(Tag, _NAMES), _SHARED, _PER_FRAME]


class AttributeReader:
    """Decoding is most of what reading costs, so a value that files share is decoded once."""

    def __init__(self) -> None:
        self._decoded: dict[Hashable, Any] = {}

    def read(self, path: Path) -> list[Attributes]:
        """For each frame of a file, its attributes, "TransferSyntaxUID" and "PixelOffset"."""
        with path.open("rb") as file:
            # Older archives store no file header. Other files without one would be parsed for long.
            is_bare = file.peek(2)[:2] in (b"\x02\0", b"\x08\0")
            header = pydicom.dcmread(
                file, stop_before_pixels=True, force=is_bare, specific_tags=_TAGS
            )
            shared = dict(self._values(header), PixelOffset=file.tell())
        shared["TransferSyntaxUID"] = header.file_meta.get("TransferSyntaxUID")
        if "MediaStorageSOPClassUID" in header.file_meta:
            shared.setdefault("SOPClassUID", header.file_meta.MediaStorageSOPClassUID)
        if _PER_FRAME not in header:
            return [shared]
        for groups in header[_SHARED].value if _SHARED in header else ():
            shared |= self._grouped(groups)
        return [shared | self._grouped(groups) for groups in header[_PER_FRAME].value]

    def _grouped(self, groups: pydicom.Dataset) -> Attributes:
        found: Attributes = {}
        for group in groups:
            for item in group.value[:1] if group.VR == "SQ" else ():
                values = dict(self._values(item))
                if group.tag == _PHILIPS_FRAME:
                    found |= {name: values[name] for name in _PHILIPS.values() if name in values}
                elif not group.is_private:
                    found |= values
        if moment := found.pop("AcquisitionDateTime", None):
            clock = moment[8:].replace("+", "-").partition("-")[0]
            found |= {"AcquisitionDate": moment[:8], "AcquisitionTime": clock}
        return found

    def _values(self, dataset: pydicom.Dataset) -> Iterator[tuple[str, Any]]:
        encoding = str(dataset.original_character_set)
        for raw in list(dataset.values()):
            if not (name := _NAMES.get(int(raw.tag))):
                continue
            if not isinstance(raw, RawDataElement):
                value = _plain(dataset, raw.tag)
            elif (key := (name, raw.value, raw.is_little_endian, encoding)) in self._decoded:
                value = self._decoded[key]
            else:
                value = self._decoded[key] = _plain(dataset, raw.tag)
            if value is not None:
                yield name, value


def _plain(dataset: pydicom.Dataset, tag: int) -> Any:
    """An attribute's value, or None if it is blank or garbled."""
    try:
        value = dataset[tag].value
    except (TypeError, ValueError):
        return None
    if tag in _PHILIPS and isinstance(value, bytes):  # Its type is lost in an implicit syntax.
        return float(np.frombuffer(value, "<f4")[0]) if len(value) == 4 else None
    return tuple(value) if isinstance(value, MultiValue | list) else None if value == "" else value
