"""Comparing models lesion by lesion, as the brain-metastasis study does."""

import itertools
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from MamaMiaLib.errors import MamaMiaError, explained
from MamaMiaLib.evaluation.detection import LesionMatch, PatientMatch, match_lesions
from MamaMiaLib.evaluation.lesion_tables import OF_LESIONS, lesion_tables
from MamaMiaLib.evaluation.pairing import Pairing, aligned, pair
from MamaMiaLib.evaluation.scores import Scores, Table, require_matched
from MamaMiaLib.evaluation.significance import mcnemar, spearman, wilcoxon
from MamaMiaLib.evaluation.statistics import mean_of, proportion
from MamaMiaLib.lesions.reference import read_target
from MamaMiaLib.progress import UNOBSERVED, Observer, each_case
from MamaMiaLib.tasks import TASKS, TaskName
from MamaMiaLib.validation import Figure

_BIN_MM, _LAST_MM = 3, 30
_BINS = [f"{low}–{low + _BIN_MM}" for low in range(0, _LAST_MM, _BIN_MM)] + [f"≥{_LAST_MM}"]


@explained()
def evaluate_lesions(
    references: Path,
    predictions: Sequence[Path],
    *,
    task: TaskName = "brain-mets",
    partial: bool = False,
    observer: Observer = UNOBSERVED,
) -> Scores:
    """Score each folder of predictions on the cases that all of them have."""
    folders = list(map(Path, predictions))
    labels = TASKS[task].tumour_labels, TASKS[task].known_labels
    names = _names_of(folders)
    pairings, problems = pair(Path(references), folders)
    require_matched(problems, len(pairings), partial=partial)

    def score(pairing: Pairing) -> list[PatientMatch]:
        truth = read_target(pairing.reference, *labels)
        masks = (aligned(read_target(path, *labels), truth.grid) for path in pairing.predictions)
        return [match_lesions(truth.array, mask, truth.grid) for mask in masks]

    scored, failures = each_case(explained()(score), pairings, "Scoring", observer)
    require_matched(problems := problems + failures, len(scored), partial=partial)
    patients = {name: [case[n] for case in scored.values()] for n, name in enumerate(names)}
    models = {name: _figures(matches) for name, matches in patients.items()}
    comparisons = [_compared(*two) for two in itertools.combinations(patients.items(), 2)]
    count = len(_lesions(patients[names[0]]))
    lesions = [
        {"model": name, "case": case} | asdict(lesion)
        for name in names
        for case, match in zip(scored, patients[name], strict=True)
        for lesion in match.lesions
    ]
    data = {"models": models, "comparisons": comparisons, "lesions": lesions}
    rows = [
        (case, name, len(m.lesions), _found(m.lesions), m.false_positives, m.dice, m.ppv)
        for name in names
        for case, m in zip(scored, patients[name], strict=True)
    ]
    cases = Table(
        "Cases", ("case", "model", "lesions", "found", "false_positives", "dice", "ppv"), rows
    )

    def plots() -> dict[str, str]:
        from MamaMiaLib.evaluation.plots import by_size

        bins = [f"{row['diameter_mm']}\n({row['lesions']})" for row in models[names[0]]["by_size"]]
        return {
            f"{title} by size": by_size(
                bins, {n: [row[key] for row in models[n]["by_size"]] for n in names}, title
            )
            for key, title in (("sensitivity", "Sensitivity"), ("dice", "Dice"))
        }

    title = f"{count} lesions in {len(scored)} patients"
    return Scores(title, data, lesion_tables(models, comparisons), cases, plots, problems)


def _names_of(folders: list[Path]) -> list[str]:
    """The shortest ends of their paths that tell the folders apart."""
    paths = [folder.absolute().parts for folder in folders]
    for length in range(1, max(map(len, paths)) + 1):
        if len(set(names := ["/".join(path[-length:]) for path in paths])) == len(paths):
            return names
    raise MamaMiaError("A folder of predictions is given twice. Give each once.")


def _lesions(patients: Sequence[PatientMatch]) -> list[LesionMatch]:
    return [lesion for patient in patients for lesion in patient.lesions]


def _found(lesions: Sequence[LesionMatch]) -> int:
    return sum(lesion.detected for lesion in lesions)


def _values(items: Sequence[object], name: str) -> np.ndarray:
    return np.array([getattr(item, name) for item in items], float)


def _mean(items: Sequence[object], name: str) -> Figure:
    values = _values(items, name)
    return mean_of(name, values[np.isfinite(values)])


def _of_lesions(lesions: Sequence[LesionMatch]) -> dict[str, Any]:
    counts = {"lesions": len(lesions), "sensitivity": proportion("", _found(lesions), len(lesions))}
    return counts | {name: _mean(lesions, name) for name in OF_LESIONS}


def _figures(patients: list[PatientMatch]) -> dict[str, Any]:
    lesions, ill = _lesions(patients), [patient.lesions for patient in patients if patient.lesions]
    bins = [min(int(lesion.diameter_mm // _BIN_MM), len(_BINS) - 1) for lesion in lesions]
    false = _values(patients, "false_positives")
    rho, p = spearman(_values(lesions, "dice"), _values(lesions, "diameter_mm"))
    return _of_lesions(lesions) | {
        "patients_with_any_found": proportion("", sum(_found(own) > 0 for own in ill), len(ill)),
        "patients_with_all_found": proportion("", sum(_found(o) == len(o) for o in ill), len(ill)),
        "false_positives": mean_of("", false),
        "false_positives_sd": float(false.std(ddof=1)) if len(false) > 1 else np.nan,
        "patient_dice": _mean(patients, "dice"),
        "patient_ppv": _mean(patients, "ppv"),
        "dice_against_diameter": {"rho": rho, "p": p},
        "by_size": [
            {"diameter_mm": name}
            | _of_lesions([x for x, its in zip(lesions, bins, strict=True) if its == n])
            for n, name in enumerate(_BINS)
        ],
    }


def _compared(*models: tuple[str, list[PatientMatch]]) -> dict[str, Any]:
    names, patients = zip(*models, strict=True)
    lesions = list(map(_lesions, patients))
    first, second = (_values(own, "detected") > 0 for own in lesions)
    only = int((first & ~second).sum()), int((second & ~first).sum())
    tests = {
        f"patient_{n}": wilcoxon(*(_values(own, n) for own in patients)) for n in ("dice", "ppv")
    }
    tests |= {name: wilcoxon(*(_values(own, name) for own in lesions)) for name in OF_LESIONS}
    return {
        "models": names,
        "found_only_by": only,
        "mcnemar_p": mcnemar(*only),
        "wilcoxon_p": tests,
    }
