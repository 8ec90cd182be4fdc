"""Commands on the model store."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Option

from MamaMiaLib.cli.arguments import AsJson
from MamaMiaLib.cli.terminal import progress_bar, show_json, show_table
from MamaMiaLib.errors import MamaMiaError

if TYPE_CHECKING:
    from MamaMiaLib.models.model import Model

app = typer.Typer(help="List, fetch, add and remove models.", no_args_is_help=True)


@app.command("list")
def list_models(as_json: AsJson = False) -> None:
    """List the models in the store, and those in the catalogue."""
    from MamaMiaLib.models.listing import list_all

    listing = list_all()
    if as_json:
        show_json(listing)
        return
    show_table(
        ("Model", "Task", "Kind", "Input", "Licence", "Validation"),
        (
            (m["name"], m["task"], m["kind"], m["input"], m["licence"], m["validation"] or "none")
            for m in listing["models"]
        ),
    )
    for damaged in listing["damaged"]:
        typer.echo(f"\n{damaged['name']} cannot be used: {damaged['reason']}")
    for entry in listing["catalogue"]:
        typer.echo(f"\nNot added: {entry['name']}. See 'mamamia models get {entry['name']}'.")


@app.command()
def get(
    name: Annotated[str, typer.Argument(help="A model in the catalogue.")],
    accept_terms: Annotated[bool, Option("--accept-terms", help="Do not ask first.")] = False,
) -> None:
    """Show a published model's terms, and download it or say how to obtain it."""
    from MamaMiaLib.models import catalogue

    entry = catalogue.entry(name)
    typer.echo(f"{entry.source}\nLicence: {entry.licence}. {entry.terms}\n")
    if entry.url is None:
        typer.echo(f"{entry.instructions}\nThen run: mamamia models add THAT_FILE.zip")
        return
    if not (accept_terms or (sys.stdin.isatty() and typer.confirm("Accept these terms?"))):
        raise MamaMiaError("The terms were not accepted. To accept them, add --accept-terms.")
    from MamaMiaLib.importing.download import download_model

    with progress_bar() as observer:
        model = download_model(entry, observer)
    _show_added(model)


@app.command()
def add(
    path: Annotated[Path, typer.Argument(help="nnU-Net results or classifiers: a folder or zip.")],
    name: Annotated[str | None, Option(help="Its name in the store.")] = None,
    kind: Annotated[
        Literal["subtraction", "first-post", "phases", "image"] | None,
        Option("--input", help="What a segmentation model was trained on."),
    ] = None,
    orientation: Annotated[
        str, Option(metavar="CODES", help="Its training images' storage orders, such as LAI,PSL.")
    ] = "",
    licence: Annotated[str | None, Option("--licence", "--license", help="Its licence.")] = None,
    checkpoint: Annotated[
        Literal["final", "best"] | None,
        Option(help="Default: final for nnU-Net, else best; best for classifiers."),
    ] = None,
    configuration: Annotated[
        str | None, Option(help="Of several results folders, the one with this in its path.")
    ] = None,
    label: Annotated[str | None, Option(help="Of several labels, the tumour's.")] = None,
    strips: Annotated[bool, Option("--strips", help="It outlines the brain, not lesions.")] = False,
) -> None:
    """Add a trained model to the store. None of its code is run."""
    with progress_bar() as observer:
        from MamaMiaLib.importing.installation import ImportChoices, add_model

        codes = tuple(orientation.replace(",", " ").split())
        choices = ImportChoices(kind, codes, licence, checkpoint, configuration, label, strips)
        model = add_model(path, name, choices, observer)
    _show_added(model)


@app.command()
def remove(name: str) -> None:
    """Delete a model from the store."""
    from MamaMiaLib.models.store import ModelStore

    ModelStore().remove(name)
    typer.echo(f"Removed '{name}'.")


def _show_added(model: "Model") -> None:
    card = model.card
    order = ", ".join(f"{code} {plane}" for plane, code in card.orientation.items())
    typer.echo(
        f"Added '{card.name}': {card.source}\n"
        f"Input: {card.input}. Orientation: {order or 'as in DICOM'}. Licence: {card.licence}."
    )
