"""Analysing a cohort. Run again, it does only what is missing or has changed."""

import errno
import os
from collections.abc import Generator
from contextlib import closing
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from MamaMiaLib.analysis.options import NO_MODEL, Options
from MamaMiaLib.atomic import sole_use
from MamaMiaLib.clinical.table import ClinicalTable
from MamaMiaLib.cohort.analyst import Done, Job
from MamaMiaLib.cohort.case import Case
from MamaMiaLib.cohort.finding import find_cohort
from MamaMiaLib.cohort.lanes import run_here, run_on_ray
from MamaMiaLib.cohort.summary import write_submission, write_summary
from MamaMiaLib.cohort.worklist import REVIEWS, Outcome, Worklist, require_apart
from MamaMiaLib.errors import MamaMiaError, explained, listed
from MamaMiaLib.export.folder import persons_masks, place_files
from MamaMiaLib.export.formats import MASK_FILE, REPORT_FILE
from MamaMiaLib.files import digest, require_empty
from MamaMiaLib.models.store import ModelStore
from MamaMiaLib.progress import UNOBSERVED, Observer
from MamaMiaLib.provenance import RESULT_FILE
from MamaMiaLib.tasks import TASKS


@dataclass
class BatchResult:
    """The cases' IDs, by what became of them."""

    analysed: list[str] = field(default_factory=list)
    up_to_date: list[str] = field(default_factory=list)
    #: Reviewed or edited by a person, and therefore not touched.
    reviewed: list[str] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)


@explained()
def run_batch(
    cohort: str | os.PathLike[str],
    output: str | os.PathLike[str],
    options: Options | None = None,
    *,
    table: Path | None = None,
    register: bool = False,
    dicom: bool = False,
    submission: Path | None = None,
    ray: str | None = None,
    observer: Observer = UNOBSERVED,
) -> BatchResult:
    """Write each case's results into a folder of its own, and a summary. Failures are returned."""
    options, folder, result = options or Options(), Path(output), BatchResult()
    task = TASKS[options.task or "breast"]
    options.require_suited_to(task)
    found, models = find_cohort(cohort), _models_of(options := replace(options, task=task.name))
    require_apart(folder, Path(cohort))
    if submission:
        require_empty(submission)
    if found.left_out:
        observer.note(f"Not taken for exams:{listed(found.left_out)}")
    source = table or found.table
    clinical = ClinicalTable(source) if source and task.dynamic else None
    with sole_use(folder, leftovers="[!_]*/.partial-*"):
        worklist, jobs, unlisted = Worklist.create(folder, task.name, found.cases), {}, []
        for done, case in enumerate(found.cases):
            observer.progress("Checking the cases", done, len(found.cases))
            try:
                if row := clinical and clinical.find(case.id, case.patient):
                    own = replace(options, hr=row.hr, her2=row.her2)
                else:
                    own = options
                    unlisted += [case.id] if clinical else []
                settings = (own.task, own.quality, own.side, own.hr, own.her2, register, dicom)
                stamp = digest([case.fingerprint(), [one for _, one in models.values()], settings])
                if _is_up_to_date(worklist, case, stamp):
                    result.up_to_date.append(case.id)
                elif _is_reviewed(worklist, case):
                    result.reviewed.append(case.id)
                else:
                    jobs[case.name] = Job(case, own, register, dicom, stamp)
            except MamaMiaError as error:
                _record(worklist, case, Done.failed(case.name, error), result, observer)
        if unlisted:
            observer.note(f"With no receptor status, as {source} lacks them:{listed(unlisted)}")
        with closing(_results(list(jobs.values()), models, ray)) as results:
            observer.progress("Analysing", 0, len(jobs))
            for done, made in enumerate(results, 1):
                _record(worklist, jobs[made.outcome.case].case, made, result, observer)
                observer.progress("Analysing", done, len(jobs))
        write_summary(worklist)
        if submission:
            names = (case.name for case in found.cases if case.id not in result.failed)
            whole = [name for name in names if _is_whole(folder / name)]
            write_submission(worklist, whole, submission, observer)
    return result


def _models_of(options: Options) -> dict[str, tuple[str, str]]:
    """The name and identity of each kind's model, settled before any case is read."""
    if options.mask is not None or options.point is not None or options.box:
        raise MamaMiaError("A mask, point or box belongs to one exam. Give none for a cohort.")
    store, task, models = ModelStore(), TASKS[options.task or "breast"], {}
    names = {
        "segmentation": options.model,
        "pcr": options.pcr_model,
        "stripping": options.strip_model,
    }
    for kind, name in names.items():
        if name != NO_MODEL and (model := store.chosen(name, kind, task.name)):
            model.require_task(task.name)
            models[kind] = (name or model.card.name, model.identity)
    if "segmentation" not in models:
        raise MamaMiaError(
            f"A batch needs a model. Name one with --model, or get one: {task.model_hint}. To draw "
            "masks without any, open the cohort as a worklist in Slicer."
        )
    return models


def _results(
    jobs: list[Job], models: dict[str, tuple[str, str]], ray: str | None
) -> Generator[Done, None, None]:
    if jobs:
        yield from run_on_ray(jobs, models, ray) if ray else run_here(jobs)


def _is_whole(folder: Path) -> bool:
    return all((folder / name).is_file() for name in (MASK_FILE, REPORT_FILE, RESULT_FILE))


def _is_up_to_date(worklist: Worklist, case: Case, stamp: str) -> bool:
    return worklist.outcome(case.name).stamp == stamp and _is_whole(worklist.folder / case.name)


def _is_reviewed(worklist: Worklist, case: Case) -> bool:
    folder = worklist.folder / case.name
    return (folder / REVIEWS).exists() or bool(persons_masks(folder))


def _record(
    worklist: Worklist, case: Case, made: Done, result: BatchResult, observer: Observer
) -> None:
    """Place a case's files, and then say so in the journal."""
    if made.files and _is_reviewed(worklist, case):  # Someone has begun on it in the meantime.
        result.reviewed.append(case.id)
        return
    if made.files:
        worklist.results.append(asdict(Outcome(case.name)))  # A kill now leaves it to be redone.
        try:
            with explained():
                place_files(made.files, worklist.folder / case.name, None, by_person=False)
        except MamaMiaError as error:
            if getattr(error.__cause__, "errno", None) in (errno.ENOSPC, errno.EDQUOT):
                raise  # Every later case would be analysed in vain.
            made = Done.failed(case.name, error)
    worklist.results.append(asdict(made.outcome))
    if made.outcome.error is None:
        result.analysed.append(case.id)
    else:
        result.failed[case.id] = made.outcome.error
        observer.note(f"{case.id} failed: {made.outcome.error}")
