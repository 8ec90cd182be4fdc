"""One exam of a cohort: where it is, and whose it is."""

import re
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from MamaMiaLib.analysis.given_mask import on_exam
from MamaMiaLib.errors import MamaMiaError, explained
from MamaMiaLib.exam.exam import Exam, Phase
from MamaMiaLib.exam.reading import read_exam, read_files
from MamaMiaLib.files import digest, files_under, safe_name
from MamaMiaLib.imaging.io import read_volume
from MamaMiaLib.imaging.volume import Volume
from MamaMiaLib.lesions.reference import read_target
from MamaMiaLib.phantom.marker import stamp
from MamaMiaLib.progress import UNOBSERVED, Observer
from MamaMiaLib.tasks import Task

#: What tells one patient's exams apart, at the end of their names; the last is BraTS's.
_VISIT = re.compile(
    r"([-_ ](t\d|tp\d+|v\d|visit[-_ ]?\d+|ses-\w+|\d{4}-\d\d-\d\d|left|right|[lr])"
    r"|(?<=\d)[-_ ](19|20)\d{6}|(?<=\d{5})-\d{3})+$",
    re.I,
)


def patient_of(case_id: str) -> str:
    """The patient, as far as a case's name tells."""
    return _VISIT.sub("", case_id) or case_id


@dataclass(frozen=True)
class Case:
    """Plain values only, so that it can be stored and sent."""

    id: str
    patient: str
    #: What `read_exam` takes or, where a folder holds several exams, this one's files.
    paths: tuple[str, ...]
    mask: str | None = None
    #: Whether its cohort sets it aside for testing.
    held_out: bool = False
    series: int | None = None
    choice: int | None = None
    phases: tuple[int, ...] | None = None
    #: Whether the file is only a subtraction, as in nnU-Net's layout, and then whether a phantom's.
    subtracted: bool = False
    phantom: bool = False

    @property
    def name(self) -> str:
        """The ID, as the name of a file or folder."""
        return safe_name(self.id)

    @explained()
    def read(self, task: Task, observer: Observer = UNOBSERVED) -> Exam:
        """The exam."""
        paths = list(map(Path, self.paths))
        if self.subtracted:
            return self._from_subtraction(paths[0])
        if len(paths) > 1:
            exam = read_files(paths, None, None, self.choice, observer, task.name)
            return exam.reordered(self.phases) if self.phases else exam
        return read_exam(
            paths[0],
            task=task.name,
            series=self.series,
            choice=self.choice,
            phases=self.phases,
            observer=observer,
        )

    def _from_subtraction(self, path: Path) -> Exam:
        post = read_volume(path)
        pre = Volume.zeros(post.grid)
        for phase in (pre, post) if self.phantom else ():
            stamp(phase.array)
        return Exam(self.id, (Phase(pre, "zero"), Phase(post, path.name)), "its data set")

    @explained()
    def read_mask(self, exam: Exam, task: Task) -> Volume:
        """The reference mask, as 0 and 1 on the exam's grid."""
        if self.mask is None:
            raise MamaMiaError("It has no mask.")
        target = read_target(Path(self.mask), task.tumour_labels, task.known_labels)
        return on_exam(Volume(target.array.view("uint8"), target.grid), exam.grid)

    @explained()
    def fingerprint(self, *, with_mask: bool = False) -> str:
        """What changes when the case's files do, or the way to read them. Moving them does not."""
        roots = [Path(path) for path in (*self.paths, *[self.mask] * with_mask) if path]
        files = [file for r in roots for file in (files_under(r) if r.is_dir() else [r])]
        files = [file for file in files if with_mask or str(file) != self.mask]
        states = [(file.name, (state := file.stat()).st_size, state.st_mtime_ns) for file in files]
        return digest([states, asdict(replace(self, paths=(), mask=None, held_out=False))])
