"""nnU-Net v2 results folders."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from MamaMiaLib.errors import MamaMiaError
from MamaMiaLib.files import natural_key, read_json
from MamaMiaLib.importing.plans import segmenter_from_plans
from MamaMiaLib.models.card import Segmenter
from MamaMiaLib.networks.weights import read_checkpoint
from MamaMiaLib.phantom.marker import PHANTOM_KEY

Checkpoint = Literal["final", "best"]


@dataclass(frozen=True)
class Results:
    """What a results folder holds."""

    segmenter: Segmenter
    checkpoints: list[Path]
    description: str
    phantoms_only: bool


def find_results(files: list[Path], configuration: str | None) -> Path | None:
    """The one trained 3-D configuration among these files, if there is any results folder."""
    folders = sorted({file.parent.parent for file in files if _is_checkpoint(file)})
    fitting = [folder for folder in folders if not configuration or configuration in str(folder)]
    fitting = [folder for folder in fitting if not folder.name.endswith("__2d")] or fitting
    if folders and len(fitting) != 1:
        listed = "".join(f"\n  {folder.parent.name}/{folder.name}" for folder in folders)
        raise MamaMiaError(f"Choose one model with --configuration and part of its name:{listed}")
    return fitting[0] if fitting else None


def read_results(folder: Path, checkpoint: Checkpoint | None, label: str | None) -> Results:
    """Describe a results folder."""
    for name in ("plans.json", "dataset.json"):
        if not (folder / name).is_file():
            raise MamaMiaError(f"{name} is missing. Copy it beside the fold_ folders.")
    plans, dataset = read_json(folder / "plans.json"), read_json(folder / "dataset.json")
    checkpoints = _checkpoints(folder, checkpoint)
    first = read_checkpoint(checkpoints[0])
    try:
        configuration = first["init_args"]["configuration"]
        mirror_axes = tuple(first.get("inference_allowed_mirroring_axes") or ())
        segmenter = segmenter_from_plans(plans, dataset, configuration, mirror_axes, label)
        planned = "BatchNorm" in str(segmenter.arguments.get("norm_op"))
        if not planned and any(key.endswith("running_mean") for key in first["network_weights"]):
            # nnUNetTrainerBN swaps the normalisation layer without a word in the plans.
            arguments = segmenter.arguments | {"norm_op": "torch.nn.BatchNorm3d"}
            segmenter = replace(segmenter, arguments=arguments)
    except (AssertionError, AttributeError, LookupError, RuntimeError, TypeError, ValueError) as e:
        raise MamaMiaError(
            f"plans.json, dataset.json and {checkpoints[0].name} do not form an nnU-Net v2 model "
            f"({e!r}). Check that they come from one training."
        ) from e
    folds = ", ".join(path.parent.name.removeprefix("fold_") for path in checkpoints)
    description = (
        f"nnU-Net {plans.get('dataset_name', '')} {configuration}, "
        f"folds {folds}, {checkpoints[0].name}"
    )
    return Results(segmenter, checkpoints, description, bool(dataset.get(PHANTOM_KEY)))


def reorients(folder: Path) -> bool:
    """Whether the model was trained through a reader that brings every image to RAS."""
    return "WithReorient" in str(read_json(folder / "plans.json").get("image_reader_writer"))


def _is_checkpoint(file: Path) -> bool:
    return file.parent.name.startswith("fold_") and file.match("checkpoint_*.pth")


def _checkpoints(folder: Path, wanted: Checkpoint | None) -> list[Path]:
    """One checkpoint per fold, of the same kind. As in nnU-Net, numbered folds beat fold_all."""
    folds = sorted((path for path in folder.glob("fold_*") if path.is_dir()), key=natural_key)
    folds = [fold for fold in folds if fold.name != "fold_all"] or folds
    choices = [
        [fold / f"checkpoint_{kind}.pth" for fold in folds]
        for kind in ([wanted] if wanted else ["final", "best"])
    ]
    paths = max(choices, key=lambda paths: sum(map(Path.is_file, paths)))
    if missing := [path for path in paths if not path.is_file()]:
        raise MamaMiaError(
            f"{missing[0].parent.name} has no {missing[0].name}. Finish or remove that fold."
        )
    return paths
