"""The process that trains folds on one device, with nnU-Net's own trainer.

It takes the training's folder, a device and folds. It prints a line for each step, and ends when
its standard input closes, so that it never outlives the command that started it.
"""

import io
import os
import sys
import threading
import time
from pathlib import Path
from typing import Any, BinaryIO, TextIO

import psutil
import torch
from nnunetv2.training.nnUNetTrainer.nnUNetTrainer import nnUNetTrainer as StockTrainer

from MamaMiaLib.atomic import replacing
from MamaMiaLib.errors import MamaMiaError, explained
from MamaMiaLib.files import read_json
from MamaMiaLib.models.model import Model
from MamaMiaLib.networks.members import load_member
from MamaMiaLib.networks.unet import build_network
from MamaMiaLib.networks.weights import read_checkpoint
from MamaMiaLib.streams import take_standard_streams
from MamaMiaLib.training.run import RUN_FILE
from MamaMiaLib.training.segmentation.recipes import Recipe, recipe_of
from MamaMiaLib.training.segmentation.settings import ALL, CONFIGURATION, Places

#: A trained model moves at this share of the usual learning rate.
_FINE_TUNING = 0.1
_PLOT_EVERY_S = 300


class _Schedule:
    """A learning rate that goes by the epoch alone, as nnU-Net steps it."""

    def __init__(self, trainer: "nnUNetTrainer", optimiser: torch.optim.Optimizer) -> None:
        self._trainer, self._optimiser = trainer, optimiser

    def step(self, epoch: int) -> None:
        trainer = self._trainer
        for group in self._optimiser.param_groups:
            group["lr"] = trainer.initial_lr * trainer.recipe.schedule(epoch / trainer.num_epochs)


class nnUNetTrainer(StockTrainer):  # noqa: N801
    """Under the stock name, so that stock nnU-Net predicts with the results."""

    recipe: Recipe
    report: TextIO

    @staticmethod
    def build_network_architecture(
        plans_manager: Any,
        configuration_manager: Any,
        channels: int,
        outputs: int,
        deep: bool = True,
    ) -> torch.nn.Module:
        """Only known classes: the plans may come from the card of a stranger's model."""
        name = configuration_manager.network_arch_class_name
        arguments = configuration_manager.network_arch_init_kwargs
        network = build_network(name, arguments, channels, outputs, deep)
        return network.apply(getattr(network, "initialize", lambda layer: None))

    def configure_optimizers(self) -> tuple[torch.optim.Optimizer, _Schedule]:
        """The recipe's optimiser and schedule."""
        parameters, decay = self.network.parameters(), self.recipe.decay
        optimiser = self.recipe.optimiser(parameters, self.initial_lr, weight_decay=decay)
        return optimiser, _Schedule(self, optimiser)

    def set_deep_supervision_enabled(self, enabled: bool) -> None:
        """The network is built as it is trained, and never switched."""

    def plot_network_architecture(self) -> None:
        """It needs a package that nnU-Net does not install."""

    def train_step(self, batch: dict[str, Any]) -> dict[str, Any]:
        """One step, which is reported."""
        if self.device.type == "cpu":
            batch["data"] = batch["data"].contiguous(memory_format=torch.channels_last_3d)
        result = super().train_step(batch)
        self.report.write(f"{self.fold} {self.current_epoch}\n")
        return result

    def save_checkpoint(self, filename: str) -> None:
        """A kill while saving leaves the earlier checkpoint whole."""
        with replacing(Path(filename)) as scratch:
            super().save_checkpoint(str(scratch))


def train_fold(places: Places, fold: str, device: torch.device, report: TextIO) -> None:
    """Train a fold, from its last finished epoch."""
    run, latest = read_json(places.root / RUN_FILE), places.checkpoint(fold, "latest")
    plans = read_json(places.plans) | {"continue_training": latest.exists()}
    dataset = read_json(places.raw / "dataset.json")
    trainer = nnUNetTrainer(
        plans, CONFIGURATION, fold if fold == ALL else int(fold), dataset, device
    )
    trainer.recipe, trainer.report = recipe_of(run["network"]), report
    trainer.num_epochs, trainer.num_iterations_per_epoch = run["epochs"], run["steps"]
    trainer.num_val_iterations_per_epoch, trainer.save_every = max(run["steps"] // 5, 1), 1
    trainer.enable_deep_supervision = trainer.recipe.deep_supervision
    usual = trainer.recipe.rate * (_FINE_TUNING if run["start_from"] else 1)
    trainer.initial_lr = run["learning_rate"] or usual
    _plot_rarely(trainer)
    trainer.initialize()
    network: Any = getattr(trainer.network, "_orig_mod", trainer.network)  # Inside a compiled one.
    if device.type == "cpu":
        network.to(memory_format=torch.channels_last_3d)  # Twice as fast there.
    if latest.exists():
        read_checkpoint(latest)  # Proves it to be data, before nnU-Net unpickles it.
        trainer.load_checkpoint(str(latest))
    elif run["start_from"]:
        start = Model.open(Path(run["start_from"]))
        index = 0 if fold == ALL else int(fold) % len(start.card.weights)
        member = load_member(start.card.method, index, start.checked_weights()[index])
        network.load_state_dict(member.state_dict())
    trainer.run_training()


def _plot_rarely(trainer: nnUNetTrainer) -> None:
    """nnU-Net's plot of its progress can take longer than an epoch of a small network."""
    plot, last = trainer.logger.plot_progress_png, time.monotonic()

    def now_and_then(folder: str) -> None:
        nonlocal last
        if time.monotonic() - last > _PLOT_EVERY_S:
            plot(folder)
            last = time.monotonic()

    trainer.logger.plot_progress_png = now_and_then


def _end_with_parent(source: BinaryIO) -> None:
    os.read(source.fileno(), 1)
    for loader in psutil.Process().children(recursive=True):
        loader.kill()
    os._exit(1)


def main() -> None:
    """Train the folds that the command line names."""
    folder, device, *folds = sys.argv[1:]
    source, output = take_standard_streams()  # All that nnU-Net prints goes to the log.
    threading.Thread(target=_end_with_parent, args=(source,), daemon=True).start()
    report = io.TextIOWrapper(output, "ascii", line_buffering=True)
    torch.backends.cudnn.benchmark = True
    try:
        with explained():
            for fold in folds:
                train_fold(Places(Path(folder)), fold, torch.device(device), report)
    except MamaMiaError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
