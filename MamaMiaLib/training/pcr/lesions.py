"""A cohort's lesions with their outcomes, each cropped once."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from MamaMiaLib.atomic import replacing
from MamaMiaLib.clinical.table import ClinicalTable, Patient
from MamaMiaLib.cohort.case import Case
from MamaMiaLib.cohort.finding import Cohort
from MamaMiaLib.errors import MamaMiaError
from MamaMiaLib.exam.exam import Exam
from MamaMiaLib.imaging.orientation import Plane
from MamaMiaLib.imaging.volume import Volume
from MamaMiaLib.lesions.labels import PRIMARY, label_primary
from MamaMiaLib.pcr.crop import lesion_crop
from MamaMiaLib.progress import Observer
from MamaMiaLib.tasks import BREAST
from MamaMiaLib.training.preparation import note_left_out, prepare, with_masks
from MamaMiaLib.training.splits import patient_numbers


@dataclass(frozen=True)
class Lesion:
    """A case's crop, and its row of the clinical table."""

    case: Case
    file: Path
    row: Patient
    #: The same for all lesions of a patient.
    patient: int
    phantom: bool

    def crop(self) -> torch.Tensor:
        """The crop, exactly as an analysis would make it from the same mask."""
        return torch.from_numpy(np.load(self.file))


def outcomes_of(lesions: list[Lesion]) -> np.ndarray:
    """Whether each had a complete response."""
    return np.array([lesion.row.pcr for lesion in lesions], bool)


def patients_of(lesions: list[Lesion]) -> np.ndarray:
    """The number of each one's patient."""
    return np.array([lesion.patient for lesion in lesions], int)


def with_outcomes(cohort: Cohort, table: Path | None, observer: Observer) -> dict[Case, Patient]:
    """The cases that have a mask and an outcome, each with its row. The others are named."""
    if not (table := table or cohort.table):
        raise MamaMiaError("Give the outcomes, with --table and a table of patient_id and pcr.")
    clinical, cases = ClinicalTable(table), with_masks(cohort.cases, observer)
    rows = {case: clinical.find(case.id, case.patient) for case in cases}
    known = {case: row for case, row in rows.items() if row and row.pcr is not None}
    if not known:
        raise MamaMiaError(
            f"{table} has no pcr for any of the cases, such as {cases[0].id}. Check its IDs."
        )
    note_left_out("with no outcome", [case.id for case in cases if case not in known], observer)
    return known


def crop_lesions(
    rows: dict[Case, Patient],
    folder: Path,
    orientation: Mapping[Plane, str],
    observer: Observer,
    *,
    skip_unusable: bool,
) -> list[Lesion]:
    """Crop each case's primary tumour into a folder, unless that has been done."""

    def keep(case: Case, exam: Exam, mask: Volume) -> None:
        if not mask.array.any():
            raise MamaMiaError("Its mask is empty.")
        tumour = Volume((label_primary(mask).array == PRIMARY).view("uint8"), mask.grid)
        with replacing(folder / f"{case.name}.npy") as scratch:
            np.save(scratch, lesion_crop(exam, tumour, orientation).numpy())

    read = prepare(list(rows), BREAST, folder, keep, observer, skip_unusable=skip_unusable)
    patients = patient_numbers([one.identities for one in read]).tolist()
    return [
        Lesion(one.case, folder / f"{one.case.name}.npy", rows[one.case], patient, one.phantom)
        for one, patient in zip(read, patients, strict=True)
    ]
