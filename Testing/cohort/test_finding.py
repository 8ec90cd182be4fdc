import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from MamaMiaLib.cohort.case import patient_of
from MamaMiaLib.cohort.finding import find_cohort
from MamaMiaLib.errors import MamaMiaError
from MamaMiaLib.phantom.generator import GRIDS, make_phantom
from MamaMiaLib.phantom.writing import write_phantom
from MamaMiaLib.tasks import BREAST
from MamaMiaLib.training.splits import deal, patient_numbers


def test_a_mama_mia_download_in_any_letter_case(few):
    masks = few / "segmentations/expert"
    (masks / "PHANTOM_001.nii.gz").rename(masks / "phantom_001.nii.gz")
    (masks / "PHANTOM_002.nii.gz").unlink()
    (few / "train_test_splits.csv").write_text(
        "train_split,test_split\nPHANTOM_000,phantom_005\nPHANTOM_001,\n"
    )
    found = find_cohort(few)
    assert [bool(case.mask) for case in found.cases] == [True, True, False, True, True, True]
    assert [case.id for case in found.cases if case.held_out] == ["PHANTOM_005"]
    assert found.table.name == "clinical_and_imaging_info.csv"


def test_a_folder_of_exams_in_every_form(tmp_path):
    root, phantom = tmp_path / "exams", make_phantom(1, grid=GRIDS["tiny"])
    write_phantom(phantom, root / "a dicom", "dicom")
    for place in ("b files", "c/first", "c/second", "."):
        write_phantom(phantom, root / place, "nifti")
    shutil.make_archive(root / "d", "zip", root / "a dicom")
    (root / "notes.txt").touch()
    found = find_cohort(root)
    assert [(case.id, case.patient, bool(case.mask)) for case in found.cases] == [
        ("a dicom", "a dicom", True),
        ("b files", "b files", True),
        ("c_first", "c", True),
        ("c_second", "c", True),
        ("d", "d", False),
        ("PHANTOM_001", "PHANTOM_001", True),
    ]
    assert found.left_out == ["notes.txt"]
    for case in found.cases:
        exam = case.read(BREAST)
        assert exam.checksum() == phantom.exam.checksum()
        if case.mask:
            np.testing.assert_array_equal(case.read_mask(exam, BREAST).array, phantom.truth.array)


def test_a_table_of_paths_as_typed(few):
    table = few / "list.csv"
    table.write_text(
        "Study list\nCase;Patient ID;Exam path;Phases;Split\n\n"
        "one;P1;images\\PHANTOM_000;0,2,3;Test\n"
        f"two;P1;{few / 'images/PHANTOM_001'};;\n"
    )
    one, two = find_cohort(table).cases
    assert (one.patient, two.patient, one.held_out, two.held_out) == ("P1", "P1", True, False)
    assert [len(case.read(BREAST).phases) for case in (one, two)] == [3, 5]
    table.write_text("patient_id,exam\nA,x\nB,\n")
    with pytest.raises(MamaMiaError, match="row 3: it names no exam"):
        find_cohort(table)
    table.write_text("patient_id,exam\nA/1,x\na 1,y\n")
    with pytest.raises(MamaMiaError, match="would share a name"):
        find_cohort(table)


def test_a_fingerprint_follows_the_files_but_not_their_place(few):
    before = find_cohort(few).cases[0].fingerprint()
    case = find_cohort(few.rename(few.with_name("moved"))).cases[0]
    assert case.fingerprint() == before
    next(Path(case.paths[0]).iterdir()).touch()
    assert case.fingerprint() != before


@pytest.mark.parametrize(
    ("name", "patient"),
    [
        ("DUKE_001", "DUKE_001"),
        ("ISPY2_100899_T1", "ISPY2_100899"),
        ("BraTS-MET-00630-001", "BraTS-MET-00630"),
        ("P7_20240131_left", "P7"),
        ("MRN_20240131", "MRN_20240131"),
    ],
)
def test_a_name_tells_its_patient(name, patient):
    assert patient_of(name) == patient


@given(
    st.lists(
        st.tuples(st.integers(0, 60), st.integers(100, 400)), min_size=60, max_size=90, unique=True
    )
)
def test_linked_cases_never_straddle_folds(identities):
    patients = patient_numbers([tuple(map(str, names)) for names in identities])
    if len(set(patients)) < 5:
        with pytest.raises(MamaMiaError, match="as many patients"):
            deal(patients, 5)
        return
    folds = deal(patients, 5)
    for name in np.unique(identities):
        assert len(set(folds[(np.array(identities) == name).any(axis=1)])) == 1
    assert np.ptp([len(set(patients[folds == fold])) for fold in range(5)]) <= 1


def test_series_numbers_may_be_as_pandas_writes_a_column_with_blanks(tmp_path):
    (table := tmp_path / "paths.csv").write_text("case;exam;series;phases\na;a;9.0;1,0\nb;b;NaN;\n")
    found = [(case.series, case.phases) for case in find_cohort(table).cases]
    assert found == [(9, (1, 0)), (None, None)]
