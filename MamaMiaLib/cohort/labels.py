"""Exporting accepted cases as training labels, in MAMA-MIA's layout and in nnU-Net's."""

import os
from collections import Counter
from functools import partial
from pathlib import Path

from MamaMiaLib.atomic import staged
from MamaMiaLib.cohort.case import Case
from MamaMiaLib.cohort.layouts import (
    LABELS_FILE,
    NNUNET_DATASET,
    write_mamamia_case,
    write_nnunet_case,
    write_nnunet_description,
)
from MamaMiaLib.cohort.summary import REVIEW_COLUMNS, review_cells
from MamaMiaLib.cohort.versions import read_version
from MamaMiaLib.cohort.worklist import Worklist
from MamaMiaLib.errors import MamaMiaError, explained, listed
from MamaMiaLib.files import require_empty, write_csv
from MamaMiaLib.imaging.orientation import paste
from MamaMiaLib.imaging.volume import Volume
from MamaMiaLib.models.inputs import model_input
from MamaMiaLib.phantom.marker import is_phantom
from MamaMiaLib.progress import UNOBSERVED, Observer, each_case

_COLUMNS = ("case", "patient", "exam", "mask", "made_by", "model", *REVIEW_COLUMNS)
#: Who made the voxels, by DICOM's algorithm type.
_MAKERS = {
    "AUTOMATIC": "model",
    "SEMIAUTOMATIC": "model or outline, and a person",
    "MANUAL": "person",
}


@explained()
def export_labels(
    worklist: str | os.PathLike[str],
    output: str | os.PathLike[str],
    observer: Observer = UNOBSERVED,
) -> Counter[str]:
    """Write every accepted case or none, and return how many cases have each status."""
    source, folder = Worklist(worklist), Path(output)
    require_empty(folder)  # In an earlier export, labels that were since withdrawn would stay.
    statuses = {name: source.status(name) for name in source.cases}
    cases = [source.located(name) for name, status in statuses.items() if status == "accepted"]
    if not cases:
        raise MamaMiaError(f"No case in {worklist} is accepted. Review some in Slicer first.")
    with staged(folder) as scratch:
        results, problems = each_case(
            partial(_export, source, scratch), cases, "Exporting", observer
        )
        if problems:
            raise MamaMiaError(f"These cannot be exported. Mend or flag them:{listed(problems)}")
        rows, phantoms = zip(*results.values(), strict=True)
        patients = {case.name: case.patient for case in cases}
        dataset, channels = scratch / NNUNET_DATASET, source.task.inputs[:1]
        write_nnunet_description(dataset, channels, patients, phantoms=all(phantoms))
        for place in (scratch, dataset):
            write_csv(place / LABELS_FILE, _COLUMNS, rows)
    return Counter(statuses.values())


def _export(worklist: Worklist, root: Path, case: Case) -> tuple[tuple[object, ...], bool]:
    """Write a case with all its confirmed lesions as 1. Return its row, and if it is a phantom."""
    name, review = case.name, worklist.history(case.name).heads[-1]
    exam = case.read(worklist.task)
    if exam.checksum() != review.exam:
        raise MamaMiaError("Its images have changed since it was accepted. Review it again.")
    version = read_version(worklist, review)
    saved, made = version.labels, version.provenance
    paste(Volume((saved.array != 0).view("uint8"), saved.grid), mask := Volume.zeros(exam.grid))
    places = write_mamamia_case(root, name, exam, mask)
    write_nnunet_case(
        root / NNUNET_DATASET, name, model_input(exam, worklist.task.inputs[0], 1, {}), mask
    )
    maker = (
        "supplied" if made.method == "given" and not made.edited else _MAKERS[made.algorithm_type]
    )
    row = (case.id, case.patient, *places, maker, made.model, *review_cells(worklist, name))
    return row, is_phantom(exam)
