"""Commands on cohorts: batch and labels."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from MamaMiaLib.cli import arguments
from MamaMiaLib.cli.arguments import CohortPath, Device, Output, Register, Table, Task
from MamaMiaLib.cli.terminal import progress_bar
from MamaMiaLib.errors import MamaMiaError, listed

labels = typer.Typer(help="Use what reviewers have done.", no_args_is_help=True)
WorklistPath = Annotated[
    Path,
    typer.Argument(metavar="WORKLIST", help="A batch's output, or a worklist begun in Slicer."),
]


def batch(
    cohort: CohortPath,
    output: Output,
    task: Task = "breast",
    model: arguments.Model = None,
    pcr_model: arguments.PcrModel = None,
    strip_model: arguments.StripModel = None,
    quality: arguments.Quality = "standard",
    table: Table = None,
    register: Register = False,
    dicom: arguments.Dicom = False,
    submission: Annotated[
        Path | None, Option(help="A new folder for the MAMA-MIA challenge's layout.")
    ] = None,
    ray: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on the Ray cluster with this head.")
    ] = None,
    device: Device = "auto",
) -> None:
    """Analyse every exam of a cohort. Run again, it does only what is missing or has changed."""
    with progress_bar() as observer:
        from MamaMiaLib.analysis.options import Options
        from MamaMiaLib.cohort.batch import run_batch
        from MamaMiaLib.cohort.summary import SUMMARY_FILE

        options = Options(
            task, model, pcr_model, strip_model=strip_model, quality=quality, device=device
        )
        result = run_batch(
            cohort, output, options, table=table, register=register, dicom=dicom,
            submission=submission, ray=ray, observer=observer,
        )  # fmt: skip
    typer.echo(
        f"{len(result.analysed)} analysed, {len(result.up_to_date)} up to date, "
        f"{len(result.reviewed)} left as reviewed, {len(result.failed)} failed.\n"
        f"Wrote {output / SUMMARY_FILE}"
    )
    if result.failed:
        raise MamaMiaError(
            f"{SUMMARY_FILE} says why these failed. Mend them, and run the same command again:"
            + listed(list(result.failed))
        )


@labels.command()
def export(worklist: WorklistPath, output: Output) -> None:
    """Write the accepted cases as training labels, in MAMA-MIA's and nnU-Net's layouts."""
    with progress_bar() as observer:
        from MamaMiaLib.cohort.labels import export_labels

        counts = export_labels(worklist, output, observer)
    typer.echo(f"Wrote {counts.pop('accepted')} accepted cases to {output}")
    if counts:
        typer.echo(f"Not exported: {', '.join(f'{n} {status}' for status, n in counts.items())}.")


@labels.command()
def summary(worklist: WorklistPath) -> None:
    """Write summary.csv anew, with each case's review as it is now."""
    from MamaMiaLib.cohort.summary import write_summary
    from MamaMiaLib.cohort.worklist import Worklist

    typer.echo(f"Wrote {write_summary(Worklist(worklist))}")
