"""A trained model's figures, from cases that the scored networks have not seen."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from MamaMiaLib.analysis.masking import segment
from MamaMiaLib.analysis.options import Options
from MamaMiaLib.cohort.case import Case
from MamaMiaLib.evaluation.overlap import dice, normalised_hausdorff
from MamaMiaLib.evaluation.statistics import mean_of
from MamaMiaLib.imaging.io import read_volume, store_volume
from MamaMiaLib.lesions.labels import PRIMARY
from MamaMiaLib.models.card import Weights
from MamaMiaLib.models.model import Model
from MamaMiaLib.progress import Observer
from MamaMiaLib.tasks import TASKS
from MamaMiaLib.training.segmentation.settings import SegmentationSettings
from MamaMiaLib.validation import Figure


def score_unseen(
    model: Model,
    unseen: Sequence[Sequence[Case]],
    run: Path,
    settings: SegmentationSettings,
    observer: Observer,
) -> tuple[Figure, ...]:
    """Segment each member's unseen cases with it, as `analyze` would, and keep the masks."""
    task = TASKS[model.card.task]
    scores: list[tuple[float, float]] = []
    folder, members = run / "validation", run / ".member"
    members.mkdir(exist_ok=True)
    for weights, cases in zip(model.card.weights, unseen, strict=True):
        files = (Weights(str(model.folder / weights.file)),)
        Model(replace(model.card, weights=files, phantoms_only=False), members).write_card()
        options = Options(
            model=str(members), strip_model=settings.strip_model, device=settings.device
        )
        for case in cases:
            observer.progress("Scoring unseen cases", len(scores), sum(map(len, unseen)))
            exam, path = case.read(task), folder / f"{case.name}.nii.gz"
            if not path.exists():
                store_volume(path, segment(exam, options).mask)
            pair = case.read_mask(exam, task).array != 0, read_volume(path).array == PRIMARY
            agree_on_none = not (pair[0].any() or pair[1].any())
            scores.append((1.0 if agree_on_none else dice(*pair), normalised_hausdorff(*pair)))
    dices, distances = zip(*scores, strict=True)
    return mean_of("Dice", dices), mean_of("normalised Hausdorff distance", distances)
