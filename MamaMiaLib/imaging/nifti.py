"""Reading NIfTI voxels strictly, and writing them quickly.

ITK is trusted with the header only: it fills a truncated file with zeros and turns NaN into zero,
both without a word. nibabel would do, but Slicer does not bundle it.
"""

import gzip
import math
import shutil
import tempfile
from pathlib import Path

import numpy as np
import SimpleITK as sitk

_HEADER_BYTES = 348
_TYPES = {
    2: "u1", 4: "i2", 8: "i4", 16: "f4", 64: "f8", 256: "i1", 512: "u2", 768: "u4", 1024: "i8",
    1280: "u8",
}  # fmt: skip


def _read_bytes(path: Path, count: int = -1) -> bytes:
    with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
        return file.read(count)


def read_header(path: Path) -> sitk.ImageFileReader:
    """ITK's reading of the header. It gets a copy, as it refuses names such as scan.Nii.gz."""
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "header.nii")
        copy.write_bytes(_read_bytes(path, _HEADER_BYTES) + bytes(4))
        reader = sitk.ImageFileReader()
        reader.SetFileName(str(copy))
        reader.ReadImageInformation()
        return reader


def read_voxels(path: Path, header: sitk.ImageFileReader) -> np.ndarray:
    """The scaled voxels, as (volume, slice, row, column)."""
    field = header.GetMetaData
    if int(field("datatype")) not in _TYPES:
        raise ValueError("its voxels are colours or complex numbers")
    content = _read_bytes(path)
    byte_order = "<" if int.from_bytes(content[:4], "little") == _HEADER_BYTES else ">"
    stored = np.dtype(byte_order + _TYPES[int(field("datatype"))])
    offset, slope, intercept = np.frombuffer(content, byte_order + "f4", 3, offset=108).tolist()
    count = math.prod(header.GetSize()) * header.GetNumberOfComponents()
    voxels = np.frombuffer(content, stored, count, max(int(offset), _HEADER_BYTES + 4))
    if math.isfinite(slope) and slope != 0 and (slope, intercept) != (1, 0):
        voxels = voxels.astype(np.float32) * slope + intercept
    return voxels.astype(voxels.dtype.newbyteorder("=")).reshape(-1, *header.GetSize()[2::-1])


def write_compressed(image: sitk.Image, path: Path) -> None:
    """Write a .nii.gz, three times as fast as ITK compresses. Equal images give equal files."""
    with tempfile.TemporaryDirectory() as folder:
        sitk.WriteImage(image, str(plain := Path(folder, "image.nii")))
        voxel_bytes = image.GetNumberOfPixels() * image.GetSizeOfPixelComponent()
        if plain.stat().st_size < _HEADER_BYTES + 4 + voxel_bytes:  # ITK ignores a full disk.
            raise EOFError(plain)
        with (
            plain.open("rb") as source,
            path.open("wb") as file,
            gzip.GzipFile("", "wb", 1, file, mtime=0) as target,
        ):
            shutil.copyfileobj(source, target, 2**20)
