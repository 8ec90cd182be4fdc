"""Giving a pCR model its calibration, and figures from patients who had no part in making it."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from MamaMiaLib.cohort.finding import find_cohort
from MamaMiaLib.errors import MamaMiaError, explained
from MamaMiaLib.evaluation.statistics import classification_figures
from MamaMiaLib.importing.installation import install
from MamaMiaLib.models.card import Calibration, Card, Classifier, Combination
from MamaMiaLib.models.model import Model
from MamaMiaLib.models.store import ModelStore
from MamaMiaLib.pcr.crop import crop_checksum
from MamaMiaLib.pcr.ensemble import crop_score
from MamaMiaLib.progress import UNOBSERVED, Observer
from MamaMiaLib.training.pcr.calibration import FOLDS, Scored, images_add_to_receptors
from MamaMiaLib.training.pcr.lesions import (
    Lesion,
    crop_lesions,
    outcomes_of,
    patients_of,
    with_outcomes,
)
from MamaMiaLib.training.preparation import note_left_out
from MamaMiaLib.training.splits import deal
from MamaMiaLib.validation import Validation, counted


def score_lesions(model: Model, lesions: list[Lesion], device: str, observer: Observer) -> Scored:
    """The whole ensemble's scores."""
    scores = []
    for done, lesion in enumerate(lesions):
        observer.progress("Scoring unseen cases", done, len(lesions))
        scores.append(crop_score(lesion.crop(), model, device, UNOBSERVED))
    return Scored.of(lesions, scores)


def calibrated(card: Card, fitting: Scored, testing: Scored | None) -> Card:
    """A card with calibrations from some cases, judged on others or else in cross-validation."""
    assert isinstance(card.method, Classifier)

    def judged(*, receptors: bool) -> tuple[Calibration, Validation]:
        fit_on = fitting.with_receptors() if receptors else fitting
        calibration = fit_on.fit(receptors=receptors)
        if testing is None:
            cases, how = fit_on, "with the calibration cross-validated"
            predicted = cases.cross_fitted(receptors=receptors)
        else:
            cases, how = testing.with_receptors() if receptors else testing, "held out"
            predicted = cases.predicted(calibration)
        cohort = counted(len(set(cases.patients)), phantoms=card.phantoms_only)
        figures = classification_figures(cases.outcomes, *predicted)
        return calibration, Validation(f"{cohort}, {how}", figures)

    calibration, validation = judged(receptors=False)
    adds = images_add_to_receptors(fitting)
    can_judge = testing is None or testing.with_receptors().fewest() > 0
    method = replace(
        card.method,
        calibration=calibration,
        combination=Combination(*judged(receptors=True)) if adds and can_judge else None,
        receptors_suffice=adds is False,
    )
    return replace(card, method=method, validation=validation)


@explained()
def calibrate_pcr(
    model_name: str,
    cohort: Path,
    table: Path | None = None,
    name: str | None = None,
    device: str = "auto",
    skip_unusable: bool = False,
    observer: Observer = UNOBSERVED,
) -> Model:
    """Calibrate a model on a cohort that it was not trained on: in place, or as a named copy."""
    store = ModelStore()
    model = store.get(model_name, "pcr")
    card, method = model.card, model.card.method
    assert isinstance(method, Classifier)
    if name:
        store.require_free(name)
    elif method.calibration or model.folder.parent != store.folder:
        raise MamaMiaError(
            f"'{model_name}' is calibrated already, or is not in the store. Give --name for a copy."
        )
    rows = with_outcomes(find_cohort(cohort), table, observer)
    with TemporaryDirectory() as crops:
        lesions = crop_lesions(
            rows, Path(crops), card.orientation, observer, skip_unusable=skip_unusable
        )
        known = {one.patient for one in lesions if crop_checksum(one.crop()) in method.seen}
        seen = [one.case.id for one in lesions if one.patient in known]
        note_left_out("as the model was trained on them", seen, observer)
        lesions = [one for one in lesions if one.patient not in known]
        deal(patients_of(lesions), FOLDS, outcomes_of(lesions))  # Too few are refused at once.
        phantoms = all(one.phantom for one in lesions)
        if phantoms != card.phantoms_only and not (phantoms and name):
            raise MamaMiaError(
                "Calibrated on phantoms, the model would refuse patients. Give --name for a copy."
                if phantoms
                else f"'{model_name}' was trained on phantoms, so it means nothing for patients."
            )
        scored = score_lesions(model, lesions, device, observer)
    card = calibrated(replace(card, name=name or card.name, phantoms_only=phantoms), scored, None)
    model = Model(card, model.folder)
    if name:
        return install(model, observer)
    model.write_card()
    return model
