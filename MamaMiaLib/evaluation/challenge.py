"""The MAMA-MIA challenge's subgroups and scores, with its conventions where a rate is undefined."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from MamaMiaLib.clinical.table import Patient
from MamaMiaLib.evaluation.statistics import balanced_accuracy, rate

_AGES = {"≤40": (0, 40), "41–50": (40, 50), "51–60": (50, 60), "61–70": (60, 70), ">70": (70, 100)}
#: For each variable, which cases are in each of its subgroups.
Subgroups = dict[str, dict[str, np.ndarray]]


def subgroups_of(patients: Sequence[Patient]) -> Subgroups:
    """The subgroups of each variable that anyone has. Age always has five, even if empty."""
    ages = np.array([patient.age or 0 for patient in patients])
    menopause = [(p.menopause or "unknown").replace("peri", "pre") for p in patients]
    found = {
        "age": {name: (low < ages) & (ages <= high) for name, (low, high) in _AGES.items()},
        "menopause": _by_value(menopause),
        "density": _by_value([patient.density or "" for patient in patients]),
    }
    return {name: found[name] for name in found if any(getattr(p, name) for p in patients)}


def _by_value(values: list[str]) -> dict[str, np.ndarray]:
    return {value: np.array(values) == value for value in sorted(set(values) - {""})}


def _mean(values: dict[str, float]) -> float:
    return float(np.mean(list(values.values()))) if values else np.nan


def performance(mean_dice: float, mean_distance: float) -> float:
    """The segmentation task's performance score."""
    return (mean_dice + 1 - mean_distance) / 2


def combined(performance: float, fairness: float) -> float:
    """The score by which either task is ranked."""
    return (performance + fairness) / 2


@dataclass(frozen=True)
class Ranking:
    """A task's official scores. `by_variable` is fairness for masks, and disparity for pCR."""

    performance: float
    by_variable: dict[str, float]
    fairness: float

    @property
    def combined(self) -> float:
        """The score that ranks."""
        return combined(self.performance, self.fairness)


def rank_masks(dice: np.ndarray, distance: np.ndarray, subgroups: Subgroups) -> Ranking:
    """The segmentation scores. Fairness is undefined if the youngest subgroup is empty."""
    fairness = {}
    for variable, groups in subgroups.items():
        means = [
            (dice[group].mean(), distance[group].mean()) for group in groups.values() if group.any()
        ]
        defined = next(iter(groups.values())).any()
        fairness[variable] = float(1 - np.ptp(means, axis=0).mean()) if defined else np.nan
    return Ranking(
        performance(float(dice.mean()), float(distance.mean())), fairness, _mean(fairness)
    )


def rates_in(group: np.ndarray, outcomes: np.ndarray, decisions: np.ndarray) -> np.ndarray:
    """A subgroup's true and false positive rates; NaN where it has no such patients."""
    with np.errstate(invalid="ignore"):
        return np.array([rate(decisions, group & outcomes), rate(decisions, group & ~outcomes)])


def rank_pcr(outcomes: np.ndarray, decisions: np.ndarray, subgroups: Subgroups) -> Ranking:
    """The pCR scores. Undefined rates count as 0, and so do those of all true positives."""

    def official(group: np.ndarray) -> np.ndarray:
        uniform = (outcomes & decisions)[group].all()
        return np.nan_to_num(rates_in(group, outcomes, decisions)) * (not uniform)

    rates = {name: list(map(official, groups.values())) for name, groups in subgroups.items()}
    return _ranking(outcomes, decisions, rates)


def rank_epoch(outcomes: np.ndarray, decisions: np.ndarray, subgroups: Subgroups) -> Ranking:
    """FME's score for choosing epochs: without density, and with 0 for small subgroups' rates."""

    def cautious(group: np.ndarray) -> np.ndarray:
        rates = rates_in(group, outcomes, decisions)
        return rates if group.sum() >= 5 and not np.isnan(rates).any() else np.zeros(2)

    rates = {
        name: [cautious(group) for group in groups.values() if group.any()]
        for name, groups in subgroups.items()
        if name != "density"
    }
    return _ranking(outcomes, decisions, rates or {"none": [np.zeros(2)]})


def defined_disparities(
    outcomes: np.ndarray, decisions: np.ndarray, subgroups: Subgroups
) -> dict[str, float]:
    """The equalised-odds disparities among the rates that are defined."""
    found = {}
    for name, groups in subgroups.items():
        rates = np.ma.masked_invalid([rates_in(g, outcomes, decisions) for g in groups.values()])
        found[name] = float(rates.ptp(axis=0).filled(0).sum())
    return found


def _ranking(
    outcomes: np.ndarray, decisions: np.ndarray, rates: dict[str, list[np.ndarray]]
) -> Ranking:
    disparities = {name: float(np.ptp(pairs, axis=0).sum()) for name, pairs in rates.items()}
    fairness = 1 - float(np.clip(_mean(disparities), 0, 1))
    return Ranking(float(balanced_accuracy(outcomes, decisions)), disparities, fairness)
