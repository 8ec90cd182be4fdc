import errno
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from MamaMiaLib import MamaMiaError, Options, analyze, write_analysis
from MamaMiaLib.export.report import report_html
from MamaMiaLib.imaging.io import read_volume, write_volume
from MamaMiaLib.imaging.volume import Volume


@pytest.fixture
def analysis(phantom):
    return analyze(phantom.exam, Options(point=phantom.lesions[0].centre))


def test_a_persons_edit_is_never_lost(analysis, phantom, tmp_path):
    write_analysis(analysis, tmp_path)
    path, *_ = write_analysis(analysis, tmp_path)
    write_volume(path, phantom.truth)
    edited = path.read_bytes()
    with pytest.raises(MamaMiaError, match="will not be overwritten"):
        write_analysis(analysis, tmp_path)
    assert path.read_bytes() == edited

    write_analysis(analyze(phantom.exam, Options(mask=path)), tmp_path)
    assert (tmp_path / "mask.earlier-1.nii.gz").read_bytes() == edited
    np.testing.assert_array_equal(read_volume(path).array > 0, phantom.truth.array)
    with pytest.raises(MamaMiaError, match="will not be overwritten"):
        write_analysis(analysis, tmp_path)


def test_another_exams_results_are_not_replaced(analysis, tmp_path):
    write_analysis(analysis, tmp_path)
    with pytest.raises(MamaMiaError, match="results of exam PHANTOM_000"):
        write_analysis(replace(analysis, exam=replace(analysis.exam, id="other")), tmp_path)


def test_a_full_disk_leaves_no_partial_output(analysis, tmp_path, monkeypatch):
    def full(path, content):
        raise OSError(errno.ENOSPC, "No space left on device", str(path))

    monkeypatch.setattr(Path, "write_bytes", full)
    with pytest.raises(MamaMiaError, match="Free some disk space"):
        write_analysis(analysis, tmp_path / "new/out")
    assert not list(tmp_path.iterdir())


def test_the_report_is_self_contained_and_keeps_text_as_text(analysis):
    page = report_html(replace(analysis, exam=replace(analysis.exam, id="<b>x</b>")))
    assert "&lt;b&gt;x" in page
    assert page.count("src=") == page.count('src="data:image/png') == 3
    for part in ("right breast", "washout", "≥ 70%", "biopsy-proven", "not a medical device"):
        assert part in page


def test_an_empty_mask_has_a_report(phantom):
    page = report_html(analyze(phantom.exam, Options(mask=Volume.zeros(phantom.exam.grid))))
    assert "no lesion was found" in page
    assert "No pCR estimate" in page


def test_an_edit_saved_in_the_slicer_segmentation_is_never_lost(analysis, phantom, tmp_path):
    write_analysis(analysis, tmp_path)
    write_volume(path := tmp_path / "mask.seg.nrrd", phantom.truth)
    edited = path.read_bytes()
    with pytest.raises(MamaMiaError, match=r"mask\.seg\.nrrd was edited"):
        write_analysis(analysis, tmp_path)
    write_analysis(analyze(phantom.exam, Options(mask=path)), tmp_path)
    assert (tmp_path / "mask.earlier-1.seg.nrrd").read_bytes() == edited
