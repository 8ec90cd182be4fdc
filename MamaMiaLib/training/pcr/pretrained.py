"""The weights that a classifier starts from. Random ones only where the user says so."""

import urllib.error
from pathlib import Path

import torch
from torch import nn
from torchvision.models import get_model_weights

from MamaMiaLib.errors import MamaMiaError
from MamaMiaLib.models.store import home
from MamaMiaLib.networks.video import build_video_network
from MamaMiaLib.networks.weights import read_checkpoint
from MamaMiaLib.progress import Observer

DOWNLOAD, RANDOM = "download", "none"


def kinetics_address(architecture: str) -> str:
    """Where torchvision publishes a network's Kinetics-400 weights."""
    try:
        return str(get_model_weights(architecture)["KINETICS400_V1"].url)
    except ValueError:
        raise MamaMiaError(
            f"No Kinetics weights are published for '{architecture}'. Give --pretrained none."
        ) from None


def find_weights(architecture: str, source: str, observer: Observer) -> Path | None:
    """A checked file of weights: downloaded, or the given one, or one in the given folder."""
    if source == RANDOM:
        starting_network(architecture, None)
        return None
    path = _downloaded(architecture, observer) if source == DOWNLOAD else Path(source).absolute()
    files = sorted(path.glob(f"{architecture}*.pth")) if path.is_dir() else [path]
    if len(files) != 1 or not files[0].is_file():
        raise MamaMiaError(
            f"{source} is not, and does not hold, one file {architecture}*.pth. "
            f"It is published at {kinetics_address(architecture)}"
        )
    starting_network(architecture, files[0])
    return files[0]


def _downloaded(architecture: str, observer: Observer) -> Path:
    address = kinetics_address(architecture)
    path = home() / "pretrained" / address.rpartition("/")[2]
    if not path.exists():
        observer.progress(f"Downloading the Kinetics weights of {architecture}")
        path.parent.mkdir(parents=True, exist_ok=True)
        checksum = path.stem.rpartition("-")[2]
        try:
            torch.hub.download_url_to_file(address, str(path), checksum, progress=False)
        except (urllib.error.URLError, ConnectionError, TimeoutError, RuntimeError) as error:
            raise MamaMiaError(
                f"The download from {address} failed ({error}). Fetch the file another way and "
                "name its folder with --pretrained, or start from random weights with "
                "--pretrained none."
            ) from error
    return path


def starting_network(architecture: str, path: Path | None) -> nn.Module:
    """The network with a file's weights in all but its last layer, which is new."""
    network = build_video_network(architecture)
    if path is not None:
        head = {k: v for k, v in network.state_dict().items() if k.startswith(("fc.", "head."))}
        try:
            network.load_state_dict(read_checkpoint(path) | head)
        except RuntimeError as error:
            raise MamaMiaError(
                f"{path} does not hold the weights of {architecture}. Give a folder with a file "
                "for each network, under the names that torchvision gives them."
            ) from error
    return network
