"""Running an nnU-Net ensemble on an exam, one pass at a time."""

from collections.abc import Callable
from dataclasses import dataclass

import torch

from MamaMiaLib.errors import MamaMiaError
from MamaMiaLib.exam.exam import Exam
from MamaMiaLib.imaging.volume import Volume
from MamaMiaLib.models.card import Segmenter
from MamaMiaLib.models.model import Model
from MamaMiaLib.networks.devices import choose_device
from MamaMiaLib.networks.members import load_members
from MamaMiaLib.networks.memory import require_memory
from MamaMiaLib.networks.mirrors import mirrors
from MamaMiaLib.networks.resident import resident
from MamaMiaLib.networks.runners import Folds
from MamaMiaLib.progress import UNOBSERVED, Observer
from MamaMiaLib.provenance import Quality
from MamaMiaLib.segmentation.evidence import evidence_of
from MamaMiaLib.segmentation.layout import Layout
from MamaMiaLib.segmentation.schedule import Schedule, expected_passes
from MamaMiaLib.segmentation.search import EVERYWHERE, Search
from MamaMiaLib.segmentation.tally import Tally


@dataclass(frozen=True, eq=False)
class EnsembleMask:
    """The ensemble's binary mask on the exam's grid, and how much of the ensemble made it."""

    mask: Volume
    device: str
    passes: int
    passes_total: int
    stopped_early: bool
    unseen_tiles: int


def load_folds(model: Model, device: torch.device, observer: Observer) -> Folds:
    """A model's folds, ready to run."""
    segmenter = model.card.method
    assert isinstance(segmenter, Segmenter)
    return resident(
        model, device, lambda: Folds(load_members(model, device, observer), segmenter, device)
    )


@torch.inference_mode()
def run_ensemble(
    exam: Exam,
    model: Model,
    quality: Quality = "standard",
    search: Search = EVERYWHERE,
    device_name: str = "auto",
    observer: Observer = UNOBSERVED,
    on_draft: Callable[[EnsembleMask], None] = lambda draft: None,
) -> EnsembleMask:
    """Segment an exam. The observer may ask for a draft, stop early or cancel after every pass."""
    device = choose_device(device_name)
    folds = load_folds(model, device, observer)
    observer.progress("Preparing the exam")
    layout = Layout(exam, model, quality, search)
    require_memory(layout.working_bytes(), device, f"Segmenting this exam ({exam.grid})")
    image = layout.image().to(device)
    # MPS is probed for a network's layers only, and shares its memory with the CPU anyway.
    sums = device if device.type == "cuda" else torch.device("cpu")
    searched = torch.zeros(layout.shape, dtype=torch.bool, device=sums)
    searched[layout.searched] = True
    tally = Tally(layout.tiles, layout.shape, layout.segmenter, sums)
    schedule = Schedule(tally, len(folds), quality, searched)

    def as_it_stands(*, stopped_early: bool) -> EnsembleMask:
        mask, unseen = layout.mask(tally.evidence()), len(layout.tiles) - len(tally.seen)
        passes = sum(seen.passes for seen in tally.seen.values())
        return EnsembleMask(mask, str(device), passes, schedule.total, stopped_early, unseen)

    observer.progress("Segmenting", 0, schedule.expected(0))
    for done, step in enumerate(schedule, 1):
        if done > 1 and observer.satisfied():
            return as_it_stands(stopped_early=True)
        logits = folds.logits(step.fold, image[:, *layout.tiles[step.tile]].flip(step.mirror))
        evidence = evidence_of(logits.to(sums), layout.segmenter).flip(step.mirror)
        if not evidence.sum().isfinite():
            raise MamaMiaError(
                f"The model '{model.card.name}' gave NaN on this exam. Try the device 'cpu', and "
                "check that the model takes this kind of image."
            )
        tally.add(step.tile, evidence)
        observer.progress("Segmenting", done, schedule.expected(done))
        if observer.wants_draft():
            on_draft(as_it_stands(stopped_early=True))
    return as_it_stands(stopped_early=False)


@torch.inference_mode()
def expected_seconds(
    exam: Exam, model: Model, quality: Quality, search: Search, device_name: str, observer: Observer
) -> float:
    """About how long `run_ensemble` will take on this machine. It leaves the model loaded."""
    folds = load_folds(model, choose_device(device_name), observer)
    layout = Layout(exam, model, quality, search)
    members = len(folds) * len(mirrors(layout.segmenter.mirror_axes))
    return expected_passes(len(layout.tiles), members, quality) * folds.seconds_per_pass
