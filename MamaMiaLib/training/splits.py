"""Dividing a cohort so that no patient is on both sides."""

from collections.abc import Sequence

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from MamaMiaLib.errors import MamaMiaError


def patient_numbers(identities: Sequence[Sequence[str]]) -> np.ndarray:
    """For each case, its patient's number. Cases are one patient's if any chain links them."""
    linked = DisjointSet(name for names in identities for name in names)
    for first, *others in identities:
        for other in others:
            linked.merge(first, other)
    numbers: dict[str, int] = {}
    return np.array([numbers.setdefault(linked[n[0]], len(numbers)) for n in identities], int)


def deal(patients: np.ndarray, folds: int, outcomes: np.ndarray | None = None) -> np.ndarray:
    """For each case, a fold. Patients are dealt at random, and evenly by outcome."""
    unique, first, inverse = np.unique(patients, return_index=True, return_inverse=True)
    classes = np.zeros(len(unique), bool) if outcomes is None else outcomes[first]
    if outcomes is None and len(unique) < folds:
        raise MamaMiaError(
            f"{folds} folds need as many patients, and there are {len(unique)}. Add cases or ask "
            "for fewer folds. Exams with the same DICOM patient ID count as one patient's."
        )
    if outcomes is not None and min(classes.sum(), (~classes).sum()) < folds:
        raise MamaMiaError(
            f"Dividing into {folds} parts needs as many patients with pCR and as many without; "
            f"there are {classes.sum()} and {(~classes).sum()}. Add cases."
        )
    order = np.lexsort((np.random.default_rng(42).random(len(unique)), classes))
    return (np.argsort(order) % folds)[inverse]


def set_aside(patients: np.ndarray, held_out: Sequence[bool]) -> np.ndarray:
    """Which cases belong to a patient who has any case in the cohort's own test split."""
    return np.isin(patients, patients[np.array(held_out, bool)])
