"""From a labelled cohort to a segmentation model in the store."""

import threading
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from MamaMiaLib.analysis.stripping import stripped
from MamaMiaLib.cohort.case import Case
from MamaMiaLib.cohort.finding import find_cohort
from MamaMiaLib.cohort.layouts import (
    NNUNET_IMAGES,
    NNUNET_LABELS,
    nnunet_files,
    write_nnunet_case,
    write_nnunet_description,
)
from MamaMiaLib.errors import MamaMiaError, explained
from MamaMiaLib.exam.exam import Exam
from MamaMiaLib.files import write_json
from MamaMiaLib.imaging.volume import Volume
from MamaMiaLib.importing.installation import ImportChoices, describe_nnunet, install
from MamaMiaLib.models.card import Card, Segmenter
from MamaMiaLib.models.inputs import model_input
from MamaMiaLib.models.model import Model
from MamaMiaLib.models.store import ModelStore
from MamaMiaLib.networks.devices import choose_device
from MamaMiaLib.progress import UNOBSERVED, Observer
from MamaMiaLib.tasks import TASKS
from MamaMiaLib.training.preparation import Prepared, prepare, with_masks
from MamaMiaLib.training.run import cohort_fingerprint, training_run
from MamaMiaLib.training.segmentation.planning import plan, preprocess
from MamaMiaLib.training.segmentation.processes import train_folds
from MamaMiaLib.training.segmentation.recipes import network_of, recipe_of
from MamaMiaLib.training.segmentation.scoring import score_unseen
from MamaMiaLib.training.segmentation.settings import Places, SegmentationSettings
from MamaMiaLib.training.splits import deal, patient_numbers, set_aside
from MamaMiaLib.validation import Validation, counted

#: Cases are read in threads, and a network runs in one at a time.
_ONE_NETWORK = threading.Lock()


@explained()
def train_segmentation(settings: SegmentationSettings, observer: Observer = UNOBSERVED) -> Model:
    """Build the data set, plan, train, score and store. Run again, it goes on where it stopped."""
    ModelStore().require_free(settings.name)
    choose_device(settings.device)
    task, start = TASKS[settings.task], _starting_model(settings)
    network = network_of(start) if start else settings.network or task.network
    recipe, method = recipe_of(network), start and start.card.method
    assert method is None or isinstance(method, Segmenter)
    kind, orientation = (
        (start.card.input, start.card.orientation) if start else (task.inputs[0], {})
    )
    channels = [kind] * (len(method.channels) if method else 1)
    cases = with_masks(find_cohort(settings.cohort).cases, observer)
    with training_run(settings.folder) as run:
        places = Places(run.folder)
        run.fix(
            task=task.name,
            strip_model=settings.strip_model,
            start_from=start and str(start.folder.absolute()),
        )

        def keep(case: Case, exam: Exam, mask: Volume) -> None:
            if case.subtracted and kind != "subtraction":
                raise MamaMiaError(f"It is only a subtraction, and the model takes '{kind}'.")
            with _ONE_NETWORK:
                exam = stripped(exam, settings.strip_model, settings.device, UNOBSERVED).exam
            volumes = model_input(exam, kind, len(channels), orientation)
            write_nnunet_case(places.raw, _identifier(case), volumes, mask)

        skip = settings.skip_unusable
        read = prepare(cases, task, run.folder / "cases", keep, observer, skip_unusable=skip)
        folds = _folds_of(read, settings.folds)
        sizes = ("folds", "epochs", "steps", "gpu_memory", "batch_size", "learning_rate", "width")
        run.fix(
            cases=cohort_fingerprint([one.case for one in read]),
            held_out=np.flatnonzero(folds < 0).tolist(),
            network=network,
            **{name: getattr(settings, name) for name in sizes},
        )
        names = _describe(places, read, folds, channels)
        plan(places, names, settings, recipe, method, observer)
        preprocess(places, names, observer)
        _write_splits(places, names, folds[folds >= 0])
        train_folds(places, settings, observer)

        card = describe_nnunet(places.results, ImportChoices(kind, checkpoint="final"))
        origin = f"'{start.card.name}' trained further" if start else f"{network} trained"
        card = replace(
            card,
            name=settings.name,
            task=task.name,
            orientation=orientation,
            licence=start.card.licence if start else card.licence,
            source=f"{origin} on {len(names)} cases, for {settings.epochs} epochs",
        )
        validation = _validation(card, places, read, folds, settings, observer)
        return install(Model(replace(card, validation=validation), places.results), observer)


def _starting_model(settings: SegmentationSettings) -> Model | None:
    if settings.start_from is None:
        return None
    if settings.network or settings.width != 32:
        raise MamaMiaError("The model of --from sets the network. Leave out --network and --width.")
    model = ModelStore().get(settings.start_from, "segmentation")
    model.require_task(settings.task)
    return model


def _identifier(case: Case) -> str:
    """A name that nnU-Net cannot take for that of another case's labels."""
    return case.name + "_" * case.name.endswith("_seg")


def _folds_of(read: Sequence[Prepared], count: int) -> np.ndarray:
    """Each case's fold, or -1 if its cohort holds it out."""
    patients = patient_numbers([one.identities for one in read])
    folds, training = np.full(len(read), -1), ~set_aside(patients, [o.case.held_out for o in read])
    folds[training] = deal(patients[training], count)
    return folds


def _describe(
    places: Places, read: Sequence[Prepared], folds: np.ndarray, channels: Sequence[str]
) -> list[str]:
    """Leave only the training cases in the data set, describe it, and return their names."""
    training = [one for one, fold in zip(read, folds, strict=True) if fold >= 0]
    patients = {_identifier(one.case): one.case.patient for one in training}
    files = (nnunet_files(places.raw, name, len(channels)) for name in patients)
    kept = {file for images, label in files for file in (*images, label)}
    for folder in (NNUNET_IMAGES, NNUNET_LABELS):
        for file in set((places.raw / folder).iterdir()) - kept:
            file.unlink()
    phantoms = all(one.phantom for one in training)
    write_nnunet_description(places.raw, channels, patients, phantoms=phantoms)
    return list(patients)


def _write_splits(places: Places, names: list[str], folds: np.ndarray) -> None:
    splits = [
        {"train": list(compress(names, folds != fold)), "val": list(compress(names, folds == fold))}
        for fold in np.unique(folds)
    ]
    write_json(places.preprocessed / "splits_final.json", splits)


def _validation(
    card: Card,
    places: Places,
    read: Sequence[Prepared],
    folds: np.ndarray,
    settings: SegmentationSettings,
    observer: Observer,
) -> Validation | None:
    """Cross-validated figures or, for a single network, those of the cohort's test split."""
    several = settings.folds > 1
    if not (scored := folds >= 0 if several else folds < 0).any():
        return None
    cases = [one.case for one in read]
    unseen = [
        list(compress(cases, folds == (fold if several else -1))) for fold in range(settings.folds)
    ]
    figures = score_unseen(Model(card, places.results), unseen, places.root, settings, observer)
    count = len(set(patient_numbers([one.identities for one in read])[scored]))
    how = f"in {settings.folds}-fold cross-validation" if several else "held out"
    caveat = f"; '{settings.start_from}' may have seen them" if settings.start_from else ""
    return Validation(f"{counted(count, phantoms=card.phantoms_only)}, {how}{caveat}", figures)
