"""Finding the cases of a cohort, in whichever layout it has."""

import os
import re
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path

from MamaMiaLib.clinical.records import read_records
from MamaMiaLib.cohort.case import Case, patient_of
from MamaMiaLib.cohort.layouts import (
    CLINICAL_STEM,
    EXPERT_MASKS,
    IMAGES,
    LABELS_FILE,
    NNUNET_IMAGES,
    NNUNET_LABELS,
    PATIENTS_KEY,
    SPLITS_FILE,
)
from MamaMiaLib.cohort.paths_table import cases_in_table
from MamaMiaLib.errors import MamaMiaError, explained, listed
from MamaMiaLib.exam.image_files import is_phase_file
from MamaMiaLib.files import entries_of, natural_key, read_json
from MamaMiaLib.imaging.io import image_stem, is_image_file
from MamaMiaLib.imaging.names import case_key, is_mask_file, mask_among
from MamaMiaLib.phantom.marker import PHANTOM_KEY

_CHANNEL = re.compile(r"_00\d\d$")
_MASK_FOLDERS = (EXPERT_MASKS, NNUNET_LABELS, "masks", "labels", "segmentations")
_NO_EXAMS = {"patient_info_files", *(name.split("/")[0].casefold() for name in _MASK_FOLDERS)}


@dataclass(frozen=True)
class Cohort:
    """Cases, the clinical table that lies with them, and what else lies there."""

    cases: list[Case]
    table: Path | None = None
    left_out: list[str] = field(default_factory=list)


@explained()
def find_cohort(path: str | os.PathLike[str]) -> Cohort:
    """A MAMA-MIA download, an nnU-Net data set, a folder of exams, or a table of paths."""
    root = Path(path).absolute()
    if not root.exists():
        raise MamaMiaError(f"There is no file or folder {path}. Check the path.")
    if root.is_file():
        cohort = Cohort(cases_in_table(root))
    elif (root / LABELS_FILE).is_file() and (root / IMAGES).is_dir():
        cohort = Cohort(cases_in_table(root / LABELS_FILE), _clinical_table(root))
    else:
        cohort = _in_folder(root)
    if not cohort.cases:
        raise MamaMiaError(
            f"{path} holds no exams. Give a MAMA-MIA download, a folder with one folder, zip or "
            "file for each exam, or a table with the columns patient_id and exam."
        )
    names = Counter(case.name.casefold() for case in cohort.cases)
    if twins := [f"{c.id} ({c.paths[0]})" for c in cohort.cases if names[c.name.casefold()] > 1]:
        raise MamaMiaError(f"These cases would share a name. Rename them:{listed(twins)}")
    return cohort


def _in_folder(root: Path) -> Cohort:
    exams = next((root / name for name in (IMAGES, NNUNET_IMAGES) if (root / name).is_dir()), root)
    cases, left_out = _exams_in(exams)
    folder = next((root / name for name in _MASK_FOLDERS if (root / name).is_dir()), exams)
    masks: dict[str, list[Path]] = {}
    for file in filter(is_image_file, entries_of(folder)):
        if folder != exams or is_mask_file(file):
            masks.setdefault(case_key(file), []).append(file)
    testing = _test_split(root)
    cases = [
        replace(
            case,
            mask=case.mask or _only(masks.get(case_key(Path(case.id)), [])),
            held_out=case.id.casefold() in testing,
        )
        for case in cases
    ]
    if exams.name == NNUNET_IMAGES and (root / "dataset.json").is_file():
        cases = _as_described(cases, read_json(root / "dataset.json"))
    table = _clinical_table(root)
    used = {Path(case.mask).name for case in cases if case.mask} | {table and table.name}
    return Cohort(cases, table, [name for name in left_out if name not in used])


def _exams_in(folder: Path) -> tuple[list[Case], list[str]]:
    """The cases, and the names of the files that are none."""
    cases, left_out = [], []
    files: dict[str, list[str]] = {}
    for entry in entries_of(folder):
        if entry.is_dir():
            cases += [] if entry.name.casefold() in _NO_EXAMS else _cases_of(entry)
        elif entry.suffix.lower() == ".zip":
            cases.append(Case(entry.stem, patient_of(entry.stem), (str(entry),)))
        elif is_image_file(entry) and is_phase_file(entry):
            files.setdefault(_CHANNEL.sub("", image_stem(entry)), []).append(str(entry))
        else:
            left_out.append(entry.name)
    cases += [Case(name, patient_of(name), tuple(paths)) for name, paths in files.items()]
    return sorted(cases, key=lambda case: natural_key(case.id)), left_out


def _cases_of(folder: Path) -> list[Case]:
    """A folder's exam, or those of a patient's folder that has a folder of phases for each."""
    entries = entries_of(folder)
    visits = [
        entry
        for entry in entries
        if entry.is_dir() and len([f for f in entries_of(entry) if _is_phase(f)]) > 1
    ]
    if len(visits) > 1:
        return [_case(f"{folder.name}_{v.name}", folder.name, v, entries_of(v)) for v in visits]
    return [_case(folder.name, patient_of(folder.name), folder, entries)]


def _is_phase(file: Path) -> bool:
    return is_image_file(file) and is_phase_file(file)


def _case(name: str, patient: str, folder: Path, entries: list[Path]) -> Case:
    mask = mask_among(entries)
    return Case(name, patient, (str(folder),), str(mask) if mask else None)


def _only(masks: list[Path]) -> str | None:
    """A case's mask. Of several that differ in more than their format, none is taken for it."""
    return str(masks[0]) if len({image_stem(mask).casefold() for mask in masks}) == 1 else None


def _test_split(root: Path) -> set[str]:
    if not (root / SPLITS_FILE).is_file():
        return set()
    rows = read_records(root / SPLITS_FILE, ("trainsplit",), {"test": "testsplit"}).rows
    return {row.cells["test"].casefold() for row in rows}


def _as_described(cases: list[Case], dataset: dict) -> list[Case]:
    """Cases in nnU-Net's layout, with what its dataset.json says of them."""
    channels = [str(name).casefold() for name in dataset.get("channel_names", {}).values()]
    return [
        replace(
            case,
            patient=dataset.get(PATIENTS_KEY, {}).get(case.id, case.patient),
            subtracted=channels == ["subtraction"],
            phantom=bool(dataset.get(PHANTOM_KEY)),
        )
        for case in cases
    ]


def _clinical_table(root: Path) -> Path | None:
    names = (f"{CLINICAL_STEM}.xlsx", f"{CLINICAL_STEM}.csv", "patient_info_files")
    return next((root / name for name in names if (root / name).exists()), None)
