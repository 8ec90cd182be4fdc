"""From scores to probabilities and a threshold, with or without receptor status."""

from dataclasses import dataclass, replace

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_curve

from MamaMiaLib.evaluation.statistics import auc, bootstrapped
from MamaMiaLib.models.card import Calibration, logit
from MamaMiaLib.training.pcr.lesions import Lesion, outcomes_of, patients_of
from MamaMiaLib.training.splits import deal

FOLDS = 5
#: With fewer patients of either outcome, no combination with receptor status is tried.
_FEWEST_TO_COMBINE = 10


@dataclass(frozen=True)
class Scored:
    """Cases that the networks were not trained on. Unknown receptor status is NaN."""

    scores: np.ndarray
    outcomes: np.ndarray
    patients: np.ndarray
    receptors: np.ndarray

    @classmethod
    def of(cls, lesions: list[Lesion], scores: list[float]) -> "Scored":
        """Lesions with their scores."""
        receptors = np.array([(one.row.hr, one.row.her2) for one in lesions], float)
        return cls(np.array(scores), outcomes_of(lesions), patients_of(lesions), receptors)

    def __getitem__(self, which: np.ndarray) -> "Scored":
        return Scored(*(column[which] for column in vars(self).values()))

    def with_receptors(self) -> "Scored":
        """The cases whose HR and HER2 status are both known."""
        return self[np.isfinite(self.receptors).all(axis=1)]

    def fewest(self) -> int:
        """How many patients have the rarer outcome."""
        return min(len(set(self.patients[self.outcomes == outcome])) for outcome in (True, False))

    def fit(self, *, receptors: bool) -> Calibration:
        """The calibration that fits these cases."""
        return fit_calibration(self.outcomes, self.scores, self.receptors if receptors else None)

    def predicted(self, calibration: Calibration) -> tuple[np.ndarray, np.ndarray]:
        """Probabilities, and decisions."""
        probabilities = calibration.probability(self.scores, *np.nan_to_num(self.receptors).T)
        return probabilities, probabilities > calibration.threshold

    def cross_fitted(self, *, receptors: bool) -> tuple[np.ndarray, np.ndarray]:
        """Probabilities and decisions, each by a calibration that other patients gave."""
        folds = deal(self.patients, FOLDS, self.outcomes)
        probabilities, decisions = np.zeros(len(folds)), np.zeros(len(folds), bool)
        for unseen in (folds == fold for fold in range(FOLDS)):
            calibration = self[~unseen].fit(receptors=receptors)
            probabilities[unseen], decisions[unseen] = self[unseen].predicted(calibration)
        return probabilities, decisions


def fit_calibration(
    outcomes: np.ndarray, scores: np.ndarray, receptors: np.ndarray | None = None
) -> Calibration:
    """Platt scaling, with the threshold of the highest balanced accuracy.

    Platt's softened outcomes keep it finite where the scores separate the classes. A score that
    ranks backwards is no evidence, and gets no weight.
    """
    outcomes = np.asarray(outcomes, bool)
    positives, negatives = outcomes.sum(), (~outcomes).sum()
    soft = np.where(outcomes, (positives + 1) / (positives + 2), 1 / (negatives + 2))
    status = np.zeros((len(scores), 2)) if receptors is None else receptors

    def fitted(evidence: np.ndarray) -> Calibration:
        features = np.tile(np.column_stack([evidence, status]), (2, 1))
        fit = LogisticRegression(C=1e4, max_iter=1000)
        fit.fit(features, np.repeat([1, 0], len(soft)), np.concatenate([soft, 1 - soft]))
        slope, hr, her2 = fit.coef_[0].round(6).tolist()
        return Calibration(slope, round(fit.intercept_.item(), 6), None, hr, her2)

    if (calibration := fitted(logit(scores))).slope < 0:
        calibration = fitted(np.zeros(len(scores)))
    probabilities = calibration.probability(scores, *status.T)
    false, true, lowest = roc_curve(outcomes, probabilities, drop_intermediate=False)
    best = int(np.argmax(true - false))
    between = lowest[best : best + 2].mean() if best else 0.5 * (1 + probabilities.max())
    return replace(calibration, threshold=float(between))


def images_add_to_receptors(cases: Scored) -> bool | None:
    """Whether score and receptor status beat the status alone, out of fold and beyond chance.

    None if too few patients have a status to tell.
    """
    known = cases.with_receptors()
    if known.fewest() < _FEWEST_TO_COMBINE:
        return None
    both, _ = known.cross_fitted(receptors=True)
    alone, _ = replace(known, scores=np.full(len(both), 0.5)).cross_fitted(receptors=True)
    gain = bootstrapped("gain", lambda y, a, b: auc(y, a) - auc(y, b), known.outcomes, both, alone)
    return bool(gain.interval and gain.interval[0] > 0)
