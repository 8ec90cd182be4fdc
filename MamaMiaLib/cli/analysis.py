"""Commands that analyse an exam: analyze and demo."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Option

from MamaMiaLib.cli import arguments
from MamaMiaLib.cli.arguments import (
    Choice,
    Device,
    ExamPath,
    Output,
    Phases,
    Register,
    Series,
    Task,
)
from MamaMiaLib.cli.exams import read
from MamaMiaLib.cli.terminal import progress_bar, show_table
from MamaMiaLib.export import wording

if TYPE_CHECKING:
    from MamaMiaLib.analysis.options import Options
    from MamaMiaLib.exam.exam import Exam

_LESIONS_SHOWN = 10


def analyze(
    exam: ExamPath,
    output: Output,
    task: Task = "breast",
    model: arguments.Model = None,
    pcr_model: arguments.PcrModel = None,
    strip_model: arguments.StripModel = None,
    quality: arguments.Quality = "standard",
    point: Annotated[str | None, Option(metavar="X,Y,Z", help="In the lesion; LPS mm.")] = None,
    box: Annotated[
        str | None, Option(metavar="X,Y,Z,X,Y,Z", help="Two opposite corners; LPS mm.")
    ] = None,
    side: Annotated[
        Literal["left", "right"] | None, Option(case_sensitive=False, help="The breast to search.")
    ] = None,
    mask: Annotated[Path | None, Option(help="Measure and classify this mask instead.")] = None,
    hr: Annotated[str | None, Option(metavar="pos|neg", help="Hormone-receptor status.")] = None,
    her2: Annotated[str | None, Option(metavar="pos|neg", help="HER2 status.")] = None,
    table: Annotated[
        Path | None, Option(help="Clinical data, in which the exam's ID gives HR and HER2 status.")
    ] = None,
    dicom: arguments.Dicom = False,
    device: Device = "auto",
    series: Series = None,
    choice: Choice = None,
    phases: Phases = None,
    register: Register = False,
    patient_info: Annotated[
        Path | None, Option(help="MAMA-MIA's patient JSON, for its breast box.")
    ] = None,
) -> None:
    """Segment an exam, measure its lesions and estimate pCR."""
    from MamaMiaLib.analysis.options import Options
    from MamaMiaLib.clinical.table import ClinicalTable
    from MamaMiaLib.imaging.box import Box

    corners = None if box is None else arguments.numbers(box, "--box", 6)
    options = Options(
        task=task,
        model=model,
        pcr_model=pcr_model,
        strip_model=strip_model,
        quality=quality,
        point=None if point is None else arguments.numbers(point, "--point", 3),
        box=Box.between(corners[:3], corners[3:]) if corners else None,
        side=side,
        mask=mask,
        hr=arguments.status(hr, "--hr"),
        her2=arguments.status(her2, "--her2"),
        device=device,
    )
    clinical = table and ClinicalTable(table)
    found = read(
        exam,
        phases,
        task=task,
        series=series,
        choice=choice,
        register=register,
        patient_file=patient_info,
    )
    if clinical:
        patient = clinical.patient(found.id)
        options = replace(
            options,
            hr=patient.hr if hr is None else options.hr,
            her2=patient.her2 if her2 is None else options.her2,
        )
    _run(found, options, output, dicom=dicom)


def demo(
    output: Annotated[Path | None, Option("--output", "-o", help="The folder to write to.")] = None,
    task: Task = "breast",
    device: Device = "auto",
) -> None:
    """Make a phantom exam and analyse it with the demo models."""
    from MamaMiaLib.analysis.options import Options
    from MamaMiaLib.exam.reading import read_files
    from MamaMiaLib.phantom.kinds import phantom_for
    from MamaMiaLib.phantom.writing import write_phantom

    output = output or Path("mamamia-demo" if task == "breast" else f"mamamia-demo-{task}")
    folder = output / "exam"
    with progress_bar() as observer:
        observer.progress("Making a phantom")
        write_phantom(phantom := phantom_for(task), folder, "dicom")
        files = sorted(folder.glob(f"{phantom.exam.id}_*"))
        exam = read_files(files, folder, observer=observer, task=task)
    typer.echo(f"A synthetic exam, in {folder}. The demo models work on phantoms only.\n")
    model, pcr_model = exam.does.demo_models
    _run(exam, Options(model=model, pcr_model=pcr_model, device=device), output)


def _run(exam: "Exam", options: "Options", output: Path, *, dicom: bool = False) -> None:
    from MamaMiaLib.analysis import pipeline
    from MamaMiaLib.atomic import staged
    from MamaMiaLib.export.folder import require_writable, write_analysis
    from MamaMiaLib.export.result import result_of

    if dicom:
        exam.require_origin()
    with staged(output):  # An unusable folder should not wait for the mask to be refused.
        require_writable(output, exam.title, by_person=options.mask is not None)
    with progress_bar() as observer:
        analysis = pipeline.analyze(exam, options, observer)
        observer.progress("Writing the results")
        paths = write_analysis(analysis, output, dicom=dicom)
    result = result_of(analysis)
    shown = _LESIONS_SHOWN if exam.does.has_primary else None
    typer.echo(f"{exam.id}: {wording.phases(result)}")
    typer.echo(f"Mask: {wording.making(result)} {wording.agreement(result) or ''}".strip() + "\n")
    if result["lesions"]:
        show_table(wording.columns(result), wording.lesion_rows(result, shown))
    lines = [*wording.remarks(result, shown), ""]
    if exam.does.dynamic:
        lines += [typer.style(analysis.pcr.headline, bold=True), *analysis.pcr.explanation]
        lines += [result["pcr"]["scope"], ""]
    lines += [f"Wrote {path}" for path in paths]
    if dicom and not result["lesions"]:
        lines.append("Wrote no DICOM, which needs at least one lesion.")
    typer.echo("\n".join(lines))
