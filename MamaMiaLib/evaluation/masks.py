"""Scoring tumour masks: the challenge's figures, and beside them those that they hide."""

from dataclasses import astuple, dataclass, fields
from pathlib import Path

import numpy as np

from MamaMiaLib.clinical.table import ClinicalTable
from MamaMiaLib.errors import explained
from MamaMiaLib.evaluation.challenge import Ranking, rank_masks, subgroups_of
from MamaMiaLib.evaluation.overlap import Surfaces, dice, normalised_hausdorff
from MamaMiaLib.evaluation.pairing import Pairing, aligned, pair
from MamaMiaLib.evaluation.scores import Scores, Table, require_matched
from MamaMiaLib.evaluation.statistics import mean_of, median_of
from MamaMiaLib.imaging.volume import Volume
from MamaMiaLib.lesions.labels import PRIMARY
from MamaMiaLib.lesions.reference import read_target
from MamaMiaLib.progress import UNOBSERVED, Observer, each_case
from MamaMiaLib.tasks import BREAST


@dataclass(frozen=True)
class MaskScores:
    """One case. HD95 is NaN if either mask is empty."""

    dice: float
    normalised_hausdorff: float
    hd95_mm: float
    reference_ml: float
    prediction_ml: float

    @classmethod
    def of(cls, reference: Volume, prediction: np.ndarray) -> "MaskScores":
        """Score a boolean mask that is on its reference's grid."""
        masks, grid = (reference.array, prediction), reference.grid
        volumes = [np.count_nonzero(mask) * grid.voxel_ml for mask in masks]
        hd95 = Surfaces.of(*masks, grid.spacing).hd95_mm if all(volumes) else np.nan
        return cls(dice(*masks), normalised_hausdorff(*masks), hd95, *volumes)


def _score(pairing: Pairing) -> MaskScores:
    paths = (pairing.reference, *pairing.predictions)
    reference, prediction = (read_target(path, (PRIMARY,), BREAST.known_labels) for path in paths)
    return MaskScores.of(reference, aligned(prediction, reference.grid))


@explained()
def evaluate_masks(
    references: Path,
    predictions: Path,
    table: Path | None = None,
    *,
    partial: bool = False,
    observer: Observer = UNOBSERVED,
) -> Scores:
    """Score label 1 of each predicted mask. A clinical table adds subgroups and fairness."""
    clinical = table and ClinicalTable(table)
    pairings, problems = pair(Path(references), [Path(predictions)])
    if clinical:
        problems += [f"{p.id}: not in {table}" for p in pairings if not clinical.find(p.id)]
        pairings = [pairing for pairing in pairings if clinical.find(pairing.id)]
    require_matched(problems, len(pairings), partial=partial)
    scored, failures = each_case(explained()(_score), pairings, "Scoring", observer)
    require_matched(problems := problems + failures, len(scored), partial=partial)

    dices, distances, hd95, _, _ = np.array(list(map(astuple, scored.values()))).T
    subgroups = subgroups_of(list(map(clinical.patient, scored))) if clinical else {}
    ranking, measurable = rank_masks(dices, distances, subgroups), hd95[np.isfinite(hd95)]
    figures = {
        "dice": mean_of("Dice, mean", dices),
        "median_dice": median_of("Dice, median", dices),
        "normalised_hausdorff": mean_of("Normalised Hausdorff distance, mean", distances),
        "hd95_mm": mean_of("HD95 in mm, mean", measurable),
        "median_hd95_mm": median_of("HD95 in mm, median", measurable),
    }
    groups = [
        (variable, name, int(group.sum()), mean_of("", dices[group]), mean_of("", distances[group]))
        for variable, of_variable in subgroups.items()
        for name, group in of_variable.items()
    ]
    empty = len(hd95) - len(measurable)
    note = f"HD95 leaves out the {empty} cases in which a mask is empty." if empty else ""
    tables = [
        Table("Figures", ("Figure", "Value"), [(f.name, f) for f in figures.values()], note),
        _official(ranking),
    ]
    if groups:
        columns = ("Variable", "Subgroup", "Cases", "Dice", "Normalised Hausdorff distance")
        tables.append(Table("Subgroups", columns, groups))

    def plots() -> dict[str, str]:
        from MamaMiaLib.evaluation import plots

        made = {"Dice of each case": plots.histogram(dices, "Dice")}
        if groups:
            names = [f"{variable} {name} ({count})" for variable, name, count, *_ in groups]
            made["Subgroups"] = plots.by_subgroup(names, {"Dice": [group[3] for group in groups]})
        return made

    keys = ("variable", "subgroup", "cases", "dice", "normalised_hausdorff")
    data = figures | {
        "count": len(scored),
        "performance": ranking.performance,
        "fairness_by_variable": ranking.by_variable,
        "fairness": ranking.fairness,
        "combined": ranking.combined,
        "subgroups": [dict(zip(keys, group, strict=True)) for group in groups],
    }
    rows = [(name, *astuple(one)) for name, one in scored.items()]
    cases = Table("Cases", ["case", *(field.name for field in fields(MaskScores))], rows)
    return Scores(f"Masks of {len(scored)} cases", data, tables, cases, plots, problems)


def _official(ranking: Ranking) -> Table:
    rows = [("Performance", ranking.performance)]
    rows += [(f"Fairness by {name}", value) for name, value in ranking.by_variable.items()]
    rows += [("Fairness", ranking.fairness), ("Combined", ranking.combined)]
    if not ranking.by_variable:
        note = "Fairness needs a table (--table) with age, menopause or density."
    elif np.isnan(ranking.fairness):
        note = "The challenge leaves fairness undefined when no patient is 40 or younger."
    else:
        note = ""
    note += " Its distance is in voxels, whatever their size, and two empty masks have a Dice of 0."
    return Table("The MAMA-MIA challenge's scores", ("Score", "Value"), rows, note.strip())
