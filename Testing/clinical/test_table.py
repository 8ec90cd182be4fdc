import csv
import json
from dataclasses import replace

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from MamaMiaLib import ClinicalTable, MamaMiaError
from MamaMiaLib.clinical.table import Patient

PATIENTS = [
    Patient("A_1", 41.5, "pre", "c", True, False, False),
    Patient("Zoë, 2", 63, "post", None, False, True, True),
    Patient("003", None, "peri", "a", None, None, None),
]
HEADERS = [
    ["patient_id", "age", "menopause", "breast_density", "hr", "her2", "pcr"],
    ["Patient ID", " Age (years)", "menopausal_status", "Density", "HR status", "HER-2", "pCR"],
]
STATUSES = [("1", "0"), ("1.0", "0.0"), ("pos", "neg"), ("Positive", "NEGATIVE"), ("+", "−")]


def table_of(tmp_path, text):
    (path := tmp_path / "table.csv").write_text(text, encoding="utf-8")
    return ClinicalTable(path)


@given(
    st.sampled_from([*",;\t", "xlsx"]),
    st.sampled_from(HEADERS),
    st.sampled_from([*STATUSES, ("Yes", "no"), (True, False)]),
    st.sampled_from(["", "NA", "unknown"]),
    st.sampled_from([[], [["Cohort of 2024, by patient"], []], [["sep=;"]]]),
    st.permutations(range(7)),
    st.booleans(),
)
def test_any_layout_and_spelling_gives_the_same_patients(
    tmp_path_factory, form, header, statuses, blank, title, order, continental
):
    def cell(value):
        if value is None or isinstance(value, bool):
            return blank if value is None else statuses[not value]
        if value in ("pre", "peri", "post") and continental:
            return f"{value.title()}menopausal "
        return str(value).replace(".", ",") if continental else value

    rows = [[*map(cell, vars(patient).values())] for patient in PATIENTS]
    rows = [[row[n] for n in order] for row in (header, *rows)]
    rows = [*title, *rows[:2], [], [""] * 7, *rows[2:], []]
    path = tmp_path_factory.mktemp("table") / ("t.XLSX" if form == "xlsx" else "t.csv")
    if form == "xlsx":
        book = openpyxl.Workbook()
        book.active.append(["Read me"])
        for row in rows:
            (book["Data"] if "Data" in book else book.create_sheet("Data")).append(row)
        book.save(path)
    else:
        with path.open("w", encoding="utf-8-sig" if continental else "utf-8", newline="") as file:
            csv.writer(file, delimiter=form).writerows(rows)
    assert ClinicalTable(path).patients() == PATIENTS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,her2\nA,neg\n\nB,2+", r"row 4: her2 '2\+'"),
        ("id,her2\nA,3+\nB,1", "row 3: her2 '1' could be positive or a score"),
        ("id,hr\nA,2\nB,1", "row 3: hr '1' could be"),
        ("id,hr\nA,neg\nB,-", "row 3: hr '-' could be negative or unknown"),
        ("id,menopause\nA,pre\nB,1", "row 3: menopause '1'"),
        ("id,menopause\nA,pre\nB,pregnant", "row 3: menopause 'pregnant'"),
        ("id,age\nA,40\nB,1961", "row 3: age '1961'"),
        ("id,age,hr\nA,40,1\nB,41,0,1", "row 3: .*decimal comma"),
        ("id,hr\nB,1\nb,0", "row 3: an earlier row says otherwise"),
    ],
)
def test_an_ambiguous_value_is_named_with_its_row(tmp_path, text, message):
    table = table_of(tmp_path, text)
    for ask in (table.patients, lambda: table.patient("b")):
        with pytest.raises(MamaMiaError, match=message):
            ask()


def test_another_patients_fault_does_not_stop_a_lookup(tmp_path):
    table = table_of(tmp_path, "id;ER;PR;HER2\nA;neg;pos;3+\nB;neg;neg;1+\nC;neg;;0\nD;?;?;2+")
    statuses = [(one.hr, one.her2) for one in map(table.patient, "abc")]
    assert statuses == [(True, True), (False, False), (None, False)]
    with pytest.raises(MamaMiaError, match="no patient E"):
        table.patient("E")


@pytest.mark.parametrize(
    ("text", "message"),
    [("", "no header"), ("name,hr\nA,1", "no header"), ("id,hr,HR status\nA,1,0", "mean the same")],
)
def test_a_table_that_cannot_be_read_says_why(tmp_path, text, message):
    with pytest.raises(MamaMiaError, match=message):
        table_of(tmp_path, text)


def test_a_broken_workbook_or_patient_file_says_so(tmp_path):
    (tmp_path / "t.xlsx").write_text("id,hr")
    (tmp_path / "p.json").write_text(json.dumps({"clinical_data": 3}))
    for name, message in (("t.xlsx", "no workbook"), ("p.json", "not laid out")):
        with pytest.raises(MamaMiaError, match=message):
            ClinicalTable(tmp_path / name)


def test_mama_mias_table_and_patient_files_agree(public_data):
    table = ClinicalTable(public_data / "mamamia/clinical_and_imaging_info.csv")
    assert len(table.patients()) == 1200
    assert {one.menopause for one in table.patients()} == {
        "pre",
        "peri",
        "post",
        None,
    }
    files = ClinicalTable(public_data / "mamamia/patient_info_files").patients()
    assert len(files) == 11
    for one in files:  # A subtype may leave HR open.
        row = table.patient(one.id)
        assert one in (row, replace(row, hr=None))
