"""On a disk that fills or is read-only, a job is done whole, or says why and changes nothing."""

from dataclasses import replace

import numpy as np
import pytest

from MamaMiaLib import MamaMiaError, add_model, export_labels, run_batch, write_analysis
from MamaMiaLib.cohort.finding import find_cohort
from MamaMiaLib.cohort.worklist import Worklist
from MamaMiaLib.imaging.io import read_volume
from MamaMiaLib.models.store import ModelStore
from MamaMiaLib.provenance import Provenance
from MamaMiaLib.resources import BUNDLED_MODELS

from support.cohorts import QUICK, erase, judge, sit_at
from support.folders import content_of

CASE, PAGE = "PHANTOM_000", 4096


def with_ever_more_room(disk, job, folder, first=PAGE):
    """Run a job until it fits. Each failure must name its cause and leave the folder as it was."""
    rng, free, before = np.random.default_rng(0), 0, content_of(folder)
    while True:
        disk.leave_free(free)
        try:
            job()
        except MamaMiaError as error:
            message = str(error)
        else:
            assert free
            return
        assert "disk space" in message
        assert {name: data for name, data in content_of(folder).items() if data} == before
        free = int(max(free, first) * rng.uniform(1.5, 3))


def test_an_export_over_a_persons_mask_loses_neither(disk, analysis):
    drawn = replace(analysis, provenance=Provenance("given"))
    write_analysis(drawn, out := disk.folder / "out")
    earlier, other = (
        (out / "mask.nii.gz").read_bytes(),
        replace(drawn.mask, array=drawn.mask.array // 2),
    )
    with_ever_more_room(disk, lambda: write_analysis(replace(drawn, mask=other), out), out, 40_000)
    assert (out / "mask.earlier-1.nii.gz").read_bytes() == earlier
    np.testing.assert_array_equal(read_volume(out / "mask.nii.gz").array, other.array)


def test_a_model_is_added_whole_or_not_at_all(disk, monkeypatch):
    monkeypatch.setenv("MAMAMIA_HOME", str(home := disk.folder / "home"))
    with_ever_more_room(disk, lambda: add_model(BUNDLED_MODELS / "demo", "mine"), home, 200_000)
    assert len(ModelStore().get("mine", "segmentation").checked_weights()) == 5


def test_an_edit_is_saved_once_there_is_room_and_labels_are_exported_whole(disk, few):
    Worklist.create(work := disk.folder / "work", "breast", find_cohort(few).cases)
    sitting = sit_at(work, CASE)
    for free in (0, PAGE):
        disk.leave_free(free)
        with pytest.raises(MamaMiaError, match="disk space"):
            erase(sitting)
        assert Worklist(work).status(CASE) == "to do"
    disk.leave_free(10**6)
    erase(sitting)
    judge(sitting)
    np.testing.assert_array_equal(
        sit_at(work, CASE).version.labels.array, sitting.version.labels.array
    )
    out = disk.folder / "labels"
    with_ever_more_room(disk, lambda: export_labels(work, out), out, 200_000)
    assert [case.id for case in find_cohort(out).cases] == [CASE]


def test_a_batch_that_fills_the_disk_goes_on_once_there_is_room(disk, few):
    disk.leave_free(600_000)
    with pytest.raises(MamaMiaError, match="disk space"):
        run_batch(few, out := disk.folder / "out", QUICK)
    disk.leave_free(8 * 10**6)
    again = run_batch(few, out, QUICK)
    assert again.analysed
    assert (len(again.analysed + again.up_to_date), again.reviewed) == (6, [])


def test_a_read_only_folder_is_named_as_such(disk, analysis, few):
    Worklist.create(work := disk.folder / "work", "breast", find_cohort(few).cases)
    sitting = sit_at(work, CASE)
    assert disk.mount("remount,ro")
    for job in (
        lambda: write_analysis(analysis, disk.folder / "out"),
        lambda: run_batch(few, work, QUICK),
        lambda: erase(sitting),
    ):
        with pytest.raises(MamaMiaError, match=r"Read-only file system\. Choose a folder"):
            job()
