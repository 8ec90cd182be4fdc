"""A tiny exam as DICOM, and ways to bend it into each vendor's habits."""

import copy
import random
import shutil
import sysconfig

import numpy as np
import pytest
from pydicom import Dataset
from pydicom.uid import EnhancedMRImageStorage, generate_uid

from MamaMiaLib import read_exam
from MamaMiaLib.phantom.dicom import write_datasets

from support.exams import axial_grid, noise_exam

EXAM = noise_exam(axial_grid((5, 6, 7), (2, 0.8, 0.9)))


def program(name):
    """The path of a program that a test cannot do without."""
    path = shutil.which(name, path=sysconfig.get_path("scripts")) or shutil.which(name)
    return path or pytest.skip(f"{name} is not installed")


def read(series, folder, **options):
    images = [image for phase in series for image in phase]
    random.Random(0).shuffle(images)
    write_datasets([images], folder)
    return read_exam(folder, **options)


def assert_is_the_exam(found, exam=EXAM):
    assert found.grid.matches(exam.grid)
    arrays = [[phase.volume.array for phase in each.phases] for each in (found, exam)]
    np.testing.assert_array_equal(*arrays)


def altered(phase, **values):
    """Copies of some images, as a new series."""
    copies, uid = copy.deepcopy(phase), generate_uid()
    for image in copies:
        image.update({"SeriesInstanceUID": uid, "SOPInstanceUID": generate_uid()} | values)
    return copies


def item(**values):
    dataset = Dataset()
    dataset.update(values)
    return [dataset]


def enhanced(series, seed=0):
    """All phases as one enhanced multi-frame file, its frames shuffled and differently scaled."""
    images = [(time, image) for time, phase in enumerate(series, 1) for image in phase]
    random.Random(seed).shuffle(images)
    whole, frames, pixels = copy.deepcopy(images[0][1]), [], []
    for number, (time, image) in enumerate(images):
        moment = f"20200101{image.AcquisitionTime}.000+0100"
        factor = 2 ** (number % 3)
        pixels.append(image.pixel_array * factor)
        frames += item(
            PlanePositionSequence=item(ImagePositionPatient=image.ImagePositionPatient),
            FrameContentSequence=item(TemporalPositionIndex=time, FrameAcquisitionDateTime=moment),
            PixelValueTransformationSequence=item(RescaleSlope=1 / factor, RescaleIntercept=0),
        )
    measures = {key: whole.pop(key).value for key in ("PixelSpacing", "SliceThickness")}
    orientation = whole.pop("ImageOrientationPatient").value
    del whole.ImagePositionPatient, whole.AcquisitionTime, whole.ScanningSequence
    whole.SOPClassUID, whole.EchoPulseSequence = EnhancedMRImageStorage, "GRADIENT"
    whole.PerFrameFunctionalGroupsSequence = frames
    whole.SharedFunctionalGroupsSequence = item(
        PixelMeasuresSequence=item(**measures),
        PlaneOrientationSequence=item(ImageOrientationPatient=orientation),
    )
    whole.set_pixel_data(np.stack(pixels), "MONOCHROME2", 16)
    return [[whole]]
