"""Scoring pCR predictions: the challenge's figures, and beside them those that they hide."""

from pathlib import Path

import numpy as np

from MamaMiaLib.clinical.table import ClinicalTable, Patient
from MamaMiaLib.errors import MamaMiaError, explained
from MamaMiaLib.evaluation.challenge import (
    Ranking,
    defined_disparities,
    rank_pcr,
    rates_in,
    subgroups_of,
)
from MamaMiaLib.evaluation.predictions import Prediction, read_predictions
from MamaMiaLib.evaluation.scores import Scores, Table, require_matched
from MamaMiaLib.evaluation.statistics import classification_figures, proportion
from MamaMiaLib.validation import Figure

_KEYS = ("auc", "balanced_accuracy", "brier", "observed_over_expected")


@explained()
def evaluate_pcr(predictions: Path, table: Path, *, partial: bool = False) -> Scores:
    """Score a table of predictions against a clinical table's outcomes."""
    matched, problems = _matched(Path(predictions), Path(table))
    require_matched(problems, len(matched), partial=partial)
    outcomes = np.array([patient.pcr for patient, _ in matched], bool)
    decisions = np.array([prediction.decision for _, prediction in matched], bool)
    scores = np.array([prediction.score for _, prediction in matched], float)
    if outcomes.all() or not outcomes.any():
        raise MamaMiaError("All of these patients have the same outcome. Scores need both.")
    subgroups = subgroups_of([patient for patient, _ in matched])
    ranking = rank_pcr(outcomes, decisions, subgroups)
    constant = rank_pcr(outcomes, np.zeros_like(outcomes), subgroups)
    defined = defined_disparities(outcomes, decisions, subgroups)

    def rates(group: np.ndarray) -> tuple[Figure, ...]:
        return tuple(
            proportion(name, int((decisions & among).sum()), int(among.sum()))
            for name, among in (
                ("true positive rate", group & outcomes),
                ("false positive rate", group & ~outcomes),
            )
        )

    everyone = np.ones_like(outcomes)
    figures = dict(zip(_KEYS, classification_figures(outcomes, scores, decisions), strict=True))
    figures |= zip(("true_positive_rate", "false_positive_rate"), rates(everyone), strict=True)
    groups = [
        (variable, name, int(group.sum()), int(outcomes[group].sum()), *rates(group))
        for variable, of_variable in subgroups.items()
        for name, group in of_variable.items()
    ]
    rows = [(figure.name[0].upper() + figure.name[1:], figure) for figure in figures.values()]
    baseline = outcomes.mean() * (1 - outcomes.mean())
    note = f"Always giving this cohort's pCR rate has a Brier score of {baseline:.3f}."
    tables = [
        Table("Figures", ("Figure", "Value"), rows, note),
        _official(ranking, constant, defined),
    ]
    if groups:
        columns = (
            "Variable",
            "Subgroup",
            "Patients",
            "pCR",
            "True positive rate",
            "False positive rate",
        )
        tables.append(Table("Subgroups", columns, groups))

    def plots() -> dict[str, str]:
        from MamaMiaLib.evaluation import plots

        made = {}
        if np.isfinite(scores).all():
            made["ROC"] = plots.roc(outcomes, scores, rates_in(everyone, outcomes, decisions))
            made["Calibration"] = plots.calibration(outcomes, scores)
        if groups:
            names = [f"{variable} {name} ({count})" for variable, name, count, *_ in groups]
            series = {groups[0][n].name: [group[n] for group in groups] for n in (4, 5)}  # type: ignore[attr-defined]
            made["Subgroups"] = plots.by_subgroup(names, series)  # type: ignore[arg-type]
        return made

    keys = ("variable", "subgroup", "patients", "pcr", "true_positive_rate", "false_positive_rate")
    data = figures | {
        "count": len(matched),
        "disparity_by_variable": ranking.by_variable,
        "disparity_among_defined_rates": defined,
        "disparity": 1 - ranking.fairness,
        "fairness": ranking.fairness,
        "combined": ranking.combined,
        "combined_of_constant_predictor": constant.combined,
        "subgroups": [dict(zip(keys, group, strict=True)) for group in groups],
    }
    each = [(patient.id, patient.pcr, one.decision, one.score) for patient, one in matched]
    cases = Table("Cases", ("patient_id", "pcr", "prediction", "score"), each)
    title = f"pCR predictions for {len(matched)} patients, {outcomes.sum()} of them with pCR"
    return Scores(title, data, tables, cases, plots, problems)


def _matched(predictions: Path, table: Path) -> tuple[list[tuple[Patient, Prediction]], list[str]]:
    clinical, matched, problems = ClinicalTable(table), [], []
    same = predictions.exists() and predictions.samefile(table)
    given = read_predictions(predictions, holds_outcomes=same)
    for prediction in given:
        patient = clinical.find(prediction.id)
        if patient is None or patient.pcr is None:
            problems.append(f"{prediction.id}: no outcome in {table}")
        elif prediction.decision is None:
            problems.append(f"{prediction.id}: its prediction is blank")
        else:
            matched.append((patient, prediction))
    named = {prediction.id.casefold() for prediction in given}
    absent = (p for p in clinical.patients() if p.pcr is not None and p.id.casefold() not in named)
    return matched, problems + [f"{patient.id}: no prediction" for patient in absent]


def _official(ranking: Ranking, constant: Ranking, defined: dict[str, float]) -> Table:
    def column(scores: Ranking) -> tuple[float, ...]:
        disparities = (*scores.by_variable.values(), 1 - scores.fairness)
        return scores.performance, *disparities, scores.fairness, scores.combined

    names = ("Balanced accuracy", *(f"Equalised-odds disparity by {name}" for name in defined))
    names += ("Mean disparity, at most 1", "Fairness", "Combined")
    clean = ("", *defined.values(), "", "", "")
    note = (
        "Predicting no pCR for everyone scores 0.75, above the challenge's winner (0.69), so read "
        "the AUC and balanced accuracy first. The challenge counts an undefined rate as 0."
        if defined
        else "Fairness needs age, menopause or density in the table."
    )
    return Table(
        "The MAMA-MIA challenge's scores",
        ("Score", "These predictions", "No pCR for everyone", "Among defined rates"),
        list(zip(names, column(ranking), column(constant), clean, strict=True)),
        note,
    )
