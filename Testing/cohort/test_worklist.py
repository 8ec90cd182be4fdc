import json
import re
import shutil
from dataclasses import asdict, replace
from unittest.mock import ANY

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from MamaMiaLib import MamaMiaError, export_labels, run_batch
from MamaMiaLib.cohort.finding import find_cohort
from MamaMiaLib.cohort.journal import Journal
from MamaMiaLib.cohort.phantoms import write_phantom_cohort
from MamaMiaLib.cohort.versions import read_version
from MamaMiaLib.cohort.worklist import Outcome, Worklist
from MamaMiaLib.imaging.io import read_volume
from MamaMiaLib.lesions.labels import OTHER, without_lesion
from MamaMiaLib.progress import UNOBSERVED
from MamaMiaLib.tasks import BREAST

from support.cohorts import QUICK, erase, judge, rows_of, sit_at
from support.command import mamamia

A, B, C, D = (f"PHANTOM_{number:03d}" for number in range(4))


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("made")
    write_phantom_cohort(folder / "exams", range(4), "tiny", 2, UNOBSERVED)
    run_batch(folder / "exams", folder / "work", QUICK)
    return folder.rename(folder.with_name(f"{folder.name}-moved"))


@pytest.fixture
def work(made, tmp_path):
    """A batch's output, which has moved together with its exams."""
    return shutil.copytree(made, tmp_path / "é") / "work"


def test_every_version_is_kept_with_who_when_and_how_much(work):
    before, sitting = (work / A / "mask.nii.gz").read_bytes(), sit_at(work, A)
    model = sitting.version.labels
    erase(sitting, 3)
    erase(sitting, 2)
    judge(sitting)

    worklist = Worklist(work)  # As after a crash: the sitting was never closed.
    assert (worklist.stopped_at("a"), worklist.status(A)) == (A, "accepted")
    reviews, voxel = worklist.history(A).reviews, model.grid.voxel_ml
    assert [round(review.removed_ml / voxel) for review in reviews] == [3, 5, 5]
    assert {(review.reviewer, review.added_ml, review.edited) for review in reviews} == {
        ("A", 0, True)
    }
    np.testing.assert_array_equal(read_version(worklist, reviews[-1]).original.array, model.array)
    assert (work / A / "mask.nii.gz").read_bytes() == before
    erase(sit_at(work, A))
    assert Worklist(work).status(A) == "edited"


def test_reviews_saved_by_0_3_0_open_whole(work):
    erase(sitting := sit_at(work, A))
    judge(sitting)
    [journal] = work.glob("_worklist/reviews/*.jsonl")
    earlier, count = re.subn(rb', "extras": \[\]', b"", journal.read_bytes())
    journal.write_bytes(earlier)
    assert (count, sit_at(work, A).head) == (2, replace(sitting.head, provenance=ANY))


def test_two_reviewers_pass_each_other_and_never_overwrite(work):
    first, second = sit_at(work, A, "A"), sit_at(work, A, "B")
    assert Worklist(work).taken("B") == {A: "A"}
    for sitting, voxels in ((first, 1), (second, 2)):
        erase(sitting, voxels)
        judge(sitting)
    first.leave()
    assert (Worklist(work).taken("B"), Worklist(work).status(A)) == ({}, "conflict")
    with pytest.raises(MamaMiaError, match="No case"):
        export_labels(work, work.with_name("labels"))
    for sitting in (first, second):
        again = sit_at(work, A, sitting.reviewer)
        np.testing.assert_array_equal(again.version.labels.array, sitting.version.labels.array)
    judge(again)
    assert (Worklist(work).status(A), len(Worklist(work).history(A).reviews)) == ("accepted", 5)


def test_only_accepted_cases_are_exported_and_both_layouts_read_back(work):
    kept, dropped = sit_at(work, A, "=cmd"), sit_at(work, B)
    with pytest.raises(MamaMiaError, match="Confirm or remove"):
        kept.save(kept.version.labels, kept.version.provenance, "", "accepted")
    assert OTHER in kept.version.labels.array
    judge(kept, comment="@SUM(1), ünd <b>")
    erase(dropped)
    labels = dropped.version.labels
    for point in dropped.unconfirmed(labels):
        labels = without_lesion(labels, point)
    dropped.save(labels, dropped.version.provenance, "", "accepted")
    judge(sit_at(work, C), "flagged")

    shown = mamamia("labels", "export", work, "-o", out := work.with_name("labels"))
    assert "2 accepted" in shown
    assert "1 flagged, 1 to do" in shown
    rows = rows_of(out / "labels.csv")
    assert [(row["case"], row["edited"]) for row in rows] == [(A, "0"), (B, "1")]
    assert (rows[0]["made_by"], rows[0]["reviewer"]) == ("model", "'=cmd")
    assert rows[0]["comment"] == "'@SUM(1), ünd <b>"
    for layout in (out, out / "nnUNet_raw/Dataset501_MamaMia"):
        cases = find_cohort(layout).cases
        counts = [case.read_mask(case.read(BREAST), BREAST).array.sum() for case in cases]
        assert counts == [np.count_nonzero(one.version.labels.array) for one in (kept, dropped)]
    np.testing.assert_array_equal(
        read_volume(out / f"segmentations/expert/{A}.nii.gz").array,
        read_volume(work / A / "mask.nii.gz").array != 0,
    )


def test_a_verdict_on_other_images_is_not_exported(work):
    judge(sit_at(work, A))
    for phase in range(2):
        images = work.with_name("exams") / "images"
        shutil.copy(images / B / f"{B}_000{phase}.nii.gz", images / A / f"{A}_000{phase}.nii.gz")
    with pytest.raises(MamaMiaError, match=f"{A}: Its images have changed"):
        export_labels(work, work.with_name("labels"))
    assert not work.with_name("labels").exists()


def test_the_least_certain_case_comes_first_and_a_failed_one_last(work):
    worklist = Worklist(work)
    for outcome in (Outcome(A, error="cut"), Outcome(C, agreement=0.9), Outcome(D, agreement=0.5)):
        worklist.results.append(asdict(outcome))
    worklist.refresh()
    assert worklist.by_certainty() == [D, C, B, A]


def test_a_later_format_is_refused(work):
    path = work / "_worklist/cases.json"
    path.write_text(json.dumps(json.loads(path.read_bytes()) | {"format_version": 2}))
    with pytest.raises(MamaMiaError, match="Update MamaMia"):
        Worklist(work)


@given(st.lists(st.text(), min_size=1, max_size=4), st.integers(1, 12))
def test_a_journal_cut_short_loses_only_its_last_entry(tmp_path_factory, texts, cut):
    journal = Journal(path := tmp_path_factory.mktemp("journal") / "a.jsonl")
    for text in texts:
        journal.append({"text": text})
    path.write_bytes(path.read_bytes()[: -1 - cut])
    journal.append({"text": "after"})
    assert [entry["text"] for entry in journal.news()] == [*texts[:-1], "after"]
    assert journal.news() == []
