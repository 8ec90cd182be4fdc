"""Reading each labelled case once, and keeping what a training needs of it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from MamaMiaLib.cohort.case import Case
from MamaMiaLib.errors import MamaMiaError, explained, listed
from MamaMiaLib.exam.enhancement import contradiction, stop_for
from MamaMiaLib.exam.exam import Exam
from MamaMiaLib.files import read_json, write_json
from MamaMiaLib.imaging.volume import Volume
from MamaMiaLib.phantom.marker import is_phantom
from MamaMiaLib.progress import Observer, each_case
from MamaMiaLib.tasks import Task


@dataclass(frozen=True)
class Prepared:
    """A case that has been read, and what only its images could tell."""

    case: Case
    #: Everything that identifies its patient. Cases that share any of these stay together.
    identities: tuple[str, ...]
    phantom: bool


def prepare(
    cases: Sequence[Case],
    task: Task,
    folder: Path,
    keep: Callable[[Case, Exam, Volume], None],
    observer: Observer,
    *,
    skip_unusable: bool,
) -> list[Prepared]:
    """Give `keep` each exam and mask that it has not had in an earlier run, or since it changed."""
    folder.mkdir(parents=True, exist_ok=True)

    def one(case: Case) -> Prepared:
        note, fingerprint = folder / f"{case.name}.json", case.fingerprint(with_mask=True)
        if not note.exists() or read_json(note)["fingerprint"] != fingerprint:
            exam = case.read(task)
            stop_for(contradiction(exam))
            keep(case, exam, case.read_mask(exam, task))
            found = {"ids": list(_identities(exam)), "phantom": is_phantom(exam)}
            write_json(note, {"fingerprint": fingerprint} | found)
        facts = read_json(note)
        return Prepared(case, (case.patient.casefold(), *facts["ids"]), facts["phantom"])

    with explained():  # A full disk stops the run, and makes no case unusable.
        prepared, unusable = each_case(one, cases, "Reading the cases", observer)
    if unusable and not skip_unusable:
        raise MamaMiaError(
            f"These cases cannot be used. Mend them, or add --skip-unusable:{listed(unusable)}"
        )
    note_left_out("as they cannot be used", unusable, observer)
    return list(prepared.values())


def _identities(exam: Exam) -> Iterable[str]:
    """DICOM's patient ID, and the images themselves, which give away a copy of an exam."""
    yield f"images {exam.checksum()}"
    if exam.study_uid:
        yield f"dicom {exam.id}"


def note_left_out(why: str, names: Sequence[str], observer: Observer) -> None:
    """Name all that a training goes without."""
    if names:
        observer.note(f"Left out, {why} ({len(names)}):{listed(names, len(names))}")


def with_masks(cases: Sequence[Case], observer: Observer) -> list[Case]:
    """The cases that have a mask. The others are named."""
    if not (labelled := [case for case in cases if case.mask]):
        raise MamaMiaError(
            "No case has a mask. Put one, named with 'mask' or 'seg', in each exam's folder, or "
            "all in a folder 'masks' under their cases' names."
        )
    note_left_out("with no mask or several", [c.id for c in cases if not c.mask], observer)
    return labelled
