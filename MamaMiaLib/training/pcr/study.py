"""A cohort divided for training classifiers, and the ensemble that trained trials make."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from MamaMiaLib.cohort.finding import find_cohort
from MamaMiaLib.errors import MamaMiaError, explained
from MamaMiaLib.files import digest, write_csv
from MamaMiaLib.importing.installation import install
from MamaMiaLib.models.card import Card, Classifier, Weights
from MamaMiaLib.models.model import Model
from MamaMiaLib.models.store import ModelStore
from MamaMiaLib.networks.devices import choose_device
from MamaMiaLib.pcr.crop import crop_checksum
from MamaMiaLib.progress import UNOBSERVED, Observer
from MamaMiaLib.training.pcr.calibration import Scored
from MamaMiaLib.training.pcr.judging import calibrated, score_lesions
from MamaMiaLib.training.pcr.lesions import (
    Lesion,
    crop_lesions,
    outcomes_of,
    patients_of,
    with_outcomes,
)
from MamaMiaLib.training.pcr.member import WEIGHTS_FILE, Member, train_member
from MamaMiaLib.training.pcr.pretrained import DOWNLOAD, RANDOM, find_weights
from MamaMiaLib.training.pcr.trials import FME_TRIALS, Trial
from MamaMiaLib.training.run import cohort_fingerprint, training_run
from MamaMiaLib.training.splits import deal, set_aside

PREDICTIONS_FILE = "test_predictions.csv"
#: Unless the cohort has a test split of its own, one patient in so many is held out.
_HOLD_OUT_ONE_IN = 5


@dataclass(frozen=True)
class PcrSettings:
    """What training and tuning have in common."""

    cohort: Path
    name: str
    folder: Path
    table: Path | None = None
    #: "download", "none", or a file or folder of torchvision's Kinetics weights.
    pretrained: str = DOWNLOAD
    epochs: int = 25
    folds: int = 5
    device: str = "auto"
    skip_unusable: bool = False


@dataclass(frozen=True)
class Study:
    """Lesions in folds, lesions held out from everything, and where training starts and writes."""

    settings: PcrSettings
    folder: Path
    lesions: list[Lesion]
    folds: list[int]
    held_out: list[Lesion]
    starts: dict[str, Path | None]

    def members(self, trial: Trial) -> list[Member]:
        """A trial's member for each fold."""
        pairs = list(zip(self.lesions, self.folds, strict=True))
        return [
            Member(
                trial,
                self.folder / "members" / f"{trial.name}_fold_{fold + 1}",
                [lesion for lesion, its in pairs if its != fold],
                [lesion for lesion, its in pairs if its == fold],
            )
            for fold in range(self.settings.folds)
        ]

    def train(self, trials: Sequence[Trial], device: str, observer: Observer) -> None:
        """Train whatever is left of these trials."""
        members, epochs = [m for trial in trials for m in self.members(trial)], self.settings.epochs
        for index, member in enumerate(members):

            def on_epoch(epoch: int, before: int = index * epochs) -> None:
                observer.progress("Training", before + epoch, len(members) * epochs)

            start = self.starts[member.trial.model_key]
            train_member(member, epochs, start, choose_device(device), on_epoch)

    def results(self, trial: Trial) -> list[dict[str, Any]]:
        """Those of its members that are trained."""
        return [result for member in self.members(trial) if (result := member.result())]


@contextmanager
def opened_study(
    settings: PcrSettings, networks: Sequence[str], plan: dict[str, Any], observer: Observer
) -> Iterator[Study]:
    """Check all that can be checked, crop the lesions and divide them."""
    ModelStore().require_free(settings.name)
    choose_device(settings.device)
    rows = with_outcomes(find_cohort(settings.cohort), settings.table, observer)
    starts = {name: find_weights(name, settings.pretrained, observer) for name in networks}
    crops, skip = settings.folder.absolute() / "crops", settings.skip_unusable
    with training_run(settings.folder) as run:
        lesions = crop_lesions(rows, crops, {}, observer, skip_unusable=skip)
        patients, outcomes = patients_of(lesions), outcomes_of(lesions)
        testing = set_aside(patients, [lesion.case.held_out for lesion in lesions])
        if not testing.any():
            testing = deal(patients, _HOLD_OUT_ONE_IN, outcomes) == 0
        elif len(set(outcomes[testing])) < 2:
            raise MamaMiaError("The test split has only one outcome. Add cases to it, or drop it.")
        folds = deal(patients[~testing], settings.folds, outcomes[~testing]).tolist()
        run.fix(
            cases=cohort_fingerprint([lesion.case for lesion in lesions]),
            outcomes=digest([outcomes.tolist(), testing.tolist()]),
            pretrained=settings.pretrained != RANDOM,
            epochs=settings.epochs,
            folds=settings.folds,
            **plan,
        )
        fitting, held_out = ([lesions[i] for i in np.flatnonzero(k)] for k in (~testing, testing))
        yield Study(settings, run.folder, fitting, folds, held_out, starts)


def export_ensemble(study: Study, trials: Sequence[Trial], observer: Observer) -> Model:
    """Calibrate these trials' members out of fold, judge them on the rest, and store them."""
    members = [member for trial in trials for member in study.members(trial)]
    results = [result for trial in trials for result in study.results(trial)]
    epochs = [epoch for result in results for epoch in result["history"]]
    waited = sum(epoch["waited"] for epoch in epochs) / sum(epoch["seconds"] for epoch in epochs)
    observer.note(f"Training waited for its clips {waited:.0%} of the time.")
    start = "random" if study.settings.pretrained == RANDOM else "Kinetics"
    seen = tuple(sorted(crop_checksum(lesion.crop()) for lesion in study.lesions))
    card = Card(
        name=study.settings.name,
        input="phases",
        method=Classifier(tuple(member.trial.network for member in members), seen=seen),
        weights=tuple(Weights(f"{member.folder.name}/{WEIGHTS_FILE}") for member in members),
        source=f"{len(members)} video classifiers, from {start} weights, on {len(seen)} cases",
        phantoms_only=all(lesion.phantom for lesion in study.lesions),
    )
    out_of_fold = [
        fmean(r["scores"][lesion.case.id] for r in results if lesion.case.id in r["scores"])
        for lesion in study.lesions
    ]
    folder = study.folder / "members"
    testing = score_lesions(Model(card, folder), study.held_out, study.settings.device, observer)
    card = calibrated(card, Scored.of(study.lesions, out_of_fold), testing)
    assert isinstance(card.method, Classifier)
    assert card.method.calibration
    probabilities, decisions = testing.predicted(card.method.calibration)
    names = [lesion.row.id for lesion in study.held_out]
    rows = zip(names, decisions.tolist(), probabilities.tolist(), strict=True)
    write_csv(study.folder / PREDICTIONS_FILE, ("patient_id", "pcr", "score"), rows)
    return install(Model(card, folder), observer)


@explained()
def train_pcr(
    settings: PcrSettings, trials: Sequence[Trial] = FME_TRIALS, observer: Observer = UNOBSERVED
) -> Model:
    """Train each configuration on each fold, and put the calibrated ensemble in the store."""
    trials = list(dict.fromkeys(trials))
    networks = sorted({trial.model_key for trial in trials})
    with opened_study(settings, networks, {}, observer) as study:
        study.train(trials, settings.device, observer)
        return export_ensemble(study, trials, observer)
