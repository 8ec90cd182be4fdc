"""Leaving only the brain, for tasks whose models see nothing else. Training shares this."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from MamaMiaLib.analysis.choice import chosen_model
from MamaMiaLib.analysis.options import NO_MODEL
from MamaMiaLib.errors import MamaMiaError
from MamaMiaLib.exam.exam import Exam
from MamaMiaLib.exam.skull import is_stripped
from MamaMiaLib.imaging.components import components
from MamaMiaLib.imaging.volume import Volume
from MamaMiaLib.phantom.marker import is_phantom, unstamped
from MamaMiaLib.progress import Observer

DEMO_MODEL = "demo-strip"


class Stripped(NamedTuple):
    """An exam as its task's models take it, and how it came to be so, if it had to."""

    exam: Exam
    how: str | None = None


class _Stripping(Observer):
    """Reports under a stage of its own, and lets no draft or early stop through."""

    def __init__(self, observer: Observer) -> None:
        self._observer = observer

    def progress(self, stage: str, done: int = 0, total: int = 0) -> None:
        self._observer.progress("Removing the skull", done, total)


def stripped(exam: Exam, model_name: str | None, device: str, observer: Observer) -> Stripped:
    """The exam without its skull, by the named model or the store's, unless it has none."""
    if not exam.does.stripped:
        return Stripped(exam)
    image = unstamped(exam.enhanced) if is_phantom(exam) else exam.enhanced
    if model_name == NO_MODEL:
        return Stripped(_with(exam, image), "not done, as asked")
    if model_name is None and is_stripped(image):
        return Stripped(_with(exam, image), "the image came stripped")
    model = chosen_model(
        model_name or (DEMO_MODEL if is_phantom(exam) else None), "stripping", exam
    )
    if model is None:
        raise MamaMiaError(
            "The image shows the skull, and the model takes the brain alone. Get the model that "
            "removes it, with 'mamamia models get hd-bet'. If the image is stripped after all, or "
            f"your model takes whole heads, add --strip-model {NO_MODEL}."
        )
    from MamaMiaLib.segmentation.engine import run_ensemble

    found = run_ensemble(exam, model, device_name=device, observer=_Stripping(observer)).mask
    if not (parts := components(found.array)):
        raise MamaMiaError(f"'{model.card.name}' found no brain. Check that this is a head.")
    region, voxels = max(parts, key=lambda part: part[1].sum())
    brain = np.zeros_like(image.array)
    np.copyto(brain[region], image.array[region], where=ndimage.binary_fill_holes(voxels))
    how = f"by the model '{model.card.name}' (licence: {model.card.licence})"
    return Stripped(_with(exam, Volume(brain, image.grid)), how)


def _with(exam: Exam, image: Volume) -> Exam:
    return replace(exam, phases=(replace(exam.reference, volume=image),))
