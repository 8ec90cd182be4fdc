"""Running an nnU-Net ensemble on an exam, one pass at a time."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import torch

from MamaMiaLib.errors import MamaMiaError
from MamaMiaLib.exam.exam import Exam
from MamaMiaLib.imaging.volume import Volume
from MamaMiaLib.models.model import Model
from MamaMiaLib.networks.devices import choose_device
from MamaMiaLib.networks.memory import require_memory
from MamaMiaLib.networks.runners import CPU, Members, with_members
from MamaMiaLib.progress import UNOBSERVED, Observer
from MamaMiaLib.provenance import Quality
from MamaMiaLib.segmentation.evidence import evidence_of
from MamaMiaLib.segmentation.layout import Layout
from MamaMiaLib.segmentation.schedule import Schedule
from MamaMiaLib.segmentation.search import EVERYWHERE, Search
from MamaMiaLib.segmentation.tally import Tally
from MamaMiaLib.segmentation.uncertainty import dissent_of


@dataclass(frozen=True, eq=False)
class EnsembleMask:
    """The ensemble's binary mask on the exam's grid, and how much of the ensemble made it."""

    mask: Volume
    device: str
    passes: int
    passes_total: int
    stopped_early: bool
    unseen_tiles: int
    #: Absent from drafts, and where no tile has had a second opinion.
    uncertainty: Volume | None = None
    agreement: float | None = None
    most_doubtful_point: tuple[float, ...] | None = None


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
    observer.progress("Preparing the exam")
    layout = Layout(exam, model, quality, search)
    return with_members(
        model, device, observer, lambda folds: _run(folds, layout, quality, observer, on_draft)
    )


def _run(
    folds: Members,
    layout: Layout,
    quality: Quality,
    observer: Observer,
    on_draft: Callable[[EnsembleMask], None],
) -> EnsembleMask:
    storage = folds.route.storage
    if storage == CPU:
        require_memory(layout.working_bytes(), f"Segmenting this exam ({layout.exam.grid})")
    image = layout.image(storage)
    searched = torch.zeros(layout.shape, dtype=torch.bool, device=storage)
    searched[layout.searched] = True
    tally = Tally(layout.tiles, layout.shape, layout.segmenter, storage)
    schedule = Schedule(tally, len(folds), quality, searched)

    def as_it_stands(*, stopped_early: bool) -> EnsembleMask:
        mask, unseen = layout.mask(tally.evidence()), len(layout.tiles) - len(tally.seen)
        passes, device = sum(seen.passes for seen in tally.seen.values()), str(folds.route.device)
        return EnsembleMask(mask, device, passes, schedule.total, stopped_early, unseen)

    stopped_early = False
    observer.progress("Segmenting", 0, schedule.expected(0))
    for done, step in enumerate(schedule, 1):
        if stopped_early := done > 1 and observer.satisfied():
            break
        patch = image[None, :, *layout.tiles[step.tile]].flip(step.mirror)
        logits = folds.run(step.fold, patch)[0].to(storage)
        evidence = evidence_of(logits, layout.segmenter).flip(step.mirror)
        if not evidence.sum().isfinite():
            raise MamaMiaError(
                f"The model '{folds.model.card.name}' gave NaN on this exam. Try the device 'cpu', "
                "and check that the model takes this kind of image."
            )
        tally.add(step.tile, evidence)
        observer.progress("Segmenting", done, schedule.expected(done))
        if observer.wants_draft():
            on_draft(as_it_stands(stopped_early=True))

    run = as_it_stands(stopped_early=stopped_early)
    dissent = dissent_of(tally, searched, layout.space.grid.voxel_ml)
    if dissent is None or run.unseen_tiles:
        return run
    voxel = dissent.worst_voxel
    return replace(
        run,
        uncertainty=layout.percent(dissent.shares),
        agreement=dissent.agreement,
        most_doubtful_point=layout.point(voxel) if voxel else None,
    )
