"""The pipeline's first half: from an exam to a labelled mask."""

from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from MamaMiaLib.analysis.choice import chosen_model
from MamaMiaLib.analysis.given_mask import given_labels, given_provenance
from MamaMiaLib.analysis.options import Options
from MamaMiaLib.analysis.stripping import stripped
from MamaMiaLib.errors import MamaMiaError
from MamaMiaLib.exam.anatomy import Anatomy
from MamaMiaLib.exam.exam import Exam
from MamaMiaLib.imaging.box import Box
from MamaMiaLib.imaging.volume import Volume
from MamaMiaLib.lesions.labels import PRIMARY, labelled
from MamaMiaLib.phantom.marker import is_phantom
from MamaMiaLib.progress import UNOBSERVED, Observer
from MamaMiaLib.provenance import Provenance
from MamaMiaLib.segmentation.growing import grow_lesion
from MamaMiaLib.segmentation.search import EVERYWHERE, Search
from MamaMiaLib.tasks import TASKS

if TYPE_CHECKING:
    from MamaMiaLib.models.model import Model
    from MamaMiaLib.segmentation.engine import EnsembleMask

#: How far a model looks from a point. It looks farther if the lesion reaches that far.
POINT_REACHES_MM = (60, 120)


class Segmentation(NamedTuple):
    """A labelled mask on the exam's grid, how it was made, and where its model was unsure."""

    mask: Volume
    provenance: Provenance
    #: The percentage of the ensemble's members that would label each voxel the other way.
    uncertainty: Volume | None = None


def segment(exam: Exam, options: Options, observer: Observer = UNOBSERVED) -> Segmentation:
    """Segment an exam in the way that the options call for."""
    if options.mask is not None:
        labels = given_labels(options.mask, exam.grid, exam.does)
        return Segmentation(labels, given_provenance(options.mask, labels, exam.title))
    search = _search_of(exam, options)
    point = None if options.point is None else np.array(options.point, float)
    if model := chosen_model(options.model, "segmentation", exam):
        return _with_model(exam, model, options, search, observer)
    if point is None and not options.box:
        demo = (
            f"\n  For this phantom, use --model {exam.does.demo_models[0]}."
            if is_phantom(exam)
            else ""
        )
        raise MamaMiaError(
            "There is no model to segment with, and no hint of where the lesion is."
            f"\n  To get a model: {exam.does.model_hint}."
            "\n  To do without: give --point=X,Y,Z in the lesion or --box=X,Y,Z,X,Y,Z around it."
            + demo
        )
    observer.progress("Outlining the lesion")
    labels = labelled(grow_lesion(exam.enhanced, search, point), exam.does)
    notes = _edge_note(labels, search)
    provenance = Provenance("threshold", confined_to=str(search) or None, notes=notes)
    return Segmentation(labels, provenance)


def expected_seconds(exam: Exam, options: Options, observer: Observer) -> float:
    """About how long `segment` will take with a model."""
    from MamaMiaLib.segmentation import forecast

    model = chosen_model(options.model, "segmentation", exam)
    if model is None:
        return 0
    search = _attempts(_search_of(exam, options), options)[0]
    return forecast.expected_seconds(exam, model, options.quality, search, options.device, observer)


def _search_of(exam: Exam, options: Options) -> Search:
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


def _attempts(search: Search, options: Options) -> list[Search]:
    """The searches that a model tries in turn."""
    if options.point is None:
        return [search]
    return [
        search.within(f"{reach} mm of the point", Box.around(options.point, reach))
        for reach in POINT_REACHES_MM
    ]


def _edge_note(labels: Volume, search: Search) -> tuple[str, ...]:
    if search.boxes and search.cuts(Volume(labels.array == PRIMARY, labels.grid)):
        return (f"The tumour reaches the edge of the search ({search}) and may go on.",)
    return ()


def _with_model(
    exam: Exam, model: "Model", options: Options, search: Search, observer: Observer
) -> Segmentation:
    from MamaMiaLib.segmentation.engine import run_ensemble

    exam, stripping = stripped(exam, options.strip_model, options.device, observer)

    def on_draft(draft: "EnsembleMask") -> None:
        observer.draft(*_described(draft, model, options, attempt))

    for attempt in _attempts(search, options):
        run = run_ensemble(
            exam, model, options.quality, attempt, options.device, observer, on_draft
        )
        labels, provenance = _described(run, model, options, attempt)
        if run.stopped_early or not _edge_note(labels, attempt):
            break
    return Segmentation(labels, replace(provenance, stripping=stripping), run.uncertainty)


def _described(
    run: "EnsembleMask", model: "Model", options: Options, search: Search
) -> tuple[Volume, Provenance]:
    card = model.card
    labels = labelled(
        run.mask, TASKS[card.task], None if options.point is None else np.array(options.point)
    )
    notes = _edge_note(labels, search)
    if run.unseen_tiles:
        notes += ("Not all of the exam was searched: lesions may be missing.",)
    elif run.stopped_early:
        notes += ("The mask was taken before it had settled.",)
    elif options.point is not None and PRIMARY not in labels.array:
        notes += ("The model found no lesion at the point. Outline it with no model instead.",)
    return labels, Provenance(
        method="model",
        model=options.model or card.name,
        model_checksum=card.checksum,
        model_licence=card.licence,
        model_validation=str(card.validation) if card.validation else None,
        quality=options.quality,
        passes=run.passes,
        passes_total=run.passes_total,
        device=run.device,
        confined_to=str(search) or None,
        agreement=run.agreement,
        most_doubtful_point=run.most_doubtful_point,
        notes=notes,
    )
