"""What a batch does with each case, on this machine or on a cluster's."""

import logging
import threading
from dataclasses import dataclass, replace

from MamaMiaLib.analysis.options import Options
from MamaMiaLib.analysis.pipeline import analyze
from MamaMiaLib.cohort.case import Case
from MamaMiaLib.cohort.worklist import Outcome
from MamaMiaLib.errors import CancelledError, MamaMiaError, explained
from MamaMiaLib.exam.motion import registered
from MamaMiaLib.export.formats import DICOM, FORMATS, render
from MamaMiaLib.progress import Observer
from MamaMiaLib.tasks import TASKS

logger = logging.getLogger(__name__)
#: Reading, the networks and writing: with a case in each, the networks never wait.
STAGES = 3


@dataclass(frozen=True)
class Job:
    """A case, and all that its results depend on but the models."""

    case: Case
    options: Options
    register: bool
    dicom: bool
    stamp: str


@dataclass(frozen=True)
class Done:
    """A case's figures and files, or its error. It may be placed on another machine."""

    outcome: Outcome
    files: dict[str, bytes]

    @classmethod
    def failed(cls, name: str, error: object) -> "Done":
        """A case that came to nothing."""
        return cls(Outcome(name, error=str(error)), {})


class Analyst(Observer):
    """Call `run` from `STAGES` threads. Each stage takes one case at a time."""

    def __init__(self) -> None:
        self._reading, self._running, self._writing = (threading.Lock() for _ in range(STAGES))
        self._stopping = False

    def stop(self) -> None:
        """Give up the cases under way, and wait until no stage is at work."""
        self._stopping = True
        with self._reading, self._running, self._writing:
            pass

    def progress(self, stage: str, done: int = 0, total: int = 0) -> None:
        """End the case under way, if the batch is stopping."""
        if self._stopping:
            raise CancelledError

    def run(self, job: Job) -> Done:
        """Analyse a case. Whatever goes wrong with it costs no other."""
        try:
            with explained():
                return self._run(job)
        except (MamaMiaError, CancelledError) as error:
            return Done.failed(job.case.name, error)
        except Exception as error:
            logger.debug("A case failed", exc_info=True)
            return Done.failed(job.case.name, f"An unexpected fault ({error!r}). Please report it.")

    def _run(self, job: Job) -> Done:
        with self._reading:
            exam = job.case.read(TASKS[job.options.task or "breast"], self)
            exam = registered(exam, self) if job.register and exam.does.dynamic else exam
            if job.dicom:
                exam.require_origin()
            exam.enhanced  # noqa: B018 (the subtraction is made while the networks are busy)
        with self._running:
            self.progress("Starting")
            analysis = analyze(exam, job.options, self)
        with self._writing:
            self.progress("Writing")
            files = render(analysis, (*FORMATS, DICOM) if job.dicom else FORMATS)
        lesions, pcr = analysis.findings.lesions, analysis.pcr
        outcome = Outcome(
            job.case.name,
            job.stamp,
            lesions=len(lesions),
            volume_ml=round(sum(lesion.volume_ml for lesion in lesions), 4),
            longest_diameter_mm=round(lesions[0].longest_diameter_mm, 1) if lesions else None,
            agreement=_rounded(analysis.provenance.agreement),
        )
        if exam.does.dynamic:
            outcome = replace(
                outcome,
                pcr_probability=_rounded(pcr.probability),
                pcr_score=_rounded(pcr.images.score if pcr.images else None),
                pcr_basis=pcr.basis,
            )
        return Done(outcome, files)


def _rounded(value: float | None) -> float | None:
    return None if value is None else round(value, 4)
