"""Commands that make models: train, tune and calibrate."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from MamaMiaLib.atomic import staged
from MamaMiaLib.cli.arguments import CohortPath, Device, Output, StripModel, Table, Task
from MamaMiaLib.cli.terminal import progress_bar
from MamaMiaLib.errors import MamaMiaError
from MamaMiaLib.files import safe_name, write_json

if TYPE_CHECKING:
    from MamaMiaLib.models.model import Model

train = typer.Typer(help="Train models. Run again, a training goes on.", no_args_is_help=True)
tune = typer.Typer(help="Search for a model's settings.", no_args_is_help=True)
calibrate = typer.Typer(help="Turn a model's scores into probabilities.", no_args_is_help=True)

Name = Annotated[str, Option(help="The model's name in the store.")]
Folder = Annotated[
    Path | None, Option("--output", "-o", help="The working folder. Default: NAME-training.")
]
Skip = Annotated[
    bool, Option("--skip-unusable", help="Name cases that cannot be used, and go on without them.")
]
Epochs = Annotated[int, Option(min=1)]
PcrFolds = Annotated[int, Option(min=2)]
Pretrained = Annotated[
    str, Option(metavar="download|none|PATH", help="Kinetics weights: a file or folder of them.")
]


@train.command()
def segmentation(
    cohort: CohortPath,
    name: Name = "my-segmentation",
    output: Folder = None,
    task: Task = "breast",
    network: Annotated[
        str | None,
        Option(
            help="resenc (the breast's default), nnunet (the brain's), unetr, swinunetr, "
            "umamba-bot, umamba-enc, lightm-unet or lkm-unet."
        ),
    ] = None,
    start_from: Annotated[str | None, Option("--from", help="A model to train further.")] = None,
    folds: Annotated[int, Option(min=1, help="1 trains one network on all cases.")] = 5,
    epochs: Epochs = 1000,
    steps: Annotated[int, Option(min=1, help="In each epoch.")] = 250,
    gpu_memory: Annotated[
        float | None, Option(min=0.05, help="GB to plan for. Default: 24 for resenc, else 8.")
    ] = None,
    batch_size: Annotated[int | None, Option(min=1, help="Default: the planner's.")] = None,
    learning_rate: Annotated[
        float | None, Option(min=0, help="Default: the published one.")
    ] = None,
    width: Annotated[int, Option(min=4, max=128, help="The first stage's features.")] = 32,
    strip_model: StripModel = None,
    device: Device = "auto",
    skip_unusable: Skip = False,
) -> None:
    """Train a segmentation model with nnU-Net, and put it in the store."""
    with progress_bar() as observer:
        from MamaMiaLib.training.segmentation.pipeline import train_segmentation
        from MamaMiaLib.training.segmentation.settings import SegmentationSettings

        settings = SegmentationSettings(
            cohort, name, _folder(output, name), task, network, start_from, folds, epochs, steps,
            gpu_memory, batch_size, learning_rate, width, strip_model, device, skip_unusable,
        )  # fmt: skip
        model = train_segmentation(settings, observer)
    _show(model, settings.folder)


@train.command("pcr")
def train_pcr(
    cohort: CohortPath,
    name: Name = "my-pcr",
    output: Folder = None,
    table: Table = None,
    config: Annotated[
        list[Path] | None, Option(help="A configuration, as JSON; repeatable. Default: FME's five.")
    ] = None,
    pretrained: Pretrained = "download",
    epochs: Epochs = 25,
    folds: PcrFolds = 5,
    device: Device = "auto",
    skip_unusable: Skip = False,
) -> None:
    """Train and calibrate an ensemble of pCR classifiers, and put it in the store."""
    with progress_bar() as observer:
        from MamaMiaLib.training.pcr import study, trials

        folder = _folder(output, name)
        settings = study.PcrSettings(
            cohort, name, folder, table, pretrained, epochs, folds, device, skip_unusable
        )
        chosen = list(map(trials.read_trial, config)) if config else trials.FME_TRIALS
        model = study.train_pcr(settings, chosen, observer)
    _show(model, folder)


@tune.command("pcr")
def tune_pcr(
    cohort: CohortPath,
    name: Name = "my-pcr",
    output: Folder = None,
    table: Table = None,
    trials: Annotated[int, Option(min=1)] = 120,
    keep: Annotated[int, Option(min=1, help="The best trials that form the ensemble.")] = 5,
    space: Annotated[Path | None, Option(help="Ranges to change, as JSON.")] = None,
    ray: Annotated[str, Option(metavar="ADDRESS", help="A Ray cluster's head.")] = "local",
    pretrained: Pretrained = "download",
    epochs: Epochs = 25,
    folds: PcrFolds = 5,
    device: Device = "auto",
    skip_unusable: Skip = False,
) -> None:
    """Run FME's search on Ray Tune, and put the ensemble of the best trials in the store."""
    with progress_bar() as observer:
        from MamaMiaLib.training.pcr import study, tuning
        from MamaMiaLib.training.pcr.trials import FME_SPACE, read_space

        folder = _folder(output, name)
        settings = study.PcrSettings(
            cohort, name, folder, table, pretrained, epochs, folds, device, skip_unusable
        )
        ranges = read_space(space) if space else FME_SPACE
        model = tuning.tune_pcr(settings, ranges, trials, keep, ray, observer)
    _show(model, folder)


@calibrate.command("pcr")
def calibrate_pcr(
    cohort: CohortPath,
    model: Annotated[str, Option("--model", "--pcr-model", help="A pCR model in the store.")],
    table: Table = None,
    name: Annotated[str | None, Option(help="Store a calibrated copy under this name.")] = None,
    device: Device = "auto",
    skip_unusable: Skip = False,
) -> None:
    """Calibrate an ensemble on labelled patients that it was not trained on."""
    with progress_bar() as observer:
        from MamaMiaLib.training.pcr import judging

        made = judging.calibrate_pcr(model, cohort, table, name, device, skip_unusable, observer)
    _show(made)


def _folder(output: Path | None, name: str) -> Path:
    return output or Path(f"{safe_name(name)}-training")


def _show(model: "Model", folder: Path | None = None) -> None:
    card = model.card
    typer.echo(f"'{card.name}' is in the store: {card.source}.")
    typer.echo(f"{card.validation or 'It has no figures, as no case was held out'}.")
    if combination := getattr(card.method, "combination", None):
        typer.echo(f"With receptor status: {combination.validation}.")
    if getattr(card.method, "receptors_suffice", False):
        typer.echo("It added nothing to receptor status, which therefore leads where it is given.")
    if folder:
        typer.echo(f"The model does not need {folder}, which holds copies of the images.")


@train.command()
def demo(output: Output, task: Task = "breast") -> None:
    """Train the demo models on phantoms."""
    from MamaMiaLib.training.shipped.demos import DEMOS

    names, train_them = DEMOS[task]
    for name in names:
        if (output / name).exists():
            raise MamaMiaError(f"{output / name} exists. Remove it or choose another folder.")
    with progress_bar() as observer, staged(output) as scratch:
        train_them(scratch, observer)
    typer.echo(f"Wrote {' and '.join(str(output / name) for name in names)}")


@train.command()
def receptors(
    table: Annotated[Path, typer.Argument(help="MAMA-MIA's training rows.")], output: Output
) -> None:
    """Count pCR by receptor status, for the built-in estimate."""
    from MamaMiaLib.pcr.receptors import RATES_FILE
    from MamaMiaLib.training.shipped.receptor_rates import derive_receptor_rates

    with progress_bar() as observer, staged(output) as scratch:
        observer.progress("Cross-validating")
        write_json(scratch / RATES_FILE.name, derive_receptor_rates(table))
    typer.echo(f"Wrote {output / RATES_FILE.name}")
