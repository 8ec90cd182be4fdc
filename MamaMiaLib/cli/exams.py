"""Commands on exams: inspect, convert and phantom."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from MamaMiaLib.cli.arguments import (
    AsJson,
    Choice,
    ExamPath,
    Output,
    Phases,
    Register,
    Series,
    Task,
    phase_numbers,
)
from MamaMiaLib.cli.terminal import progress_bar, show_json, show_table
from MamaMiaLib.errors import MamaMiaError

if TYPE_CHECKING:
    from MamaMiaLib.exam.exam import Exam


def inspect(
    exam: ExamPath,
    task: Task = "breast",
    as_json: AsJson = False,
    series: Series = None,
    choice: Choice = None,
    phases: Phases = None,
) -> None:
    """List an exam's phases, what ordered them, how far they moved, and what was left out."""
    from MamaMiaLib.exam.enhancement import doubt_about_order
    from MamaMiaLib.exam.motion import motion_mm
    from MamaMiaLib.exam.skull import is_stripped

    found = read(exam, phases, task=task, series=series, choice=choice)
    with progress_bar() as observer:
        observer.progress("Estimating motion")
        motion = motion_mm(found)
    summary = found.summary() | {"motion_mm": motion, "doubt": doubt_about_order(found)}
    if found.does.stripped:
        summary["stripped"] = is_stripped(found.enhanced)
    if as_json:
        show_json(summary)
        return
    typer.echo(f"{found.id}: {summary['plane']}, {found.grid}")
    if found.does.dynamic:
        typer.echo(f"{len(found.phases)} phases, ordered by {found.ordered_by}\n")
    if found.does.stripped:
        typer.echo("The skull is stripped.\n" if summary["stripped"] else "It shows the skull.\n")
    show_table(
        ("Phase", "Contrast", "Time", "Moved", "Source"),
        (
            (
                n,
                "post" if n or not found.does.dynamic else "pre",
                _in("s", phase.time_s, 0),
                _in("mm", moved, 1),
                phase.source,
            )
            for n, (phase, moved) in enumerate(zip(found.phases, motion, strict=True))
        ),
    )
    if summary["doubt"]:
        typer.echo(f"\n{summary['doubt']}")
    if found.left_out:
        typer.echo()
        show_table(("Left out", "Why"), ((item.source, item.reason) for item in found.left_out))


def _in(unit: str, value: float | None, decimals: int) -> str:
    return "–" if value is None else f"{value:.{decimals}f} {unit}"


def read(path: Path, phases: str | None, **choices: Any) -> "Exam":
    """Read an exam, showing progress."""
    from MamaMiaLib.exam.reading import read_exam

    with progress_bar() as observer:
        return read_exam(path, phases=phase_numbers(phases), observer=observer, **choices)


def convert(
    exam: ExamPath,
    output: Output,
    task: Task = "breast",
    series: Series = None,
    choice: Choice = None,
    phases: Phases = None,
    register: Register = False,
) -> None:
    """Write an exam's phases and its subtraction as NIfTI."""
    from MamaMiaLib.exam.enhancement import contradiction, stop_for
    from MamaMiaLib.exam.writing import write_phases

    if output.resolve() == exam.resolve():
        raise MamaMiaError("The output would mix with the exam's own files. Choose another folder.")
    found = read(exam, phases, task=task, series=series, choice=choice, register=register)
    stop_for(contradiction(found))
    with progress_bar() as observer:
        observer.progress("Writing")
        derived = {"subtraction": found.subtraction} if found.does.dynamic else {}
        paths = write_phases(found, output, **derived)
    typer.echo("\n".join(map(str, paths)))


def phantom(
    output: Output,
    task: Task = "breast",
    form: Annotated[Literal["nifti", "dicom"], typer.Option("--format")] = "nifti",
    size: Annotated[
        Literal["tiny", "small", "clinical"],
        typer.Option(help="Coarse, for quick trials; fine; or as large as a real exam."),
    ] = "small",
    lesions: Annotated[
        int | None, typer.Option(min=0, max=40, help="Default: 2 in a breast, 7 in a brain.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same exam.")] = 0,
    cases: Annotated[
        int | None, typer.Option(min=1, help="Make a cohort, in MAMA-MIA's layout.")
    ] = None,
    shuffle: Annotated[
        bool, typer.Option("--shuffle", help="Give the cohort outcomes that nothing predicts.")
    ] = False,
) -> None:
    """Make a synthetic exam, with its true mask."""
    from MamaMiaLib.phantom.kinds import phantom_for
    from MamaMiaLib.phantom.writing import write_phantom

    if cases:
        from MamaMiaLib.cohort.phantoms import write_phantom_cohort

        if form != "nifti":
            raise MamaMiaError("A cohort is written as NIfTI. Leave out --format.")
        with progress_bar() as observer:
            seeds = range(seed, seed + cases)
            write_phantom_cohort(
                output, seeds, size, lesions, observer, task=task, shuffled=shuffle
            )
        typer.echo(f"Wrote {cases} phantoms, with their labels, to {output}")
        return
    with progress_bar() as observer:
        observer.progress("Making a phantom")
        made = phantom_for(task, seed, size, lesions)
        write_phantom(made, output, form)
    typer.echo(f"Wrote {made.exam.id} to {output}")
    for lesion in made.lesions:
        typer.echo("Lesion at {:.1f},{:.1f},{:.1f}".format(*lesion.centre))
