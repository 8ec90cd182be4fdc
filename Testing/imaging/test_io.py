import nibabel
import numpy as np
import pytest

from MamaMiaLib.errors import MamaMiaError
from MamaMiaLib.imaging.io import read_volume, write_volume
from MamaMiaLib.imaging.volume import Volume

from support.exams import axial_grid, noise_volume, oblique_grid

suffixes = pytest.mark.parametrize("suffix", ["nii", "nii.gz", "nrrd", "mha"])


@suffixes
def test_voxels_and_geometry_survive_a_file(tmp_path, suffix):
    volume = noise_volume(oblique_grid(1))
    write_volume(tmp_path / f"é, a.{suffix}", volume)
    read = read_volume(tmp_path / f"é, a.{suffix}")
    np.testing.assert_array_equal(read.array, volume.array)
    assert read.grid.matches(volume.grid)


@suffixes
def test_a_truncated_file_is_refused(tmp_path, suffix):
    path = tmp_path / f"a.{suffix}"
    write_volume(path, noise_volume(axial_grid((20, 20, 20))))
    path.write_bytes(path.read_bytes()[:-500])
    with pytest.raises(MamaMiaError, match="truncated"):
        read_volume(path)


@suffixes
def test_nan_is_refused(tmp_path, suffix):
    array = np.ones((4, 4, 4), np.float32)
    array[1, 2, 3] = np.nan
    write_volume(tmp_path / f"a.{suffix}", Volume(array, axial_grid(array.shape)))
    with pytest.raises(MamaMiaError, match="1 voxels that are NaN"):
        read_volume(tmp_path / f"a.{suffix}")


def test_a_scaled_big_endian_nifti_in_mixed_case_reads_as_in_nibabel(tmp_path):
    image = nibabel.Nifti1Image(
        np.random.default_rng(0).normal(size=(3, 4, 5)), np.eye(4), nibabel.Nifti1Header(None, ">")
    )
    image.set_data_dtype(">i2")
    image.to_filename(tmp_path / "a.nii.gz")
    expected = nibabel.load(tmp_path / "a.nii.gz").get_fdata().T
    path = (tmp_path / "a.nii.gz").rename(tmp_path / "Scan.Nii.GZ")
    np.testing.assert_allclose(read_volume(path).array, expected, atol=1e-5)
