"""The pixels of DICOM images, scaled so that they compare across series."""

import os
import tempfile
import warnings
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
import SimpleITK as sitk
from pydicom import uid
from pydicom.pixels import get_decoder

from MamaMiaLib.errors import MamaMiaError, is_out_of_memory
from MamaMiaLib.exam.dicom.frames import Frame
from MamaMiaLib.exam.dicom.scanning import DAMAGED
from MamaMiaLib.progress import UNOBSERVED, Observer

#: For each syntax that stores pixels as they are, the bytes before them in their attribute.
_PLAIN = {
    None: 8,
    uid.ImplicitVRLittleEndian: 8,
    uid.ExplicitVRLittleEndian: 12,
    uid.ExplicitVRBigEndian: 12,
}


def read_pixels(
    stacks: Sequence[Sequence[Frame]], observer: Observer = UNOBSERVED
) -> list[np.ndarray]:
    """An array for each stack. A file is decoded once, however many stacks it feeds."""
    arrays = [np.empty((len(stack), *stack[0].shape), _type_of(stack)) for stack in stacks]
    wanted: dict[Path, list[tuple[Frame, np.ndarray]]] = defaultdict(list)
    for stack, array in zip(stacks, arrays, strict=True):
        for frame, target in zip(stack, array, strict=True):
            wanted[frame.path].append((frame, target))
    pool = ThreadPoolExecutor(os.cpu_count())
    try:
        with warnings.catch_warnings(action="ignore"):
            for done, _ in enumerate(pool.map(_fill, wanted.values())):
                observer.progress("Reading the phases", done, len(wanted))
    finally:
        pool.shutdown(cancel_futures=True)
    return arrays


def _fill(targets: list[tuple[Frame, np.ndarray]]) -> None:
    stored = _stored(targets[0][0])
    for frame, target in targets:
        target[:] = stored[frame.index]
        if (scaling := _scaling(frame)) != (1, 0):
            target *= scaling[0]
            target += scaling[1]


def _scaling(frame: Frame) -> tuple[float, float]:
    slope, intercept = frame.number("RescaleSlope") or 1, frame.number("RescaleIntercept") or 0
    scale = frame.number("PhilipsScale")
    if scale and "PHILIPS" in frame.text("Manufacturer").upper():
        return 1 / scale, intercept / (slope * scale)
    return slope, intercept


def _type_of(stack: Sequence[Frame]) -> str:
    stored = {(f.number("BitsAllocated"), f.number("PixelRepresentation")) for f in stack}
    if len(stored) > 1 or any(_scaling(frame) != (1, 0) for frame in stack):
        return "float32"
    [(bits, signed)] = stored
    return f"{'' if signed else 'u'}int{bits:.0f}" if bits in (8, 16) else "float32"


def _stored(frame: Frame) -> np.ndarray:
    """All frames of a file, unscaled."""
    count = frame.attributes.get("NumberOfFrames", 1)
    try:
        is_plain = frame.attributes["TransferSyntaxUID"] in _PLAIN
        return (_plain if is_plain else _decompressed)(frame).reshape(count, *frame.shape)
    except DAMAGED as error:
        if is_out_of_memory(error):
            raise
        raise MamaMiaError(
            f"The pixels of {frame.path.name} in {frame.series} are truncated or cannot be "
            "decoded. Export the exam again."
        ) from error


def _plain(frame: Frame) -> np.ndarray:
    """Read from where the header ended, without parsing that again."""
    facts, syntax = frame.attributes, frame.attributes["TransferSyntaxUID"]
    options: dict[str, Any] = {
        "rows": frame.shape[0],
        "columns": frame.shape[1],
        "number_of_frames": facts.get("NumberOfFrames", 1),
        "samples_per_pixel": 1,
        "bits_allocated": facts["BitsAllocated"],
        "bits_stored": facts["BitsStored"],
        "pixel_representation": facts["PixelRepresentation"],
        "photometric_interpretation": facts["PhotometricInterpretation"],
        "pixel_keyword": "PixelData",
        "allow_excess_frames": False,
    }
    with frame.path.open("rb") as file:
        file.seek(facts["PixelOffset"] + _PLAIN[syntax])
        return get_decoder(syntax or uid.ImplicitVRLittleEndian).as_array(file.read(), **options)[0]


def _decompressed(frame: Frame) -> np.ndarray:
    """Decoded by ITK, which Slicer bundles. It gets the pixels alone, or it would rescale them."""
    whole = pydicom.dcmread(frame.path)
    if whole.file_meta.TransferSyntaxUID == uid.RLELossless:  # ITK fails on padded segments.
        return whole.pixel_array
    bare = whole["SamplesPerPixel":"SmallestImagePixelValue"]
    bare.add(whole["PixelData"])
    bare.PhotometricInterpretation = "MONOCHROME2"
    bare.SOPClassUID = uid.MultiFrameGrayscaleWordSecondaryCaptureImageStorage
    bare.SOPInstanceUID, bare.file_meta = whole.SOPInstanceUID, whole.file_meta
    with tempfile.TemporaryDirectory() as folder:
        bare.save_as(copy := Path(folder, "pixels.dcm"), enforce_file_format=True)
        return sitk.GetArrayFromImage(sitk.ReadImage(str(copy), imageIO="GDCMImageIO"))
