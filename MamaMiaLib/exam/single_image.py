"""Finding the one contrast T1 that is the whole exam of some tasks."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from MamaMiaLib.errors import AmbiguousError, MamaMiaError
from MamaMiaLib.exam.dicom.candidates import Candidate
from MamaMiaLib.exam.dicom.derived import why_not_acquired
from MamaMiaLib.exam.dicom.frames import Frame
from MamaMiaLib.exam.dicom.phases import read_phases
from MamaMiaLib.exam.dicom.protocols import by_protocol
from MamaMiaLib.exam.dicom.selection import study_facts
from MamaMiaLib.exam.exam import Exam, LeftOut, Phase, describe_left_out
from MamaMiaLib.exam.image_files import is_phase_file
from MamaMiaLib.files import natural_key
from MamaMiaLib.imaging.io import image_stem, read_volume
from MamaMiaLib.progress import Observer
from MamaMiaLib.tasks import TaskName

_BASIS, _UNUSED = "being the only one", "not the contrast T1"
_T1C = r"t1[ _-]?(c|ce|gd|post|\+c)"
_CONTRAST = re.compile(rf"(?<![a-z])({_T1C}|post|gd|gad\w*|km|ce)(?![a-z])|\+ ?c(?![a-z])", re.I)
_OTHER = re.compile(
    r"(?<![a-z])(t2\w?|flair|swi|swan|pd|tof|dwi|adc|t1n|pre|native?)(?![a-z])", re.I
)
_SUFFIX = re.compile(rf"[ _-]+({_T1C}|0000)$", re.I)


def exam_from_image(path: Path, task: TaskName, left_out: Sequence[LeftOut] = ()) -> Exam:
    """The exam that one file holds."""
    name, phase = _SUFFIX.sub("", image_stem(path)), Phase(read_volume(path), path.name)
    return Exam(name, (phase,), _BASIS, tuple(left_out), task=task)


def exam_among_files(
    files: list[Path], left_out: list[LeftOut], choice: int | None, task: TaskName
) -> Exam:
    """The contrast T1 among image files, told by its name."""
    images = list(filter(is_phase_file, files))
    chosen = images[_choose([file.name for file in images], [False] * len(images), choice)]
    unused = [LeftOut(file.name, _UNUSED) for file in files if file != chosen]
    return exam_from_image(chosen, task, unused + left_out)


def exam_among_frames(
    frames: list[Frame],
    left_out: list[LeftOut],
    wanted: tuple[int | None, int | None],
    task: TaskName,
    observer: Observer,
) -> Exam:
    """The contrast T1 among DICOM series. `wanted` is the user's series number and choice."""
    by_series: dict[object, list[Frame]] = defaultdict(list)
    for frame in frames:
        by_series[frame.series_key].append(frame)
    acquired = ([f for f in group if not why_not_acquired(f)] for group in by_series.values())
    found = [Candidate(*group) for members in acquired for group in by_protocol(members)]
    found = sorted((one for one in found if one.volumes), key=natural_key)
    if not found:
        raise MamaMiaError(
            "No stack of acquired slices was found. Give the folder of the contrast T1."
            + describe_left_out(left_out)
        )
    series, choice = wanted
    numbered = [index + 1 for index, one in enumerate(found) if series in one.numbers]
    choice = choice or (numbered[0] if len(numbered) == 1 else None if series is None else 0)
    agents = [one.first.text("ContrastBolusAgent").casefold() not in ("", "none") for one in found]
    one_study = len({one.protocol.study for one in found}) == 1
    names = [one.first.text("SeriesDescription") if one_study else "" for one in found]
    chosen = found[_choose(names, [one_study and a for a in agents], choice, list(map(str, found)))]
    phases, _, copies = read_phases(chosen, observer)
    others = {group[0].series for key, group in by_series.items() if key != chosen.first.series_key}
    unused = [LeftOut(name, _UNUSED) for name in sorted(others, key=natural_key)]
    everything = (*unused, *copies, *left_out)
    return Exam(
        phases=phases, ordered_by=_BASIS, left_out=everything, task=task, **study_facts(chosen)
    )


def _choose(
    names: list[str], agents: list[bool], choice: int | None, meanings: list[str] | None = None
) -> int:
    """The place of the user's choice, or of the only image that can be a T1 with contrast."""
    possible = [index for index, name in enumerate(names) if not _OTHER.search(name)]
    marked = [index for index in possible if agents[index] or _CONTRAST.search(names[index])]
    likely = possible if len(names) == 1 else marked
    if choice is None and len(likely) == 1:
        return likely[0]
    if choice is not None and 1 <= choice <= len(names):
        return choice - 1
    raise AmbiguousError(
        "It is not clear which is the contrast T1.", list(enumerate(meanings or names, 1))
    )
