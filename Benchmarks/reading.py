"""From a whole DICOM study to its subtraction, against SimpleITK.

The study is the public Siemens slab, with its real headers and pixels, filled up to its full size.

python Benchmarks/reading.py $MAMAMIA_TEST_DATA/siemens-dce-slab.zip
"""

import itertools
import sys
import tempfile
import tracemalloc
import zipfile
from collections import defaultdict
from pathlib import Path

import numpy as np
import pydicom
import SimpleITK as sitk
from timing import compare, timed

from MamaMiaLib import read_exam

FULL, OTHERS = 160, 38


def write_study(slab, folder):
    """Returns the files of each series, in order."""
    series, files = defaultdict(list), defaultdict(list)
    with zipfile.ZipFile(slab) as archive:
        for member in (member for member in archive.infolist() if not member.is_dir()):
            image = pydicom.dcmread(archive.open(member))
            series[image.SeriesInstanceUID].append(image)
    for uid, images in series.items():
        name, corner = images[0].SeriesDescription, images[0].ImagePositionPatient[:2]
        count = 1 if "MIP" in name else FULL if "VIEWS" in name else OTHERS
        for number, image in zip(range(count), itertools.cycle(images)):
            image.SOPInstanceUID, image.InstanceNumber = pydicom.uid.generate_uid(), number + 1
            image.ImagePositionPatient = [*corner, round(1.2 * number, 1)]
            files[uid].append(str(folder / f"{image.SOPInstanceUID}.dcm"))
            image.save_as(files[uid][-1])
    return files


def main():
    """SimpleITK is told which series are the phases."""
    with tempfile.TemporaryDirectory() as folder:
        files = write_study(sys.argv[1], Path(folder))
        print(f"{sum(map(len, files.values()))} files, {len(files)} series")
        tracemalloc.start()
        exam = read_exam(folder)
        kept = exam.subtraction.array.nbytes + sum(p.volume.array.nbytes for p in exam.phases)
        print(f"Peak memory: {tracemalloc.get_traced_memory()[1] / kept:.2f} of what is kept")
        tracemalloc.stop()
        uids = [phase.origin.series_uid for phase in exam.phases]

        def peer(names_of):
            sitk.ImageSeriesReader.GetGDCMSeriesIDs(folder)
            pre, post, *_ = (sitk.GetArrayFromImage(sitk.ReadImage(names_of(u))) for u in uids)
            return np.subtract(post, pre, dtype=np.float32)

        def rescan(uid):
            return sitk.ImageSeriesReader.GetGDCMSeriesFileNames(folder, uid)

        ours, subtraction = timed(lambda: read_exam(folder).subtraction.array)
        theirs, expected = timed(lambda: peer(rescan))
        np.testing.assert_array_equal(subtraction, expected)
        compare("Against SimpleITK", ours, theirs)
        compare(
            "Against one scan, with the files' names given", ours, timed(lambda: peer(files.get))[0]
        )


if __name__ == "__main__":
    main()
