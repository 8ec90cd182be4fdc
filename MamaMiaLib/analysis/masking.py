"""The pipeline's first half: from an exam to a labelled mask."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from MamaMiaLib.analysis.choice import chosen_model
from MamaMiaLib.analysis.given_mask import given_labels
from MamaMiaLib.analysis.options import Options
from MamaMiaLib.analysis.provenance import Provenance
from MamaMiaLib.errors import MamaMiaError
from MamaMiaLib.exam.anatomy import Anatomy
from MamaMiaLib.exam.exam import Exam
from MamaMiaLib.imaging.box import Box
from MamaMiaLib.imaging.volume import Volume
from MamaMiaLib.lesions.labels import PRIMARY, label_primary
from MamaMiaLib.phantom.marker import is_phantom
from MamaMiaLib.progress import UNOBSERVED, Observer
from MamaMiaLib.segmentation.growing import grow_lesion
from MamaMiaLib.segmentation.search import EVERYWHERE, Search

if TYPE_CHECKING:
    from MamaMiaLib.models.model import Model

#: How far a model looks from a point. It looks farther if the lesion reaches that far.
POINT_REACHES_MM = (60, 120)


def segment(
    exam: Exam, options: Options, observer: Observer = UNOBSERVED
) -> tuple[Volume, Provenance]:
    """The labelled mask on the exam's grid, and how it was made."""
    if options.mask is not None:
        return given_labels(options.mask, exam.grid), Provenance("given")
    search = search_of(exam, options)
    point = None if options.point is None else np.array(options.point, float)
    if model := chosen_model(options.model, "segmentation", exam):
        labels, provenance, search = _with_model(exam, model, options, search, point, observer)
    elif point is not None or options.box:
        observer.progress("Outlining the lesion")
        labels = label_primary(grow_lesion(exam.subtraction, search, point))
        provenance = Provenance("threshold")
    else:
        demo = "\n  For this phantom, use --model demo." if is_phantom(exam) else ""
        raise MamaMiaError(
            "There is no model to segment with, and no hint of where the lesion is."
            "\n  To get a model: 'mamamia models get mama-mia-baseline', or 'mamamia models add'."
            "\n  To do without: give --point=X,Y,Z in the lesion or --box=X,Y,Z,X,Y,Z around it."
            + demo
        )
    notes = list(provenance.notes)
    if search.cuts(_primary(labels)):
        notes.append(f"The primary tumour reaches the edge of {search}, and may go on beyond it.")
    if point is not None and not _primary(labels).array.any():
        notes.append("The model found no lesion at the point. Outline it with no model instead.")
    return labels, replace(provenance, confined_to=str(search) or None, notes=tuple(notes))


def search_of(exam: Exam, options: Options) -> Search:
    """Where to look. The user's own hints replace MAMA-MIA's breast box."""
    search = EVERYWHERE
    if options.side:
        search = search.within(f"the {options.side} side", Anatomy(exam).half(options.side))
    if options.box:
        search = search.within("the box", options.box)
    if options.point is None:
        if exam.breast_box and not search.boxes:
            search = search.within("MAMA-MIA's breast box", exam.breast_box)
    else:
        voxel = Box.around(options.point, exam.grid.spacing.max())
        search.within("a voxel of the point", voxel).region(exam.grid)
    return search


def around_point(search: Search, point: np.ndarray | None) -> list[Search]:
    """The searches that a model tries in turn."""
    if point is None:
        return [search]
    return [
        search.within(f"{reach} mm of the point", Box.around(point, reach))
        for reach in POINT_REACHES_MM
    ]


def _primary(labels: Volume) -> Volume:
    return Volume(labels.array == PRIMARY, labels.grid)


def _with_model(
    exam: Exam,
    model: "Model",
    options: Options,
    search: Search,
    point: np.ndarray | None,
    observer: Observer,
) -> tuple[Volume, Provenance, Search]:
    from MamaMiaLib.segmentation.engine import run_ensemble

    for attempt in around_point(search, point):
        run = run_ensemble(exam, model, options.quality, attempt, options.device, observer)
        labels = label_primary(run.mask, point)
        if run.stopped_early or not attempt.cuts(_primary(labels)):
            break
    notes = []
    if run.unseen_tiles:
        notes.append("Stopped before the whole exam had been searched: lesions may be missing.")
    elif run.stopped_early:
        notes.append("Stopped before the mask had settled.")
    card = model.card
    provenance = Provenance(
        method="model",
        model=options.model or card.name,
        model_checksum=card.checksum,
        model_licence=card.licence,
        model_validation=str(card.validation) if card.validation else None,
        quality=options.quality,
        passes=run.passes,
        passes_total=run.passes_total,
        device=run.device,
        notes=tuple(notes),
    )
    return labels, provenance, attempt
