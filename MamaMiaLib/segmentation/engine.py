"""Running an nnU-Net ensemble on an exam, one pass at a time."""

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
from MamaMiaLib.networks.resident import resident
from MamaMiaLib.networks.runners import Folds
from MamaMiaLib.progress import UNOBSERVED, Observer
from MamaMiaLib.segmentation.evidence import evidence_of
from MamaMiaLib.segmentation.layout import Layout
from MamaMiaLib.segmentation.quality import Quality
from MamaMiaLib.segmentation.schedule import Schedule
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
) -> EnsembleMask:
    """Segment an exam. The observer may take drafts, stop early or cancel after every pass."""
    device = choose_device(device_name)
    folds = load_folds(model, device, observer)
    observer.progress("Preparing the exam")
    layout = Layout(exam, model, quality, search)
    require_memory(layout.working_bytes(), device, f"Segmenting this exam ({exam.grid})")
    image = layout.image().to(device)
    searched = torch.zeros(layout.shape, dtype=torch.bool, device=device)
    searched[layout.searched] = True
    tally = Tally(layout.tiles, layout.shape, layout.segmenter, device)
    schedule = Schedule(tally, len(folds), quality, searched)

    done, stopped_early = 0, False
    observer.progress("Segmenting", 0, schedule.expected(0))
    for step in schedule:
        if stopped_early := done > 0 and observer.satisfied():
            break
        logits = folds.logits(step.fold, image[:, *layout.tiles[step.tile]].flip(step.mirror))
        evidence = evidence_of(logits, layout.segmenter).flip(step.mirror)
        if not evidence.sum().isfinite():
            raise MamaMiaError(
                f"The model '{model.card.name}' gave NaN on this exam. Try the device 'cpu', and "
                "check that the model takes this kind of image."
            )
        tally.add(step.tile, evidence)
        done += 1
        observer.progress("Segmenting", done, schedule.expected(done))
        if observer.wants_draft():
            observer.draft(layout.mask(tally.evidence()))
    unseen = len(layout.tiles) - len(tally.seen)
    mask = layout.mask(tally.evidence())
    return EnsembleMask(mask, str(device), done, schedule.total, stopped_early, unseen)
