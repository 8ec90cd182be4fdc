"""Exams stored as image files: one per phase, or one for all."""

import os
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from MamaMiaLib.errors import MamaMiaError
from MamaMiaLib.exam.exam import Exam, LeftOut, Phase
from MamaMiaLib.imaging.io import image_stem, read_volume, read_volumes

_DERIVED = re.compile(
    r"(?<![a-z])(sub|subtraction|subtracted|mask|seg|segmentation|labels?|mip|uncertainty)\d*"
    r"(?![a-z])",
    re.I,
)
_SUBJECT = re.compile(r"^sub-?\d+[_-]", re.I)  # As in BIDS; not a subtraction.
_PRE = re.compile(r"(?P<exam>.*?)(?<![a-z])pre(?:[ _-]?contrast)?(?![a-z])(?P<tail>.*)", re.I)
_POST = re.compile(
    r"(?P<exam>.*?)(?<![a-z])post(?:[ _-]?contrast)?[ _-]?(?P<number>\d*)(?![a-z])(?P<tail>.*)",
    re.I,
)
_NUMBERED = re.compile(r"(?P<exam>.*?)(?P<number>\d+)(?P<tail>\D*)")


def is_phase_file(path: Path) -> bool:
    """Whether an image file's name leaves open that it is a phase."""
    return not _DERIVED.search(_SUBJECT.sub("", path.name))


def is_named_pre(name: str) -> bool:
    """Whether a name has the word "pre" or "precontrast"."""
    return bool(_PRE.fullmatch(name))


def exam_from_4d_file(path: Path) -> Exam:
    """The exam whose phases lie along a file's fourth axis."""
    phases = (
        Phase(volume, f"{path.name}, volume {number}")
        for number, volume in enumerate(read_volumes(path))
    )
    return Exam(image_stem(path), tuple(phases), "position in the 4-D file")


def exam_from_phase_files(files: list[Path], left_out: list[LeftOut]) -> Exam:
    """The exam among image files, ordered by their names."""
    candidates = [file for file in files if is_phase_file(file)]
    exam_id, ordered = _ordered(candidates) if len(candidates) > 1 else ("", candidates)
    unused = [
        LeftOut(
            file.name,
            "its name does not follow the phases' names"
            if file in candidates
            else "named as a mask or a derived image",
        )
        for file in files
        if file not in ordered
    ]
    if len(ordered) == 1:
        exam = exam_from_4d_file(ordered[0])
        return Exam(exam.id, exam.phases, exam.ordered_by, (*unused, *left_out))
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        phases = tuple(map(Phase, pool.map(read_volume, ordered), (f.name for f in ordered)))
    return Exam(exam_id, phases, "file name", (*unused, *left_out))


def _ordered(files: list[Path]) -> tuple[str, list[Path]]:
    """The exam's name and its phases: the one family of files that differ only in phase."""
    families: dict[tuple[Path, str, str], list[tuple[int, Path]]] = {}
    names = {}
    for file in files:
        if parsed := _parse(image_stem(file)):
            name, tail, number = parsed
            key = (file.parent, name.casefold(), tail.casefold())
            families.setdefault(key, []).append((number, file))
            names[key] = name
    series = {key: sorted(members) for key, members in families.items() if len(members) > 1}
    if len(series) != 1:
        listed = ", ".join(file.name for file in files[:12]) + (", …" if len(files) > 12 else "")
        raise MamaMiaError(
            f"The files form {len(series)} exams ({listed}). Give a folder that holds one."
            if series
            else f"The names do not tell the order of the phases ({listed}). "
            "Name them ID_0000, ID_0001, … or pre, post1, post2, …"
        )
    [(key, members)] = series.items()
    numbers, ordered = [number for number, _ in members], [file for _, file in members]
    _require_complete(numbers, ordered, files)
    return names[key] or "exam", ordered


def _parse(stem: str) -> tuple[str, str, int] | None:
    """What stands before the phase, what stands after it, and its number: -1 for "pre"."""
    if match := re.fullmatch(r"(?P<exam>.*)_(?P<number>00\d\d)(?P<tail>)", stem):
        number = int(match["number"])
    elif match := _PRE.fullmatch(stem):
        number = -1
    elif match := _POST.fullmatch(stem) or _NUMBERED.fullmatch(stem):
        number = int(match["number"] or 1)
    else:
        return None
    name = re.sub(r"(?<![a-z])(ph|phase)[ _-]?$", "", match["exam"], flags=re.I)
    return name.strip(" _-."), match["tail"], number


def _require_complete(numbers: list[int], ordered: list[Path], files: list[Path]) -> None:
    """Stop where a phase is missing or doubled, or a post-contrast one would pass for the first."""
    listed = ", ".join(file.name for file in ordered)
    first = image_stem(ordered[0])
    counted = [number for number in numbers if number >= 0]
    if len(set(numbers)) != len(numbers):
        raise MamaMiaError(f"Two files name the same phase ({listed}). Remove one.")
    if counted[0] > 1 or counted[-1] - counted[0] != len(counted) - 1:
        raise MamaMiaError(
            f"A phase is missing among {listed}. Add it, or number the files without gaps."
        )
    stray_pre = any(is_named_pre(image_stem(file)) for file in files if file not in ordered)
    named_post = _POST.fullmatch(first) and not first.endswith("_0000")
    if numbers[0] != -1 and (named_post or first.endswith("_0001") or (stray_pre and numbers[0])):
        raise MamaMiaError(
            f"The pre-contrast phase is missing before {listed}. Add it, named like the others "
            "with 'pre' or the number 0000."
        )
