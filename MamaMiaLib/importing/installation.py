"""Adding a model to the store, from a folder or zip as users have it."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from MamaMiaLib.atomic import scratch_in
from MamaMiaLib.errors import MamaMiaError, explained
from MamaMiaLib.files import files_under, read_json, sha256, unpacked
from MamaMiaLib.imaging.orientation import ALL_ORIENTATIONS, DICOM_ORDER, Plane, orientation_plane
from MamaMiaLib.importing import classifiers, nnunet
from MamaMiaLib.models import catalogue
from MamaMiaLib.models.card import CARD_FILE, Card, Segmenter, Weights
from MamaMiaLib.models.model import Model
from MamaMiaLib.models.store import ModelStore
from MamaMiaLib.networks.members import load_member
from MamaMiaLib.networks.weights import write_weights
from MamaMiaLib.progress import UNOBSERVED, Observer
from MamaMiaLib.tasks import TASKS, Input


@dataclass(frozen=True)
class ImportChoices:
    """What a model's files leave open."""

    #: What a segmentation model was trained on. Never guessed.
    input: Input | None = None
    #: The storage orders of its training images, one code per plane, such as ("LAI", "PSL").
    orientation: tuple[str, ...] = ()
    licence: str | None = None
    checkpoint: nnunet.Checkpoint | None = None
    #: Part of a results folder's name, where there are several.
    configuration: str | None = None
    #: The tumour's label, where there are several.
    label: str | None = None
    #: Whether it outlines the brain, for skull stripping, and not lesions.
    strips: bool = False


@explained()
def add_model(
    path: str | os.PathLike[str],
    name: str | None = None,
    choices: ImportChoices = ImportChoices(),
    observer: Observer = UNOBSERVED,
) -> Model:
    """Import nnU-Net v2 results, FME-style classifiers or a MamaMia model: a folder or a zip."""
    path, store = Path(path), ModelStore()
    if not path.exists():
        raise MamaMiaError(f"There is no file or folder {path}. Check the path.")
    if name is not None:
        store.require_free(name)
    observer.progress("Opening the model")
    published = next((e for e in catalogue.entries() if path.is_file() and e.is_of(path)), None)
    with scratch_in(store.folder) as scratch, unpacked(path, scratch) as folder:
        source = _describe(folder, choices, published)
        card = replace(
            source.card,
            name=name or source.card.name,
            orientation=source.card.orientation | _by_plane(choices.orientation),
            licence=choices.licence or source.card.licence,
        )
        if not card.name:
            raise MamaMiaError("Give the model a name, with --name.")
        if choices.input not in (None, card.input):
            raise MamaMiaError(
                f"This model is known to take '{card.input}', not '{choices.input}'. "
                "Leave --input out."
            )
        return install(Model(card, source.folder), observer)


def install(source: Model, observer: Observer) -> Model:
    """Copy a model into the store, under its card's name."""
    store = ModelStore()
    with store.adding(source.card.name) as target:
        weights = _convert(source, target, observer)
        Model(replace(source.card, weights=weights), target).write_card()
    return Model.open(store.folder / source.card.name)


def _convert(source: Model, target: Path, observer: Observer) -> tuple[Weights, ...]:
    """Store each member as safetensors, once it has proved to fit its network."""
    weights = []
    for index, path in enumerate(source.checked_weights()):
        observer.progress("Converting the weights", index, len(source.card.weights))
        file = target / f"member_{index}.safetensors"
        write_weights(load_member(source.card.method, index, path), file)
        weights.append(Weights(file.name, sha256(file)))
    return tuple(weights)


def _describe(folder: Path, choices: ImportChoices, published: catalogue.Entry | None) -> Model:
    files = files_under(folder)
    cards = [file for file in files if file.name == CARD_FILE and "method" in read_json(file)]
    if len(cards) == 1:
        return Model.open(cards[0].parent)
    if results := nnunet.find_results(files, choices.configuration):
        model = Model(describe_nnunet(results, choices, published), results)
    elif members := classifiers.find_members(files):
        method, paths, phantoms_only = classifiers.read_members(members, choices.checkpoint)
        card = Card("", "phases", method, _relative(paths, folder), phantoms_only=phantoms_only)
        model = Model(replace(card, source=f"{len(paths)} video classifiers"), folder)
    else:
        raise MamaMiaError(
            "No model was found there. Expected one of these, at any depth:\n"
            "  nnU-Net v2:  plans.json, dataset.json, fold_0/checkpoint_final.pth (or _best), …\n"
            "  classifiers: trial_1_fold_1/config.json, trial_1_fold_1/best_model.pth, …"
        )
    if not published:
        return model
    card = replace(_as_published(model.card, published), validation=published.validation)
    return Model(replace(card, source=published.source), model.folder)


def describe_nnunet(
    folder: Path, choices: ImportChoices, entry: catalogue.Entry | None = None
) -> Card:
    """The card of an nnU-Net results folder, still without a name."""
    results = nnunet.read_results(folder, choices.checkpoint, choices.label)
    # The same plans and data set tell the input, but not that these weights earned the figures.
    entry = entry or next((item for item in catalogue.entries() if item.describes(folder)), None)
    kind = entry.input if entry else choices.input
    if kind is None:
        raise MamaMiaError(
            "Say what this model was trained on, with --input subtraction, first-post, phases or "
            "image (a brain's contrast T1). Its files do not tell, and the wrong input gives a "
            "wrong mask."
        )
    _require_channels(results.segmenter, kind)
    card = Card(
        name="",
        input=kind,
        method=results.segmenter,
        weights=_relative(results.checkpoints, folder),
        orientation=dict.fromkeys(DICOM_ORDER, "RAS") if nnunet.reorients(folder) else {},
        source=results.description,
        phantoms_only=results.phantoms_only,
        task=next(task.name for task in TASKS.values() if kind in task.inputs),
        finds="brain" if choices.strips else "lesions",
    )
    if choices.strips and not TASKS[card.task].stripped:
        raise MamaMiaError("A model that strips the skull takes --input image.")
    return _as_published(card, entry) if entry else card


def _as_published(card: Card, entry: catalogue.Entry) -> Card:
    orientation = card.orientation | entry.orientation
    return replace(
        card, name=entry.name, orientation=orientation, licence=entry.licence, finds=entry.finds
    )


def _require_channels(segmenter: Segmenter, kind: Input) -> None:
    count = len(segmenter.channels)
    if (kind == "phases") != (count > 1):
        raise MamaMiaError(
            f"The model has {count} input channel{'s' if count > 1 else ''}, which does not fit "
            f"'{kind}': 'phases' is two channels or more, and every other input is one."
        )


def _relative(paths: list[Path], folder: Path) -> tuple[Weights, ...]:
    return tuple(Weights(path.relative_to(folder).as_posix()) for path in paths)


def _by_plane(codes: tuple[str, ...]) -> dict[Plane, str]:
    for code in codes:
        if code.upper() not in ALL_ORIENTATIONS:
            raise MamaMiaError(f"'{code}' is not an orientation. Give a code such as LPS or LAI.")
    return {orientation_plane(code.upper()): code.upper() for code in codes}
