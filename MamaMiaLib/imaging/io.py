"""Image files: NIfTI, NRRD and MetaImage."""

import gzip
import locale
import math
import re
import sys
import zlib
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from MamaMiaLib.atomic import replacing
from MamaMiaLib.errors import MamaMiaError, is_out_of_memory
from MamaMiaLib.imaging import nifti
from MamaMiaLib.imaging.volume import Volume, grid_of

if sys.platform == "win32":  # Otherwise ITK cannot open a path with an accent.
    locale.setlocale(locale.LC_CTYPE, ".UTF8")

MAX_VOXELS = 4 * 10**9
_SUFFIX = re.compile(r"\.(?P<nifti>nii(\.gz)?)$|\.((seq\.|seg\.)?nrrd|nhdr|mha|mhd)$", re.I)


def is_image_file(path: Path) -> bool:
    """Whether the name is that of an image format read here."""
    return bool(_SUFFIX.search(path.name))


def image_stem(path: Path) -> str:
    """The file name without its image suffix."""
    return _SUFFIX.sub("", path.name)


def require_few_voxels(count: int, source: object) -> None:
    """Refuse an image that is past the limit, before it is read."""
    if count > MAX_VOXELS:
        raise MamaMiaError(f"{source} has {count:,} voxels; the limit is {MAX_VOXELS:,}. Crop it.")


def read_volumes(path: Path) -> list[Volume]:
    """The volume in a 3-D file, or the volumes in a 4-D one."""
    if not path.is_file():
        raise MamaMiaError(f"There is no file {path}. Check the path.")
    try:
        header, voxels = _read(path)
    except (RuntimeError, ValueError, EOFError, zlib.error, gzip.BadGzipFile) as error:
        if is_out_of_memory(error):
            raise
        detail = str(error).strip().splitlines()[-1]
        raise MamaMiaError(
            f"{path} is truncated, damaged or not an image ({detail}). Copy or export it again."
        ) from error
    if voxels.dtype.kind == "f":
        voxels = voxels.astype(np.float32, copy=False)
        if invalid := voxels.size - np.count_nonzero(np.isfinite(voxels)):
            raise MamaMiaError(
                f"{path} holds {invalid} voxels that are NaN or infinite. "
                "Export it again, or replace those values."
            )
    return [Volume(array, grid_of(header)) for array in voxels]


def read_volume(path: Path) -> Volume:
    """The one volume in a 3-D file."""
    volumes = read_volumes(path)
    if len(volumes) != 1:
        raise MamaMiaError(f"{path} holds {len(volumes)} volumes. Give a file that holds one.")
    return volumes[0]


def write_volume(path: Path, volume: Volume, fields: Mapping[str, str] | None = None) -> None:
    """Write a volume in the format that the name's suffix stands for, with more header fields."""
    image = volume.to_sitk()
    for key, value in (fields or {}).items():
        image.SetMetaData(key, value)
    try:
        if path.name.endswith(".nii.gz"):
            nifti.write_compressed(image, path)
        else:
            sitk.WriteImage(image, str(path), useCompression=True)
            _read(path)  # ITK's writers may not report a full disk.
    except (RuntimeError, ValueError, EOFError) as error:
        raise MamaMiaError(
            f"{path.name} could not be written whole. Check for free disk space, also in the "
            "folder for temporary files."
        ) from error


def store_volume(path: Path, volume: Volume) -> None:
    """Write a volume whole or not at all, where others may look, and make its folder."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as scratch:
        write_volume(scratch, volume)


def _read(path: Path) -> tuple[sitk.ImageFileReader, np.ndarray]:
    suffix = _SUFFIX.search(path.name)
    is_nifti = suffix is not None and suffix["nifti"]
    if is_nifti:
        header = nifti.read_header(path)
    else:
        header = sitk.ImageFileReader()
        header.SetFileName(str(path))
        if path.suffix.lower() in (".mha", ".mhd"):  # ITK knows these in lower case only.
            header.SetImageIO("MetaImageIO")
        header.ReadImageInformation()
    if header.GetDimension() < 3:
        raise MamaMiaError(f"{path} is a 2-D image. Give a volume.")
    require_few_voxels(math.prod(header.GetSize()) * header.GetNumberOfComponents(), path)
    if is_nifti:
        return header, nifti.read_voxels(path, header)
    voxels = sitk.GetArrayFromImage(header.Execute())
    if header.GetNumberOfComponents() > 1:
        voxels = np.ascontiguousarray(np.moveaxis(voxels, -1, 0))
    return header, voxels.reshape(-1, *header.GetSize()[2::-1])
