"""Spreading folds over the devices, with a process for each."""

import os
import queue
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import torch

import MamaMiaLib
from MamaMiaLib.errors import MamaMiaError
from MamaMiaLib.networks.devices import choose_device
from MamaMiaLib.progress import Observer
from MamaMiaLib.training.segmentation.settings import Places, SegmentationSettings

_MOST_LOADERS = 12


@dataclass(frozen=True)
class Lane:
    """A device, the folds that it trains, and the variables that confine a process to it."""

    device: str
    folds: Sequence[str]
    environment: dict[str, str]


def lanes_for(folds: Sequence[str], device: torch.device, gpus: int) -> list[Lane]:
    """Share folds among all GPUs, unless a single device is named."""
    if device.type != "cuda":  # Loaders would only take the cores from the network.
        return [Lane(device.type, folds, {"nnUNet_n_proc_DA": "0"})] if folds else []
    visible = os.environ.get("CUDA_VISIBLE_DEVICES", ",".join(map(str, range(gpus)))).split(",")
    chosen = (visible[:gpus] if device.index is None else [visible[device.index]])[: len(folds)]
    loaders = min(max((os.cpu_count() or 1) // max(len(chosen), 1) - 1, 1), _MOST_LOADERS)
    shared = {"nnUNet_n_proc_DA": str(loaders), "OMP_NUM_THREADS": "1"}
    return [
        Lane("cuda", folds[index :: len(chosen)], shared | {"CUDA_VISIBLE_DEVICES": gpu})
        for index, gpu in enumerate(chosen)
    ]


def train_folds(places: Places, settings: SegmentationSettings, observer: Observer) -> None:
    """Train the folds that are not finished."""
    left = [fold for fold in settings.fold_names if not places.checkpoint(fold).exists()]
    lanes = lanes_for(left, choose_device(settings.device), torch.cuda.device_count())
    per_fold = settings.epochs * settings.steps
    done = {fold: 0 if fold in left else per_fold for fold in settings.fold_names}
    events: queue.Queue[str | tuple[int, Path]] = queue.Queue()

    def follow(process: subprocess.Popen[str], log: Path) -> None:
        for line in process.stdout or ():
            events.put(line)
        events.put((process.wait(), log))

    observer.progress("Training")
    with ExitStack() as stack:
        for index, lane in enumerate(lanes):
            log = places.root / f"device_{index}.log"
            process = stack.enter_context(_start(places, lane, log))
            stack.callback(process.stdin.close)  # type: ignore[union-attr]
            threading.Thread(target=follow, args=(process, log), daemon=True).start()
        running = len(lanes)
        while running:
            if isinstance(event := events.get(), str):
                fold, epoch = event.split()
                done[fold] = max(done[fold], int(epoch) * settings.steps) + 1
                observer.progress("Training", sum(done.values()), per_fold * len(done))
            else:
                _require_success(*event)
                running -= 1


def _start(places: Places, lane: Lane, log: Path) -> subprocess.Popen[str]:
    module = "MamaMiaLib.training.segmentation.fold"
    library = [str(Path(MamaMiaLib.__file__).parent.parent), os.environ.get("PYTHONPATH", "")]
    variables = {"PYTHONPATH": os.pathsep.join(filter(None, library)), "nnUNet_wandb_enabled": "0"}
    with log.open("ab") as file:
        return subprocess.Popen(
            [sys.executable, "-X", "utf8", "-m", module, places.root, lane.device, *lane.folds],
            env=os.environ | variables | places.environment | lane.environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=file,
            text=True,
        )


def _require_success(status: int, log: Path) -> None:
    if status:
        lines = log.read_text("utf-8", "replace").strip().splitlines() or [""]
        cause = "it was killed, perhaps for lack of memory" if status < 0 else lines[-1]
        raise MamaMiaError(
            f"The training stopped ({cause}); see {log}. The same command goes on from the last "
            "epoch. If memory is short, start anew with a lower --gpu-memory."
        )
