"""The `mamamia` command. Commands import what they need when they run, so --help is quick."""

import io
import sys
from typing import Annotated

import typer

from MamaMiaLib import __version__
from MamaMiaLib.cli import analysis, cohorts, doctor, evaluation, exams, models, tables, training
from MamaMiaLib.errors import MamaMiaError, explained

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for command in (analysis.demo, analysis.analyze, exams.inspect, exams.convert, exams.phantom):
    app.command()(command)
app.command()(cohorts.batch)
app.command()(tables.table)
app.command()(doctor.doctor)


@app.command()
def worker() -> None:
    """Serve the Slicer module over standard input and output."""
    from MamaMiaLib.worker.server import serve

    serve()


app.add_typer(models.app, name="models")
app.add_typer(cohorts.labels, name="labels")
app.add_typer(evaluation.app, name="evaluate")
app.add_typer(training.train, name="train")
app.add_typer(training.tune, name="tune")
app.add_typer(training.calibrate, name="calibrate")


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"mamamia {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Breast tumours with a pCR estimate, and brain metastases, from MRI. For research only."""


def main() -> None:
    """Run a command. An expected failure is one message on standard error, and status 1."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # A Windows pipe cannot take every character.
    try:
        with explained():
            app(prog_name="mamamia")
    except MamaMiaError as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(1)
