"""A batch's output, or a cohort under review: its cases, their results and their histories.

_worklist/cases.json          the task, and where each exam is
_worklist/results.jsonl       what each batch made of each case
_worklist/reviews/*.jsonl     the saved states, in a file for each sitting
_worklist/reviewers/*.json    where each reviewer is, or stopped
<case>/                       the results of `analyze`
<case>/reviews/*.nrrd         every version of the mask, named by its content
"""

import ntpath
import os
import posixpath
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from MamaMiaLib.cohort.case import Case
from MamaMiaLib.cohort.history import History, Review
from MamaMiaLib.cohort.journal import Journal
from MamaMiaLib.errors import MamaMiaError, explained
from MamaMiaLib.files import digest, entries_of, read_json, require_empty, with_tuples, write_json
from MamaMiaLib.tasks import TASKS, TaskName

FORMAT_VERSION, STATE, REVIEWS = 1, "_worklist", "reviews"
TO_DO, FAILED = "to do", "failed"
#: For so long after it was opened, others pass over a case.
_CLAIM_S = 20 * 60


@dataclass(frozen=True)
class Outcome:
    """What a batch made of a case. Its `stamp` stands for the input, models and settings."""

    case: str
    stamp: str | None = None
    error: str | None = None
    lesions: int | None = None
    volume_ml: float | None = None
    longest_diameter_mm: float | None = None
    agreement: float | None = None
    pcr_probability: float | None = None
    pcr_score: float | None = None
    pcr_basis: str | None = None


def is_worklist(folder: Path) -> bool:
    """Whether a folder holds one."""
    return (folder / STATE / "cases.json").is_file()


def require_apart(folder: Path, cohort: Path) -> None:
    """Refuse a folder for a worklist in which it would mix with the exams, or anything else."""
    if cohort.is_dir() and folder.resolve().is_relative_to(cohort.resolve()):
        raise MamaMiaError(
            f"{folder} would be taken for an exam. Choose a folder outside {cohort}."
        )
    if not (folder / STATE).is_dir():
        require_empty(folder)


class Worklist:
    """Opening it reads a few files, however many cases it has. Cases go by their names."""

    @explained()
    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder).absolute()
        if not is_worklist(self.folder):
            raise MamaMiaError(f"{folder} is no worklist. Give the output of 'mamamia batch'.")
        content = read_json(self.folder / STATE / "cases.json")
        if content.get("format_version") != FORMAT_VERSION:
            raise MamaMiaError(f"The worklist in {folder} is of a later format. Update MamaMia.")
        self.task, self._first_place = TASKS[content["task"]], content["folder"]
        cases = (Case(**with_tuples(stored)) for stored in content["cases"])
        self.cases = {case.name: case for case in cases}
        self.results = Journal(self.folder / STATE / "results.jsonl")
        self.outcomes: dict[str, Outcome] = {}
        self.histories: dict[str, History] = defaultdict(History)
        self._journals: dict[Path, Journal] = {}
        self._changed: set[str] = set()
        self.refresh()

    @classmethod
    @explained()
    def create(cls, folder: Path, task: TaskName, cases: Sequence[Case]) -> "Worklist":
        """Start a worklist, or bring one up to date. A case that has been reviewed always stays."""
        kept = {case.name: case for case in cases}
        if is_worklist(folder):
            if (earlier := cls(folder)).task.name != task:
                raise MamaMiaError(f"{folder} is for {earlier.task.name}. Choose another folder.")
            reviewed = (name for name in earlier.cases if name in earlier.histories)
            kept |= {name: earlier.located(name) for name in reviewed if name not in kept}
        (folder / STATE).mkdir(parents=True, exist_ok=True)
        content = {"format_version": FORMAT_VERSION, "task": task, "folder": str(folder.absolute())}
        write_json(
            folder / STATE / "cases.json", content | {"cases": list(map(asdict, kept.values()))}
        )
        return cls(folder)

    @explained()
    def refresh(self) -> None:
        """Take in what batches and reviewers have added."""
        outcomes = [Outcome(**entry) for entry in self.results.news()]
        self.outcomes |= {outcome.case: outcome for outcome in outcomes}
        paths = entries_of(self.folder / STATE / REVIEWS)
        journals = (self._journals.setdefault(path, Journal(path)) for path in paths)
        reviews = [Review(**entry) for journal in journals for entry in journal.news()]
        for review in reviews:
            self.histories[review.case].reviews.append(review)
        self._changed.update([one.case for one in outcomes], [one.case for one in reviews])

    def take_changes(self) -> set[str]:
        """The cases of which something new has been read since the last call."""
        changed, self._changed = self._changed, set()
        return changed

    def located(self, name: str) -> Case:
        """A case with its paths from here, if they have moved, or are on another system."""

        def here(path: str) -> str:
            if not Path(path).exists():
                with suppress(ValueError):  # It was on another drive.
                    steps = system.relpath(path, self._first_place).split(system.sep)
                    moved = os.path.normpath(self.folder.joinpath(*steps))
                    return moved if Path(moved).exists() else path
            return path

        system = posixpath if self._first_place.startswith("/") else ntpath
        case = self.cases[name]
        return replace(case, paths=tuple(map(here, case.paths)), mask=case.mask and here(case.mask))

    def history(self, name: str) -> History:
        """A case's saved states."""
        return self.histories.get(name) or History()

    def outcome(self, name: str) -> Outcome:
        """What the last batch made of a case."""
        return self.outcomes.get(name) or Outcome(name)

    def status(self, name: str) -> str:
        """A review's status, "conflict", "failed" or "to do"."""
        return self.history(name).status or (FAILED if self.outcome(name).error else TO_DO)

    def volume_ml(self, name: str) -> float | None:
        """That of all lesions, as last saved or else as the batch found them."""
        heads = self.history(name).heads
        return heads[-1].volume_ml if heads else self.outcome(name).volume_ml

    def by_certainty(self) -> list[str]:
        """The least certain case first; then those with no figure, and last those that failed."""

        def certainty(name: str) -> float:
            outcome = self.outcome(name)
            return 3 if outcome.error else 2 if outcome.agreement is None else outcome.agreement

        return sorted(self.cases, key=certainty)

    def _place_of(self, reviewer: str) -> Path:
        return self.folder / STATE / "reviewers" / f"{digest(reviewer.casefold())}.json"

    def stopped_at(self, reviewer: str) -> str | None:
        """The case that a reviewer had open last."""
        path = self._place_of(reviewer)
        name = read_json(path)["case"] if path.exists() else None
        return name if name in self.cases else None

    def note_place(self, reviewer: str, name: str, *, present: bool = True) -> None:
        """Record where a reviewer is."""
        self._place_of(reviewer).parent.mkdir(exist_ok=True)
        place = {"reviewer": reviewer, "case": name, "until": time.time() + _CLAIM_S * present}
        write_json(self._place_of(reviewer), place)

    def taken(self, reviewer: str) -> dict[str, str]:
        """The cases that others have open, and who has each."""
        own = self._place_of(reviewer)
        places = (read_json(path) for path in entries_of(own.parent) if path != own)
        return {
            place["case"]: place["reviewer"] for place in places if place["until"] > time.time()
        }
