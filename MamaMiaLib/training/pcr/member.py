"""Training one classifier on one fold, an epoch at a time, so that it can go on after any."""

import math
import os
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.utils.data import DataLoader, Dataset

from MamaMiaLib.errors import MamaMiaError
from MamaMiaLib.evaluation.challenge import rank_epoch, subgroups_of
from MamaMiaLib.files import read_json, write_json
from MamaMiaLib.networks.devices import fast_precision
from MamaMiaLib.networks.weights import read_checkpoint, write_checkpoint
from MamaMiaLib.pcr.crop import resized
from MamaMiaLib.pcr.ensemble import member_score
from MamaMiaLib.phantom.marker import PHANTOM_KEY
from MamaMiaLib.training.pcr.augmentation import augmentation
from MamaMiaLib.training.pcr.lesions import Lesion, outcomes_of
from MamaMiaLib.training.pcr.pretrained import starting_network
from MamaMiaLib.training.pcr.trials import Trial

WEIGHTS_FILE, RESULT_FILE, _LATEST_FILE = "best_model.pth", "result.json", "latest.pth"
#: So much work may be lost to an interruption, beyond the epoch under way.
_SAVE_EVERY_S = 30
_MOST_LOADERS = 12


class Clips(Dataset):
    """Lesions at a network's size, with their outcomes."""

    def __init__(
        self, lesions: list[Lesion], size: tuple[int, int, int], *, augmented: bool
    ) -> None:
        self._lesions, self._size = lesions, size
        self._augmentation = augmentation(size) if augmented else None

    def __len__(self) -> int:
        return len(self._lesions)

    def __getitem__(self, index: int) -> tuple[torch.Tensor, int]:
        lesion = self._lesions[index]
        clip = resized(lesion.crop(), self._size)
        if self._augmentation:
            clip = self._augmentation(image=clip)["image"]
        return clip, int(bool(lesion.row.pcr))


@dataclass(frozen=True)
class Member:
    """One trial on one fold, and the folder for its files, laid out as FME's."""

    trial: Trial
    folder: Path
    training: list[Lesion]
    validation: list[Lesion]

    def result(self) -> dict[str, Any] | None:
        """Once it is trained: its best epoch, that epoch's ranking, and its validation scores."""
        path = self.folder / RESULT_FILE
        return read_json(path) if path.exists() else None


def train_member(
    member: Member,
    epochs: int,
    start: Path | None,
    device: torch.device,
    on_epoch: Callable[[int], None],
) -> None:
    """Run the epochs that are left, and keep the one with the highest ranking score."""
    if member.result():
        return
    member.folder.mkdir(parents=True, exist_ok=True)
    training, latest = _Training(member, start, device), member.folder / _LATEST_FILE
    if latest.exists():
        training.restore(read_checkpoint(latest))
    saved = time.monotonic()
    for epoch in range(len(training.history), epochs):
        on_epoch(epoch)
        training.run_epoch(epoch, epochs)
        if time.monotonic() - saved > _SAVE_EVERY_S:
            write_checkpoint(training.state(), latest)
            saved = time.monotonic()
    phantoms = all(lesion.phantom for lesion in member.training)
    write_json(member.folder / "config.json", asdict(member.trial) | {PHANTOM_KEY: phantoms})
    write_checkpoint(training.best, member.folder / WEIGHTS_FILE)
    write_json(member.folder / RESULT_FILE, training.result())
    latest.unlink(missing_ok=True)


class _Training:
    def __init__(self, member: Member, start: Path | None, device: torch.device) -> None:
        self.member, self.device, trial = member, device, member.trial
        self._seed(0)
        self.network = starting_network(trial.model_key, start).to(device)
        self.network.to(memory_format=torch.channels_last_3d)
        self.optimiser = torch.optim.AdamW(
            self.network.parameters(),
            betas=(trial.momentum, 0.999),
            weight_decay=trial.weight_decay,
            fused=True,
        )
        self.scaler = torch.amp.GradScaler(enabled=device.type == "cuda")
        share = float(outcomes_of(member.training).mean())
        weights = torch.tensor([2 * share, 2 - 2 * share], device=device)
        self.loss = nn.CrossEntropyLoss(weights, label_smoothing=trial.label_smoothing)
        self.history: list[dict[str, float]] = []
        self.best: dict[str, torch.Tensor] = {}

    def _seed(self, epoch: int) -> None:
        seed = np.random.SeedSequence([*self.member.folder.name.encode(), epoch]).generate_state(1)
        np.random.seed(seed)  # batchgeneratorsv2 draws from both global generators.
        torch.manual_seed(int(seed[0]))

    def _batches(self, lesions: list[Lesion], *, training: bool) -> DataLoader:
        trial, on_gpu = self.member.trial, self.device.type == "cuda"
        return DataLoader(
            Clips(lesions, trial.target_size, augmented=training),
            trial.batch_size,
            shuffle=training,
            drop_last=training and len(lesions) % trial.batch_size == 1,  # Batch norm needs two.
            num_workers=min((os.cpu_count() or 1) - 1, _MOST_LOADERS) if on_gpu else 0,
            pin_memory=on_gpu,
        )

    def _logits(self, clips: torch.Tensor) -> torch.Tensor:
        clips = clips.to(self.device, memory_format=torch.channels_last_3d, non_blocking=True)
        with fast_precision(self.device):
            return self.network(clips).float()

    def run_epoch(self, epoch: int, epochs: int) -> None:
        self._seed(epoch + 1)
        first, last = self.member.trial.learning_rate, self.member.trial.final_learning_rate
        for group in self.optimiser.param_groups:
            group["lr"] = last + (first - last) * (1 + math.cos(math.pi * epoch / epochs)) / 2
        self.network.train()
        began = asked = time.monotonic()
        waited = 0.0
        for clips, outcomes in self._batches(self.member.training, training=True):
            waited += time.monotonic() - asked
            self.optimiser.zero_grad()
            loss = self.loss(self._logits(clips), outcomes.to(self.device))
            self.scaler.scale(loss).backward()
            self.scaler.step(self.optimiser)
            self.scaler.update()
            asked = time.monotonic()
        self.history.append(self._validate() | {"seconds": asked - began, "waited": waited})
        if self._best_epoch() == epoch:
            weights = self.network.state_dict().items()
            self.best = {name: tensor.to("cpu", copy=True) for name, tensor in weights}

    @torch.no_grad()
    def _validate(self) -> dict[str, float]:
        self.network.eval()
        lesions, outcomes = self.member.validation, outcomes_of(self.member.validation)
        logits = torch.cat([self._logits(c) for c, _ in self._batches(lesions, training=False)])
        loss = float(self.loss(logits, torch.from_numpy(outcomes).long().to(self.device)))
        if not math.isfinite(loss):
            raise MamaMiaError(f"{self.member.folder.name} diverged. Lower its learning rate.")
        decisions = (logits[:, 1] > logits[:, 0]).cpu().numpy()
        ranking = rank_epoch(outcomes, decisions, subgroups_of([one.row for one in lesions]))
        return {"accuracy": ranking.performance, "ranking": ranking.combined, "loss": loss}

    def _best_epoch(self) -> int:
        """A constant answer ranks high, so epochs that are better than chance come first."""
        merits = [(e["accuracy"] > 0.5, e["ranking"], -e["loss"]) for e in self.history]
        return merits.index(max(merits))

    def _parts(self) -> dict[str, Any]:
        return {"network": self.network, "optimiser": self.optimiser, "scaler": self.scaler}

    def state(self) -> dict[str, Any]:
        parts = {name: part.state_dict() for name, part in self._parts().items()}
        return parts | {"history": self.history, "best": self.best}

    def restore(self, state: dict[str, Any]) -> None:
        for name, part in self._parts().items():
            part.load_state_dict(state[name])
        self.history, self.best = state["history"], state["best"]

    def result(self) -> dict[str, Any]:
        self.network.load_state_dict(self.best)
        self.network.eval()
        size, best = self.member.trial.target_size, self._best_epoch()
        scores = {
            lesion.case.id: member_score(self._logits, resized(lesion.crop(), size))
            for lesion in self.member.validation
        }
        return self.history[best] | {"epoch": best, "scores": scores, "history": self.history}
