"""Writing a phantom as a scanner would: one DICOM series per phase."""

from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import numpy as np
from pydicom import Dataset
from pydicom.uid import MRImageStorage, generate_uid
from pydicom.valuerep import format_number_as_ds

from MamaMiaLib.exam.exam import Exam

_START = datetime(2020, 1, 1, 9)


def phantom_datasets(exam: Exam) -> list[list[Dataset]]:
    """For each phase, one data set per slice."""
    grid = exam.grid
    shared: dict[Any, Any] = {
        "SOPClassUID": MRImageStorage,
        "PatientName": f"Phantom^{exam.does.organ[1]}",
        "PatientID": exam.id,
        "PatientBirthDate": "",
        "PatientSex": "F",
        "StudyInstanceUID": generate_uid(),
        "FrameOfReferenceUID": generate_uid(),
        "StudyDate": f"{_START:%Y%m%d}",
        "StudyTime": f"{_START:%H%M%S}",
        "StudyID": "1",
        "AccessionNumber": "",
        "ReferringPhysicianName": "",
        "Modality": "MR",
        "Manufacturer": "MamaMia",
        "BodyPartExamined": exam.does.organ[1].upper(),
        "SeriesDescription": "t1_dynamic" if exam.does.dynamic else "t1_post",
        "ImageType": ["ORIGINAL", "PRIMARY", "M"],
        "ScanningSequence": "GR",
        "MRAcquisitionType": "3D",
        "ImageOrientationPatient": _decimals((grid.steps / grid.spacing[:, None])[:0:-1]),
        "PixelSpacing": _decimals(grid.spacing[1:]),
        "SliceThickness": _decimals(grid.spacing[:1]),
    }
    series = []
    for number, phase in enumerate(exam.phases, 1):
        of_phase: dict[Any, Any] = {"SeriesInstanceUID": generate_uid(), "SeriesNumber": number}
        if phase.time_s is not None:
            of_phase["AcquisitionTime"] = f"{_START + timedelta(seconds=phase.time_s):%H%M%S}"
        images = []
        for index, pixels in enumerate(phase.volume.array):
            image = Dataset()
            image.update(shared | of_phase)
            image.InstanceNumber = index + 1
            image.ImagePositionPatient = _decimals(grid.points((index, 0, 0)))
            image.set_pixel_data(pixels.astype(np.uint16), "MONOCHROME2", 16)
            images.append(image)
        series.append(images)
    return series


def write_datasets(series: list[list[Dataset]], folder: Path) -> None:
    """Write data sets as files, into a folder that exists."""
    for number, images in enumerate(series, 1):
        for index, image in enumerate(images, 1):
            image.save_as(
                folder / f"{image.PatientID}_{number:02d}_{index:04d}.dcm", enforce_file_format=True
            )


def _decimals(values: np.ndarray) -> list[str]:
    return [format_number_as_ds(round(value, 8)) for value in values.ravel().tolist()]
