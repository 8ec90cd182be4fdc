"""FME-style classifier folders: one per member, each with config.json and best_model.pth."""

from pathlib import Path

from MamaMiaLib.errors import MamaMiaError
from MamaMiaLib.files import read_json
from MamaMiaLib.importing.nnunet import Checkpoint
from MamaMiaLib.models.card import Classifier, VideoNetwork
from MamaMiaLib.models.model import parse
from MamaMiaLib.phantom.marker import PHANTOM_KEY


def find_members(files: list[Path]) -> list[Path]:
    """The folders among these files that describe a classifier."""
    return [f.parent for f in files if f.name == "config.json" and "model_key" in read_json(f)]


def read_members(
    folders: list[Path], checkpoint: Checkpoint | None
) -> tuple[Classifier, list[Path], bool]:
    """The ensemble, its files of weights, and whether it was trained on phantoms."""
    members, paths, phantoms_only = [], [], False
    for folder in folders:
        config = read_json(folder / "config.json")
        source = f"{folder.name}/config.json"
        # FME's search draws sizes as real numbers, and its trainer truncates them.
        z, y, x = map(int, parse(tuple[float, float, float], config.get("target_size"), source))
        fields = {"architecture": config["model_key"], "size": (z, y, x)}
        members.append(parse(VideoNetwork, fields, source))
        paths.append(folder / f"{checkpoint or 'best'}_model.pth")
        phantoms_only |= bool(config.get(PHANTOM_KEY))
        if not paths[-1].is_file():
            raise MamaMiaError(
                f"{folder.name} has no {paths[-1].name}. MamaMia reads the training folders' "
                "weights, not ONNX exports. Add that file, remove that member, or choose "
                "--checkpoint final."
            )
    return Classifier(tuple(members)), paths, phantoms_only
