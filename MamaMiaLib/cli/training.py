"""Commands that make the models which ship with MamaMia."""

from pathlib import Path
from typing import Annotated

import typer

from MamaMiaLib.cli.arguments import Output
from MamaMiaLib.cli.terminal import progress_bar
from MamaMiaLib.errors import MamaMiaError
from MamaMiaLib.files import staged, write_json

app = typer.Typer(help="Make models.", no_args_is_help=True)


@app.command()
def demo(output: Output) -> None:
    """Train the demo models on phantoms."""
    from MamaMiaLib.training.demo_classifier import train_demo_classifier
    from MamaMiaLib.training.demo_segmenter import train_demo_segmenter

    for name in ("demo", "demo-pcr"):
        if (output / name).exists():
            raise MamaMiaError(f"{output / name} exists. Remove it or choose another folder.")
    with progress_bar() as observer, staged(output) as scratch:
        train_demo_segmenter(scratch / "demo", observer)
        train_demo_classifier(scratch / "demo-pcr", observer)
    typer.echo(f"Wrote {output / 'demo'} and {output / 'demo-pcr'}")


@app.command()
def receptors(
    table: Annotated[Path, typer.Argument(help="MAMA-MIA's training rows, as CSV.")], output: Output
) -> None:
    """Count pCR by receptor status, for the built-in estimate."""
    from MamaMiaLib.pcr.receptors import RATES_FILE
    from MamaMiaLib.training.receptor_rates import derive_receptor_rates

    with progress_bar() as observer, staged(output) as scratch:
        observer.progress("Cross-validating")
        write_json(scratch / RATES_FILE.name, derive_receptor_rates(table))
    typer.echo(f"Wrote {output / RATES_FILE.name}")
