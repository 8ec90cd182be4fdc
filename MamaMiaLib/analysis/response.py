"""The pipeline's last step: from the primary tumour and the receptor status to a pCR estimate."""

from typing import TYPE_CHECKING

from MamaMiaLib.analysis.choice import chosen_model
from MamaMiaLib.analysis.options import Options
from MamaMiaLib.exam.exam import Exam
from MamaMiaLib.imaging.volume import Volume
from MamaMiaLib.lesions.labels import PRIMARY
from MamaMiaLib.models.card import CLASSIFIER_PHASES, Classifier
from MamaMiaLib.pcr.estimate import Estimate, ImageEstimate
from MamaMiaLib.pcr.receptors import receptor_rate
from MamaMiaLib.progress import Observer

if TYPE_CHECKING:
    from MamaMiaLib.models.model import Model


def estimate_response(exam: Exam, labels: Volume, options: Options, observer: Observer) -> Estimate:
    """Every estimate that has a basis, and the reason for each that has none."""
    if not exam.does.dynamic:
        return Estimate(None, None, ())
    images, receptors, missing = None, None, []
    model = chosen_model(options.pcr_model, "pcr", exam)
    tumour = Volume((labels.array == PRIMARY).view("uint8"), labels.grid)
    if model is None:
        missing.append("Images: not used, as no pCR model is chosen.")
    elif not tumour.array.any():
        missing.append("Images: not used, as the mask has no primary tumour.")
    elif len(exam.phases) < CLASSIFIER_PHASES:
        missing.append("Images: not used, as the pCR model needs two post-contrast phases.")
    else:
        images = _from_images(exam, tumour, model, options, observer)
    if options.hr is None or options.her2 is None:
        missing.append("Receptors: not used; give both HR and HER2 status.")
    else:
        receptors = receptor_rate(options.hr, options.her2)
    return Estimate(images, receptors, tuple(missing))


def _from_images(
    exam: Exam, tumour: Volume, model: "Model", options: Options, observer: Observer
) -> ImageEstimate:
    from MamaMiaLib.pcr.ensemble import ensemble_score

    card, method = model.card, model.card.method
    assert isinstance(method, Classifier)
    score = ensemble_score(exam, tumour, model, options.device, observer)
    combination = None if options.hr is None or options.her2 is None else method.combination
    calibration = combination.calibration if combination else method.calibration
    receptors = (bool(options.hr), bool(options.her2))
    return ImageEstimate(
        model=card.name,
        checksum=card.checksum,
        score=score,
        probability=float(calibration.probability(score, *receptors)) if calibration else None,
        validation=combination.validation if combination else card.validation,
        threshold=calibration.threshold if calibration else None,
        with_receptors=bool(combination),
        receptors_suffice=method.receptors_suffice,
    )
